/** Which file of an EFI system partition the firmware should start. */
import { posix } from 'node:path';
import type { VolumeFile } from '../../formats/volume-files.ts';
import { printable } from '../../model/json.ts';
import { decodeText } from '../../platform/reading.ts';

export interface Loader {
  readonly path: string;
  readonly label: string;
  /** What the firmware passes to it. */
  readonly options: string;
}

/** How UEFI's file names spell this machine's architecture. */
export const EFI_ARCH: string = process.arch === 'arm64' ? 'aa64' : 'x64';

/** What firmware starts when it has no entry for a disk. */
export const FALLBACK_LOADER: string = `EFI/BOOT/BOOT${EFI_ARCH.toUpperCase()}.EFI`;

const DEFAULT_LABEL = 'rackwake';
const MAX_CSV = 65_536;
const inVendorFolder = (name: string): RegExp => new RegExp(`^EFI/(?!BOOT/)[^/]+/${name}$`, 'i');

export const fileAt = (files: readonly VolumeFile[], path: string): VolumeFile | undefined =>
  files.find((file) => file.path.toLowerCase() === path.toLowerCase());

/** Shim's way for a distribution to name its entry: lines of `file,label,options,description`, in UTF-16. */
async function namedByCsv(files: readonly VolumeFile[]): Promise<Loader | undefined> {
  const lists = [`BOOT${EFI_ARCH}\\.CSV`, 'BOOT\\.CSV'].flatMap((name) =>
    files.filter(({ path, length }) => inVendorFolder(name).test(path) && length <= MAX_CSV),
  );
  for (const list of lists) {
    for (const line of decodeText(await list.read()).split(/[\r\n\0]+/)) {
      const [name = '', label = '', options = ''] = line.split(',');
      const file = fileAt(files, posix.join(posix.dirname(list.path), name.trim().replaceAll('\\', '/')));
      if (file) return { path: file.path, label: printable(label, 60).trim() || DEFAULT_LABEL, options };
    }
  }
  return undefined;
}

export async function chooseLoader(files: readonly VolumeFile[]): Promise<Loader | undefined> {
  // Shim before GRUB, which Secure Boot would refuse to start by itself.
  const others = [`shim${EFI_ARCH}`, `grub${EFI_ARCH}`, `systemd-boot${EFI_ARCH}`, 'Boot/bootmgfw'].flatMap((name) =>
    files.filter(({ path }) => inVendorFolder(`${name}\\.efi`).test(path)),
  );
  const file = fileAt(files, FALLBACK_LOADER) ?? others[0];
  return (await namedByCsv(files)) ?? (file && { path: file.path, label: DEFAULT_LABEL, options: '' });
}
