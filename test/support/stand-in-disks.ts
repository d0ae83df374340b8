/** A stand-in for a machine in the ramdisk: files for disks, a folder for sysfs, and scripts for the disk tools. */
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileDisks } from '../../src/agent/disks/files.ts';
import { STEPS } from '../../src/agent/steps.ts';
import { MiB } from '../../src/model/size.ts';
import { scratch } from './scratch.ts';

export const OLD = 0xaa;
export const isAll = (bytes, value) => bytes.equals(Buffer.alloc(bytes.length, value));

const refuse = (message) => {
  throw new Error(message);
};

/** `nvme` has the fields of Identify Controller. Namespaces that are given the same object are one drive. */
function nvmeCli({ disk, all, fill }, command, flags) {
  const { nvme } = disk;
  const value = (name) => Number(flags.find((flag) => flag.startsWith(`--${name}=`))?.split('=')[1]);
  const erase = (everything, crypto) => {
    if (!nvme.lies) for (const each of all) if (everything ? each.nvme === nvme : each === disk) fill(each, crypto);
  };
  if (command === 'id-ctrl') return JSON.stringify({ oacs: 0, fna: 0, ...nvme });
  if (command === 'id-ns') return JSON.stringify({ flbas: 0, dps: 0, ...disk.namespace });
  if (command === 'sanitize-log') {
    const status = nvme.busy-- > 0 ? '0x2' : (nvme.status ?? '0');
    return `Sanitize Progress                      (SPROG) :  65535\nSanitize Status                        (SSTAT) :  ${status}\n`;
  }
  if (nvme.busy > 0) refuse('NVMe status: Sanitize In Progress');
  const action = value('cdw10') % 8;
  if (value('opcode') === 0x80) erase(nvme.fna & 3, (value('cdw10') >> 9) % 8 === 2);
  else if (action > 1) {
    Object.assign(nvme, { busy: 2, status: nvme.sanitizeFails ? '0x3' : '0x101' });
    if (!nvme.sanitizeFails) erase(true, action === 4);
  }
  return '';
}

function hdparm({ disk, fill }, args) {
  const { ata } = disk;
  if (args[0] === '-I') {
    const line = (holds, fact) => `\t${holds ? '' : 'not'}\t${fact}\n`;
    const security = ata && [
      'Security: \n\tMaster password revision code = 65534\n',
      ...[line(true, 'supported'), line(ata.password, 'enabled'), line(ata.locked, 'locked')],
      ...[line(ata.frozen, 'frozen'), line(false, 'expired: security count')],
      line(ata.enhanced, 'supported: enhanced erase'),
    ];
    return `ATA device, with non-removable media\n${security?.join('') ?? ''}Checksum: correct\n`;
  }
  const [command, password] = [args[2].replace('--security-', ''), args[3]];
  const barred =
    command === 'set-pass' ? ata.locked : password !== ata.password || (command === 'disable' && ata.locked);
  if (ata.frozen || barred || (ata.eraseFails && command.startsWith('erase'))) refuse('SG_IO: bad/missing sense data');
  if (command.startsWith('erase')) fill(disk);
  ata.locked = false;
  if (command !== 'unlock') ata.password = command === 'set-pass' ? password : undefined;
  return '';
}

/**
 * `described` has a disk under each kernel name. `programs` adds scripts, or replaces them. `arrays` is what mdadm
 * finds in superblocks, by array name.
 */
