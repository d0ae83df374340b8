/** The iPXE scripts. Pure, and rendered afresh for every request. */
import { BOOT_FILES, bootPath } from '../../artifacts/boot-files.ts';
import { MADE, pathTo } from '../paths.ts';
import type { Caller, Linux, Payload } from '../payload.ts';

const script = (...lines: string[]): string => `${['#!ipxe', ...lines].join('\n')}\n`;

/** One of iPXE's own variables. */
const setting = (name: string): string => `\${${name}}`;

/** The one URL for all machines, for a DHCP server that is not ours. `netX` is the NIC that iPXE booted from. */
export const ipxeEntry = (origin: string): string =>
  script(
    `chain ${origin}/boot/${setting('netX/mac:hexhyp')}/${setting('buildarch')}/${MADE.ipxe}?uuid=${setting('uuid')}`,
  );

/** UEFI firmware tries its next boot entry only if we report failure. Some BIOSes never do, so the disk is started directly. */
const TO_DISK = script(
  'echo Rackwake has nothing for this machine to boot: going on to its disk',
  `iseq ${setting('platform')} efi && exit 1 ||`,
  'sanboot --no-describe --drive 0x80 || exit 1',
);

/** Debian 12's iPXE has no TLS, and later ones trust few authorities. */
const isDirect = (location: string): boolean => location.startsWith('http://');

function startLinux({ origin, mac }: Caller, linux: Linux): string[] {
  const url = (part: 'kernel' | 'ramdisk'): string =>
    isDirect(linux[part]) ? linux[part] : origin + pathTo(mac, linux, part);
  return [
    // UEFI kernels find their ramdisk by the name in `initrd=`. BIOS ones ignore it.
    `kernel ${url('kernel')} initrd=${BOOT_FILES.ramdisk} ${linux.params.join(' ')}`,
    `initrd --name ${BOOT_FILES.ramdisk} ${url('ramdisk')}`,
    'boot',
  ];
}

/** Whoever fetched the script reaches us untagged, so this is for a kernel that is on the VLAN alone. Not every build has `vcreate`. */
const joinVlan = (vlan: number): string[] => [
  `isset ${setting('tagged')} || set tagged ${setting('netX/ifname')}`,
  `vcreate --tag ${vlan} ${setting('tagged')} && ifconf ${setting('tagged')}-${vlan} ||`,
];

export function ipxeScript(caller: Caller, payload: Payload): string {
  if (payload.kind === 'disk') return TO_DISK;
  const { origin, mac, architecture } = caller;
  const commands =
    payload.kind === 'linux'
      ? startLinux(caller, payload)
      : [`sanboot ${isDirect(payload.url) ? payload.url : origin + bootPath(mac, MADE.iso)}`];
  return script(
    'imgfree',
    ...commands.map((command) => `${command} || goto wait`),
    // Giving up would start whatever is on the disk. Asking again outlasts a restart of the server, and ends with the run.
    ':wait',
    ...(payload.kind === 'linux' && payload.vlan ? joinVlan(payload.vlan) : []),
    'sleep 5',
    `chain --replace --autofree ${origin}${bootPath(mac, MADE.ipxe, architecture)} || goto wait`,
  );
}
