/** PXELINUX's configuration. It has no syntax within a line, so kernel parameters need no quoting. */

import { bootPath } from '../../artifacts/boot-files.ts';
import type { Mac } from '../../model/mac.ts';
import { MADE, pathTo } from '../paths.ts';
import type { Payload } from '../payload.ts';

/** If `first` cannot be started, `second` is tried after five seconds. */
const config = (first: readonly string[], second: string): string =>
  `${['DEFAULT first', 'TIMEOUT 50', 'ONTIMEOUT second', 'LABEL first', ...first, 'LABEL second', second].join('\n')}\n`;

/** Some BIOSes hang when a PXE ROM hands back to them, so the disk is started directly. */
export const PXELINUX_TO_DISK: string = config(['COM32 chain.c32', 'APPEND hd0'], 'LOCALBOOT 0');

export function pxelinuxConfig(mac: Mac, payload: Payload): string {
  if (payload.kind !== 'linux') return PXELINUX_TO_DISK;
  const [kernel, ramdisk] = [pathTo(mac, payload, 'kernel'), pathTo(mac, payload, 'ramdisk')];
  const again = `CONFIG ${bootPath(mac, MADE.pxelinux)}`;
  return config([`LINUX ${kernel}`, `INITRD ${ramdisk}`, `APPEND ${payload.params.join(' ')}`], again);
}
