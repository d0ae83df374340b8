/** The drives here are stand-ins. The lab runs the real tools on QEMU's. */
import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isAll, OLD, standInMachine } from '../../../test/support/stand-in-disks.ts';
import { MiB } from '../../model/size.ts';
import { chooseMethods } from './methods.ts';
import { eraseOrdersOf } from './orders.ts';

const FORMATS = { oacs: 2 };
const protecting = (...skip_block_devices) => ({ skip_block_devices });
const CONTINUING = { info: { agent_continue_if_secure_erase_failed: true } };
const holdsOldData = (bytes) => bytes.includes(Buffer.alloc(16, OLD));

describe('erasing', () => {
  test.each([
    ['NVMe sanitize (crypto erase)', { nvme: { ...FORMATS, sanicap: 3 } }],
    ['NVMe sanitize (block erase)', { nvme: { sanicap: 2 } }],
    ['NVMe format (crypto erase)', { nvme: { ...FORMATS, fna: 4 } }],
    ['NVMe format (user data erase)', { nvme: { ...FORMATS } }],
    ['ATA enhanced secure erase', { ata: { enhanced: true }, discard: 'advice' }],
    ['ATA secure erase', { ata: {} }],
    ['discard (write zeroes)', { nvme: {}, discard: 'zeroes' }],
    ['discard', { tran: 'sata', discard: 'advice' }],
    ['overwriting (1 random pass, then zeros)', { ata: {}, tran: 'usb', vendor: 'ATA' }],
    ['overwriting (1 random pass, then zeros)', { rotational: true, discard: 'advice', sectorSize: 4096 }],
  ])('by %s leaves no old data, and says how it knows', async (method, disk) => {
    const name = disk.nvme ? 'nvme0n1' : 'sda';
    const { step, read } = standInMachine({ [name]: disk });
    const [report, ...more] = await step('erase_devices');
    expect(report).toContain(`) by ${method} in `);
    expect(report).toContain('all 64 planted markers are gone');
    expect([more, holdsOldData(read(name)), isAll(read(name).subarray(0, MiB), 0)]).toEqual([[], false, true]);
  });

  test.each([
    [{ agent_enable_nvme_secure_erase: false }, 'discard (write zeroes)'],
    [{ agent_enable_nvme_secure_erase: false, agent_enable_discard_erase: false }, 'overwriting (1 random pass, then'],
    [{ agent_enable_nvme_secure_erase: 'False', agent_erase_devices_iterations: 3 }, 'overwriting (3 random passes,'],
  ])('follows the orders %j', async (info, method) => {
    const { step } = standInMachine({ nvme0n1: { nvme: { ...FORMATS }, discard: 'zeroes' } });
    expect((await step('erase_devices', { info }))[0]).toContain(method);
  });

  test('with no final zeros leaves noise, and with no pass at all fails', async () => {
    const { step, read } = standInMachine({ sda: { ata: {} } });
    const info = { agent_enable_ata_secure_erase: false, agent_erase_devices_zeroize: false };
    await expect(step('erase_devices', { info: { ...info, agent_erase_devices_iterations: 0 } })).rejects.toThrow(
      'nothing would be written',
    );
    await step('erase_devices', { info });
    expect([holdsOldData(read('sda')), isAll(read('sda').subarray(MiB, 2 * MiB), 0)]).toEqual([false, false]);
  });

  test('in express erases NVMe, and wipes only the metadata of the rest', async () => {
    const { step, read } = standInMachine({ nvme0n1: { nvme: { ...FORMATS } }, sda: { ata: {} } });
    expect((await step('erase_devices_express')).join('\n')).toMatch(
      /^Erased .*nvme0n1.*\nWiped the metadata of .*sda/,
    );
    expect([holdsOldData(read('nvme0n1')), holdsOldData(read('sda'))]).toEqual([false, true]);
  });

  test.each([
    [undefined, 3],
    [2, 2],
  ])('with a concurrency of %s has %i disks under way at once', async (disk_erasure_concurrency, expected) => {
    let [begun, most, ended] = [0, 0, 0];
    const fallocate = async (args) => {
      most = Math.max(most, ++begun - ended);
      await expect.poll(() => begun, { interval: 2 }).toBeGreaterThanOrEqual(expected);
      put(args.at(-1).slice(5), Buffer.alloc(4 * MiB));
      ended++;
    };
    const disk = { discard: 'zeroes' };
    const { step, put } = standInMachine({ sda: disk, sdb: disk, sdc: disk }, { programs: { fallocate } });
    await step('erase_devices', { info: { disk_erasure_concurrency } });
    expect([most, ended]).toEqual([expected, 3]);
  });

  test('stops when the power is cut', async () => {
    const { step, shop, power, read } = standInMachine({ sda: {} });
    shop.log = () => power.abort(new Error('off'));
    await expect(step('erase_devices')).rejects.toThrow('off');
    expect(holdsOldData(read('sda'))).toBe(true);
  });
});