export function standInMachine(described, { programs = {}, arrays = {} } = {}) {
  const root = scratch();
  const put = (path, content) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  };
  mkdirSync(join(root, 'sys/block'), { recursive: true });
  const all = [];
  const fileOf = (name) => join(root, basename(name));
  const read = (name) => readFileSync(fileOf(name));
  const fill = ({ name }, noise?) => put(name, (noise ? randomBytes : Buffer.alloc)(read(name).length));

  function plug(name, { content = Buffer.alloc(4 * MiB, OLD), nvme, ata, discard, readOnly, namespace, ...fields }) {
    const tran = nvme ? 'nvme' : ata ? 'sata' : null;
    const serial = nvme ? (nvme.serial ?? 'NVME') : name.toUpperCase();
    all.push({ name, nvme, ata, discard, readOnly, namespace, fields: { tran, serial, ...fields } });
    put(name, content);
    const attributes = {
      size: content.length / 512,
      ro: Number(readOnly ?? 0),
      nsid: name.at(-1),
      'queue/discard_max_bytes': discard ? MiB : 0,
      'queue/write_zeroes_max_bytes': discard === 'zeroes' ? MiB : 0,
    };
    for (const [key, value] of Object.entries(attributes)) put(`sys/block/${name}/${key}`, `${value}\n`);
    if (!nvme) return;
    put(`sys/${name.slice(0, -2)}/transport`, 'pcie');
    symlinkSync(join(root, 'sys', name.slice(0, -2)), join(root, 'sys/block', name, 'device'));
  }
  function unplug(name) {
    all.splice(
      all.findIndex((disk) => disk.name === name),
      1,
    );
    rmSync(join(root, 'sys/block', name), { recursive: true });
  }
  for (const [name, disk] of Object.entries(described)) plug(name, disk);

  const files = () =>
    fileDisks(all.filter(({ readOnly }) => !readOnly).map(({ name, fields }) => ({ ...fields, name: fileOf(name) })));
  const disks = {
    list: async () => (await files().list()).map((disk) => ({ ...disk, name: `/dev/${basename(disk.name)}` })),
    async open(disk) {
      const opened = await files().open({ ...disk, name: fileOf(disk.name) });
      // Waiting for this host's disk would only slow the tests.
      opened.file.datasync = async () => {};
      return opened;
    },
  };

  const at = (path) => ({ disk: all.find(({ name }) => name === basename(path)), all, fill });
  const discard = (args) => {
    const { disk } = at(args.at(-1));
    if (disk.discard !== 'ignored') fill(disk);
    // So little that no sample would find it.
    if (disk.discard === 'partial') put(disk.name, read(disk.name).fill(OLD, 2 * MiB + 1, 2 * MiB + 2));
  };
  const scan = () =>
    Object.entries(arrays)
      .filter(([, members]) => members.some((name) => read(name)[0] === OLD))
      .map(
        ([name, members], index) =>
          `ARRAY /dev/md/${name}  level=raid1 metadata=1.2 num-devices=2 UUID=0000000${index}:11111111:22222222:33333333 name=host:${name}\n   devices=${members.map((member) => `/dev/${member}`)}\n`,
      )
      .join('');
  const scripts = {
    nvme: ([command, path, ...flags]) => nvmeCli(at(path), command, flags),
    hdparm: (args) => hdparm(at(args.at(-1)), args),
    blkdiscard: discard,
    fallocate: discard,
    blockdev: () => '',
    env: scan,
    ...programs,
  };
  const commands = [];
  const system = {
    path: (absolute) => join(root, absolute),
    async run(program, args) {
      commands.push([program, ...args].join(' '));
      return (await (scripts[program] ?? refuse(`The stand-in has no ${program}`))(args)) ?? '';
    },
  };
  const patience = { giveUpMs: 200, pauseMs: 5, silenceMs: 200 };
  const power = new AbortController();
  const shop = { disks, system, patience, signal: power.signal, log() {} };
  return {
    ...{ shop, power, commands, read, put, plug, unplug },
    untouched: () => all.map(({ name }) => name).filter((name) => isAll(read(name), OLD)),
    step: (name, { info = {}, target = {}, args = {}, ...properties } = {}) =>
      (STEPS.clean[name] ?? STEPS.deploy[name]).run(
        shop,
        { uuid: 'n', properties, instance_info: {}, driver_internal_info: info, target_raid_config: target },
        args,
      ),
  };
}
