/** The CD that boots one node's kernel and ramdisk. It is never stored: each request is answered from the few files that all share. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cpioWith } from '../formats/cpio.ts';
import type { Piece } from '../formats/iso9660.ts';
import { layOutIso } from '../formats/iso9660.ts';
import type { Architecture } from '../model/architecture.ts';
import type { JsonObject } from '../model/json.ts';
import { grubWords } from '../model/kernel-params.ts';
import { NETWORK_DATA } from '../protocols/agent/virtual-media.ts';
import { FILES_FOR, MEDIA_FILES } from './boot-files.ts';
import type { Source } from './sources.ts';
import { sourceAt } from './sources.ts';

interface LinuxIso {
  readonly architecture: Architecture;
  readonly kernel: Source;
  readonly ramdisk: Source;
  readonly params: readonly string[];
  /** Empty for DHCP. */
  readonly network: JsonObject;
  /** Tells the ramdisk which CD is the one that it booted from. */
  readonly publisher: string;
}

const lines = (...text: string[]): Buffer[] => [Buffer.from(`${text.join('\n')}\n`)];

export async function linuxIso(bootFolder: string, iso: LinuxIso): Promise<Piece<Source>[]> {
  const { kernel, ramdisk, params, publisher } = iso;
  const at = (name: string): string => join(bootFolder, name);
  const network = Object.keys(iso.network).length > 0 ? Buffer.from(JSON.stringify(iso.network)) : undefined;
  return layOutIso<Source>({
    // These are Ironic's labels. A stock ramdisk looks for its network settings on a drive called config-2.
    label: network ? 'config-2' : 'VMEDIA_BOOT_ISO',
    publisher,
    boot: { bios: 'isolinux/isolinux.bin', uefi: 'boot/esp.img' },
    files: {
      'isolinux/isolinux.cfg': lines(
        'DEFAULT agent',
        'LABEL agent',
        'LINUX /vmlinuz',
        'INITRD /initrd',
        `APPEND ${params.join(' ')}`,
      ),
      'boot/grub/grub.cfg': lines(`linux /vmlinuz ${grubWords(params)}`, 'initrd /initrd', 'boot'),
      // Debian's GRUB finds its CD by this file.
      '.disk/info': lines('Rackwake agent'),
      ...(network && { 'openstack/latest/network_data.json': [network] }),
      'isolinux/isolinux.bin': [await readFile(at(MEDIA_FILES.isolinux))],
      'isolinux/ldlinux.c32': [await sourceAt(at(MEDIA_FILES.ldlinux))],
      'boot/esp.img': [await sourceAt(at(FILES_FOR[iso.architecture].esp))],
      vmlinuz: [kernel],
      // Our agent gets the settings inside its ramdisk, so it needs no driver for the BMC's drive and mounts nothing.
      initrd: network ? [cpioWith(NETWORK_DATA.slice(1), network), ramdisk] : [ramdisk],
    },
  });
}