describe('an erase that does not do what it reports', () => {
  test.each([
    ['ignored', 'discard failed: 64 of 64 markers'],
    ['partial', `discard failed: Byte ${2 * MiB + 1} does not read as zero`],
  ])('is caught when a discard is %s, and the disk is overwritten', async (discard, remark) => {
    const { step, read } = standInMachine({ sda: { discard } });
    const [report] = await step('erase_devices');
    expect(report).toMatch(new RegExp(`by overwriting .*; ${remark}`));
    expect(isAll(read('sda'), 0)).toBe(true);
  });

  test('is caught even on a disk that was blank', async () => {
    const { step } = standInMachine({ nvme0n1: { nvme: { ...FORMATS, lies: true }, content: Buffer.alloc(4 * MiB) } });
    await expect(step('erase_devices')).rejects.toThrow('64 of 64 markers that were planted before it are still there');
  });

  test('fails the step together with every other failure, after the good disks are erased', async () => {
    const { step, read } = standInMachine({
      nvme0n1: { nvme: { ...FORMATS, lies: true } },
      sda: { ata: { eraseFails: true } },
      sdb: {},
      sdc: { readOnly: true },
    });
    await expect(step('erase_devices')).rejects.toThrow(
      /^3 disks failed: sdc, nvme0n1, sda\. .*sdc.*read-only.*Could not erase \/dev\/nvme0n1.*continue_if_disk_secure_erase_fails.*Could not erase \/dev\/sda.*ATA secure erase failed.*Erased \/dev\/sdb/,
    );
    expect(isAll(read('sdb'), 0)).toBe(true);
  });

  test('gives way to a lesser method only with consent', async () => {
    const ata = { eraseFails: true };
    const { step, read } = standInMachine({ sda: { ata }, sdb: { readOnly: true } });
    const reports = await step('erase_devices', { info: { ...CONTINUING.info, agent_erase_skip_read_only: true } });
    expect(reports.join('\n')).toMatch(/by overwriting .*; ATA secure erase failed.*\nLeft \/dev\/sdb.*read-only$/);
    expect([isAll(read('sda'), 0), ata.password]).toEqual([true, undefined]);
  });

  test('gives way to another secure erase without it', async () => {
    const { step, commands } = standInMachine({ nvme0n1: { nvme: { ...FORMATS, sanicap: 2, sanitizeFails: true } } });
    expect((await step('erase_devices'))[0]).toMatch(/by NVMe format .*sanitize did not succeed \(status 3\)/);
    expect(commands.join()).toContain('--opcode=132 --namespace-id=0 --cdw10=1 ');
  });
});

