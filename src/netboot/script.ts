/** The iPXE scripts. Pure, and rendered afresh for every request. */
import { BOOT_FILES } from '../artifacts/boot-files.ts';
import { agentOrders } from '../drivers/agent-orders.ts';
import type { AgentBoot } from '../drivers/boot/agent-boot.ts';
import type { Mac } from '../model/mac.ts';
import type { Settings } from '../platform/settings.ts';

export const SCRIPT = 'script.ipxe';

/** The MAC in the path lets the journal say which machine fetched what. */
export const bootUrl = (origin: string, mac: Mac, file: string): string =>
  `${origin}/boot/${mac.replaceAll(':', '-')}/${file}`;

const script = (...lines: string[]): string => `${['#!ipxe', ...lines].join('\n')}\n`;

/** One of iPXE's own variables. */
const setting = (name: string): string => `\${${name}}`;

/** The one URL for all machines, for a DHCP server that is not ours. `netX` is the NIC that iPXE booted from. */
export const entryScript = (origin: string): string =>
  script(`chain ${origin}/boot/${setting('netX/mac:hexhyp')}/${SCRIPT}?uuid=${setting('uuid')}`);

export function agentScript(origin: string, mac: Mac, boot: AgentBoot, settings: Settings): string {
  // UEFI kernels find their ramdisk by the name in `initrd=`. BIOS ones ignore it.
  const params = [
    `initrd=${BOOT_FILES.ramdisk}`,
    ...agentOrders(settings, origin, boot.inspects),
    `BOOTIF=${mac}`,
    ...boot.params,
  ];
  return script(
    'imgfree',
    `kernel ${boot.kernel ?? bootUrl(origin, mac, BOOT_FILES.kernel)} ${params.join(' ')} || goto wait`,
    `initrd --name ${BOOT_FILES.ramdisk} ${boot.ramdisk ?? bootUrl(origin, mac, BOOT_FILES.ramdisk)} || goto wait`,
    'boot || goto wait',
    // Giving up would start whatever is on the disk. Asking again outlasts a restart of the server, and ends with the run.
    ':wait',
    'sleep 5',
    `chain --replace --autofree ${bootUrl(origin, mac, SCRIPT)} || goto wait`,
  );
}

/** UEFI firmware tries its next boot entry only if we report failure. Some BIOSes never do, so the disk is started directly. */
export const DISK_SCRIPT: string = script(
  'echo Rackwake has nothing for this machine to boot: going on to its disk',
  `iseq ${setting('platform')} efi && exit 1 ||`,
  'sanboot --no-describe --drive 0x80 || exit 1',
);
