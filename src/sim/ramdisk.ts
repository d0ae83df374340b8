/** A stand-in for what an agent finds in its ramdisk: some of /sys and /proc as plain files, and a few programs' answers. */
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { System } from '../agent/system.ts';
import { folderSystem } from '../agent/system.ts';
import type { Mac } from '../model/mac.ts';

interface Hardware {
  readonly mac: Mac;
  readonly uuid: string;
  powerOff(): void;
}

const NIC = 'eno1';
const CORES = 8;

const serialOf = (mac: Mac): number => Number.parseInt(mac.replaceAll(':', '').slice(-6), 16);

const filesOf = ({ mac, uuid }: Hardware): Record<string, string> => ({
  [`/sys/class/net/${NIC}/address`]: mac,
  [`/sys/class/net/${NIC}/carrier`]: '1',
  [`/sys/class/net/${NIC}/speed`]: '25000',
  [`/sys/class/net/${NIC}/device/vendor`]: '0x1af4',
  '/sys/class/dmi/id/sys_vendor': 'Rackwake',
  '/sys/class/dmi/id/product_name': 'Simulated server',
  '/sys/class/dmi/id/product_serial': `SIM${serialOf(mac)}`,
  '/sys/class/dmi/id/product_uuid': uuid,
  '/proc/sys/kernel/arch': 'x86_64',
  '/proc/meminfo': 'MemTotal:       65000000 kB',
  '/proc/cpuinfo': Array.from(
    { length: CORES },
    (_, core) => `processor\t: ${core}\nmodel name\t: Simulated CPU\nphysical id\t: 0\nflags\t\t: fpu vmx aes\n`,
  ).join('\n'),
});

/** As tcpdump prints it. Every machine is on one switch, at the port of its own number. */
function announcement(mac: Mac): string {
  const tlv = (type: number, value: string): string =>
    ((type << 9) | (value.length / 2)).toString(16).padStart(4, '0') + value;
  const hex = (text: string): string => Buffer.from(text).toString('hex');
  const chassis = '525400ffff01';
  const tlvs = [
    tlv(1, `04${chassis}`),
    tlv(2, `05${hex(`swp${serialOf(mac)}`)}`),
    tlv(3, '0078'),
    tlv(5, hex('leaf-1')),
  ];
  return `LLDP\n\t0x0000:  0180c200000e${chassis}88cc${tlvs.join('')}0000\n`;
}

/** Only an agent that inspects reads the files, so only then are they written. */
export async function simulatedSystem(folder: string, hardware: Hardware, inspects: boolean): Promise<System> {
  const bare = folderSystem(folder);
  for (const [path, text] of Object.entries(inspects ? filesOf(hardware) : {})) {
    await mkdir(dirname(bare.path(path)), { recursive: true });
    await writeFile(bare.path(path), `${text}\n`);
  }
  const run: System['run'] = async (program, args, options) => {
    const line = [program, ...args].join(' ').replace(/^timeout \d+ /, '');
    if (line.startsWith('tcpdump ')) return announcement(hardware.mac);
    if (line === 'dmidecode --type 17') return 'Memory Device\n\tSize: 32 GB\n'.repeat(2);
    if (line === `ip address show dev ${NIC}`) return '    inet 192.0.2.10/24\n';
    if (line === 'poweroff -f') hardware.powerOff();
    // A rescue goes through its motions, and nothing listens for SSH.
    return /^(poweroff|mount -t devpts|dropbear(key)?) /.test(line) ? '' : bare.run(program, args, options);
  };
  return { ...bare, run };
}