describe('NVMe namespaces', () => {
  const namespaces = (nvme) => standInMachine({ nvme0n1: { nvme }, nvme0n2: { nvme, wwn: 'eui.2' } });

  test('are sanitized once, together', async () => {
    const { step, commands } = namespaces({ sanicap: 2 });
    expect(await step('erase_devices')).toEqual(Array(2).fill(expect.stringContaining('by NVMe sanitize')));
    expect(commands.filter((line) => line.includes('--opcode=132'))).toHaveLength(1);
  });

  test.each([
    [{ sanicap: 3, fna: 0 }, /by NVMe format .*; a sanitize would reach \/dev\/nvme0n2$/],
    [{ sanicap: 0, fna: 1 }, /by overwriting .*; a format would reach \/dev\/nvme0n2$/],
    [{ sanicap: 3, fna: 6 }, /by overwriting .*; a sanitize would .*; a format would/],
  ])('that are protected are out of reach on a controller with %j', async (nvme, report) => {
    const { step, read, untouched } = namespaces({ ...FORMATS, ...nvme });
    expect((await step('erase_devices', protecting({ wwn: 'eui.2' })))[0]).toMatch(report);
    expect([holdsOldData(read('nvme0n1')), untouched()]).toEqual([false, ['nvme0n2']]);
  });

  test.each([
    ["behind the drive's other port", 'nvme1n2', { wwn: 'eui.2' }, protecting({ wwn: 'eui.2' })],
    ['read-only', 'nvme0n2', { readOnly: true }, { info: { agent_erase_skip_read_only: true } }],
  ])('are out of reach when they are %s', async (_, name, other, node) => {
    const nvme = { sanicap: 2 };
    const { step, untouched } = standInMachine({ nvme0n1: { nvme }, [name]: { nvme, ...other } });
    await step('erase_devices', node);
    expect(untouched()).toEqual([name]);
  });

  test('keep their sector size and protection information through a format', async () => {
    const { step, commands } = standInMachine({
      nvme0n3: { nvme: { ...FORMATS }, namespace: { flbas: 0x33, dps: 9 } },
    });
    await step('erase_devices');
    // LBA format 19 in bits 3:0 and 13:12, then MSET, PI type 1, PIL, and a user data erase.
    expect(commands.join()).toContain(`--opcode=128 --namespace-id=3 --cdw10=${0b01_001_1_001_1_0011} `);
  });

  test('are waited for while an interrupted sanitize carries on', async () => {
    const nvme = { sanicap: 2, busy: 3, status: '0x101' };
    await namespaces(nvme).step('erase_devices_metadata');
    expect(nvme.busy).toBeLessThan(0);
  });

  test('whatever the drive and the orders, no chosen method reaches a kept one', () => {
    const flags = (...names) => fc.record(Object.fromEntries(names.map((name) => [name, fc.boolean()])));
    const nvme = flags('sanitizeCrypto', 'sanitizeBlock', 'format', 'formatCrypto', 'formatsAll');
    fc.assert(
      fc.property(nvme, fc.constantFrom('full', 'express', 'metadata'), (nvme, depth) => {
        const { methods } = chooseMethods({ nvme, keptSiblings: ['kept'] }, eraseOrdersOf({}), depth);
        expect(methods.join()).not.toMatch(nvme.formatsAll ? /sanitize|format/ : /sanitize/);
        expect(methods.at(-1)).toBe(depth === 'full' ? 'overwrite' : 'metadata');
      }),
    );
  });
});

describe('ATA security', () => {
  test.each(['rackwake', 'NULL'])('with the password %s, left by a crash, is unlocked first', async (password) => {
    const ata = { password, locked: true };
    const { step } = standInMachine({ sda: { ata } });
    expect((await step('erase_devices_metadata'))[0]).toContain('removed the ATA password that an interrupted erase');
    expect(ata).toEqual({ password: undefined, locked: false });
  });

  test("with a tenant's password fails the cleaning, with or without consent to lesser methods", async () => {
    const { step, commands } = standInMachine({ sda: { ata: { password: 'theirs', locked: true } } });
    await expect(step('erase_devices', CONTINUING)).rejects.toThrow('has an ATA password that no agent set');
    expect(commands.filter((line) => line.includes('unlock'))).toHaveLength(2);
  });

  test('that is frozen is passed over, and the journal says so', async () => {
    const { step, commands } = standInMachine({ sda: { ata: { frozen: true, password: 'firmware' } } });
    expect((await step('erase_devices'))[0]).toMatch(/by overwriting .*firmware has frozen its ATA security$/);
    expect(commands.join()).not.toContain('--security');
  });
});

