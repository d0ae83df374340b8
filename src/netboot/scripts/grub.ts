/** GRUB's configuration. Debian 12's signed GRUB has no HTTP, so everything comes over TFTP. */
import { bootPath, UEFI_NAMES } from '../../artifacts/boot-files.ts';
import type { Architecture } from '../../model/architecture.ts';
import { grubWords } from '../../model/kernel-params.ts';
import type { Mac } from '../../model/mac.ts';
import { MADE, pathTo } from '../paths.ts';
import type { Payload } from '../payload.ts';

const script = (...lines: string[]): string => `${lines.join('\n')}\n`;

/** What every GRUB reads first. */
export const GRUB_ENTRY: string = script(`configfile /boot/$net_default_mac/$grub_cpu/${MADE.grub}`);

/**
 * GRUB can only report success, after which some firmware shows its menu and never tries the disk. So the disk's
 * loader is started from here. A vendor's own goes first: the fallback may only add boot entries and restart.
 */
function toDisk(architecture: Architecture): string {
  const suffix = UEFI_NAMES[architecture];
  const loaders = [
    `*/shim${suffix}.efi`,
    `*/grub${suffix}.efi`,
    'Microsoft/Boot/bootmgfw.efi',
    `BOOT/boot${suffix}.efi`,
  ];
  return script(
    'echo Rackwake has nothing for this machine to boot: going on to its disk',
    'for partition in (hd*,*); do',
    '  if [ -d "$partition/EFI" ]; then',
    '    set root="$partition"',
    `    for loader in ${loaders.map((loader) => `/EFI/${loader}`).join(' ')}; do`,
    '      if [ -f "$loader" ]; then chainloader "$loader"; boot; fi',
    '    done',
    '  fi',
    'done',
    'exit',
  );
}

export function grubConfig(mac: Mac, architecture: Architecture, payload: Payload): string {
  if (payload.kind !== 'linux') return toDisk(architecture);
  return script(
    `if linux ${pathTo(mac, payload, 'kernel')} ${grubWords(payload.params)}; then`,
    `  if initrd ${pathTo(mac, payload, 'ramdisk')}; then boot; fi`,
    'fi',
    // Asking again outlasts a restart of the server. If even that fails, so does the network boot after the reset.
    'sleep 5',
    `configfile ${bootPath(mac, MADE.grub, architecture)}`,
    'reboot',
  );
}