test("the node's software RAID is built again unless it is protected, and a failure to do so fails the cleaning", async () => {
  const logical_disks = [{ controller: 'software', raid_level: '1', size_gb: 10, volume_name: 'data' }];
  const node = { info: { raid_config: { logical_disks, last_updated: '' } } };
  const options = { arrays: { data: ['sda', 'sdb'] }, programs: { udevadm() {}, modprobe() {} } };
  const { step, untouched } = standInMachine({ sda: {}, sdb: {}, sdc: {} }, options);
  await step('erase_devices', { ...node, ...protecting({ serial: 'SDA' }, { serial: 'SDB' }) });
  expect(untouched()).toEqual(['sda', 'sdb']);
  await expect(step('erase_devices', node)).rejects.toThrow(/disks are clean, but .* needs 2 disks with 10 GiB free/);
});

test('a disk that shows no size is named as not reached, and an empty card reader is not', async () => {
  const { step, put } = standInMachine({ sda: {} });
  for (const name of ['sdb', 'sdc']) put(`sys/block/${name}/size`, '0');
  put('sys/block/sdc/removable', '1');
  expect((await step('erase_devices')).slice(1)).toEqual([expect.stringMatching(/^Did not reach \/dev\/sdb/)]);
});

describe('wiping metadata', () => {
  /** Which of a disk's mebibytes are now zeros. */
  const zeroed = (bytes) =>
    Array.from({ length: bytes.length / MiB }, (_, at) => at).filter((at) =>
      isAll(bytes.subarray(at * MiB, (at + 1) * MiB), 0),
    );

  test.each([
    [512, 'first'],
    [4096, 'first'],
    [4096, 'last'],
  ])(
    'clears both ends of the disk and of a partition, with %i-byte sectors and the %s GPT',
    async (sectorSize, copy) => {
      const content = Buffer.alloc(16 * MiB, OLD).fill(0, 0, 3 * sectorSize);
      const [header, entry] =
        copy === 'first' ? [sectorSize, 2 * sectorSize] : [16 * MiB - sectorSize, 16 * MiB - 5 * sectorSize];
      content.fill(0, header, header + sectorSize).fill(0, entry, entry + 128);
      content.write('EFI PART', header);
      content.writeUInt32LE(entry / sectorSize, header + 72);
      content.writeUInt32LE(1, header + 80);
      content.writeUInt32LE(128, header + 84);
      randomBytes(16).copy(content, entry);
      content.writeUInt32LE((4 * MiB) / sectorSize, entry + 32);
      content.writeUInt32LE((9 * MiB) / sectorSize - 1, entry + 40);
      const { step, read } = standInMachine({ sda: { content, sectorSize } });
      expect((await step('erase_devices_metadata'))[0]).toContain('its 4 areas read back as zeros');
      expect(zeroed(read('sda'))).toEqual([0, 4, 8, 15]);
    },
  );

  test('follows logical partitions, even if their chain is a loop', async () => {
    const content = Buffer.alloc(16 * MiB, OLD);
    const table = (at, ...entries) => {
      content.fill(0, at, at + 512).writeUInt16BE(0x55aa, at + 510);
      for (const [slot, [type, start, length]] of entries.entries()) {
        content.writeUInt8(type, at + 450 + 16 * slot);
        content.writeUInt32LE(start * 2048, at + 454 + 16 * slot);
        content.writeUInt32LE(length * 2048, at + 458 + 16 * slot);
      }
    };
    table(0, [0x05, 2, 12], [0x83, 900, 1]);
    table(2 * MiB, [0x83, 1, 3], [0x05, 5, 5]);
    table(7 * MiB, [0x83, 1, 4], [0x05, 0, 5]);
    const { step, read } = standInMachine({ sda: { content } });
    await step('erase_devices_metadata');
    expect(zeroed(read('sda'))).toEqual([0, 3, 5, 8, 11, 15]);
  });

  test('fails on a disk that drops what is written', async () => {
    const blockdev = () => put('sda', Buffer.alloc(4 * MiB, OLD));
    const { step, put } = standInMachine({ sda: {} }, { programs: { blockdev } });
    await expect(step('erase_devices_metadata')).rejects.toThrow('does not read as zero');
    await expect(step('erase_devices')).rejects.toThrow('does not keep what is written to it');
  });
});

describe.each(['erase_devices', 'erase_devices_express', 'erase_devices_metadata'])('%s', (name) => {
  const WWN = '0x600a098038303053';
  const lun = (extension) => ({ tran: 'fc', wwn: WWN, wwn_with_extension: WWN + extension });

  test('leaves SAN and protected disks alone, and says so', async () => {
    const { step, untouched, commands } = standInMachine({ sda: {}, sdb: { tran: 'iscsi' }, sdc: { ata: {} } });
    expect((await step(name, protecting({ serial: 'SDC' }))).join('\n')).toMatch(
      /serial SDA.*\nLeft .* on a SAN \(iscsi\)\nLeft .*skip_block_devices$/,
    );
    expect(untouched()).toEqual(['sdb', 'sdc']);
    expect(commands.join()).not.toMatch(/sd[bc]/);
  });

  test('does not call a machine with no visible disk clean', async () => {
    await expect(standInMachine({}).step(name)).rejects.toThrow('sees no disks');
  });

  test.each([
    ['a protection that matches no disk', protecting({ serial: 'SDI' }), /Entry 1 .*serial SDA/],
    ['a protection by a name that no disk has', protecting({ name: 'sda' }), /Entry 1 .*matches no disk/],
    ['a protection by part of no serial', protecting({ serial: '<in> SDI' }), /Entry 1 .*matches no disk/],
    ['an empty protection', protecting({}), /has an empty entry/],
    ['a WWN that several LUNs share', { root_device: { wwn: WWN } }, /several SAN or BMC disks/],
    ['a protected array whose name may change', protecting({ name: '/dev/md0' }), /names an array by its device/],
    [
      'an array that is only partly protected',
      protecting({ serial: 'SDD' }),
      /sda .*shares the array "data" with \/dev\/sdd/,
    ],
  ])('writes nothing for %s', async (_, properties, message) => {
    const disks = { sda: {}, sdb: lun('01'), sdc: lun('02'), sdd: {} };
    const { step, untouched } = standInMachine(disks, { arrays: { data: ['sda', 'sdd'] } });
    await expect(step(name, properties)).rejects.toThrow(message);
    expect(untouched()).toEqual(Object.keys(disks));
  });

  test('takes one LUN that is named, and a protection by kind that matches nothing', async () => {
    const { step, untouched } = standInMachine({ sda: {}, sdb: lun('01'), sdc: lun('02') });
    await step(name, { root_device: { wwn_with_extension: `${WWN}02` }, ...protecting({ vendor: 'other' }) });
    expect(untouched()).toEqual(['sdb']);
  });

  test('takes a read-only disk that is protected by name', async () => {
    const { step, put, untouched } = standInMachine({ sda: {}, sdb: { readOnly: true } });
    put('sys/block/sdb/serial', 'LOCKED');
    expect((await step(name, protecting({ serial: 'LOCKED' }))).at(-1)).toMatch(/^Left .*sdb.*skip_block_devices$/);
    expect(untouched()).toEqual(['sdb']);
  });

  test('reaches both disks of a dock that gives them one identity', async () => {
    const bay = { tran: 'usb', serial: 'DOCK', wwn: '0x5000000000000001' };
    const { step, untouched } = standInMachine({ sda: bay, sdb: bay });
    await step(name);
    expect(untouched()).toEqual([]);
  });

  test('spares an array whose members are all protected, and erases another', async () => {
    const arrays = { kept: ['sda', 'sdb'], tenants: ['sdc', 'sdd'] };
    const { step, untouched } = standInMachine({ sda: {}, sdb: {}, sdc: {}, sdd: {} }, { arrays });
    await step(name, protecting({ serial: '<or> SDA <or> SDB' }));
    expect(untouched()).toEqual(['sda', 'sdb']);
  });

  test('does not write a disk that has become another since it was chosen', async () => {
    const { step, shop, untouched } = standInMachine({ sda: {} });
    const [disk] = await shop.disks.list();
    const sightings = [[disk], [{ ...disk, serial: 'OTHER' }]];
    shop.disks.list = async () => sightings.shift();
    await expect(step(name)).rejects.toThrow(/that name is now .*serial OTHER/);
    expect(untouched()).toEqual(['sda']);
  });
});
