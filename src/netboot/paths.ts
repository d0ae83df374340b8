/** Where a machine finds what is made for it. The paths are the same over TFTP and HTTP. */

import { bootPath } from '../artifacts/boot-files.ts';
import { isUrl } from '../artifacts/sources.ts';
import type { Architecture } from '../model/architecture.ts';
import { parseArchitecture } from '../model/architecture.ts';
import type { Mac } from '../model/mac.ts';
import { parseMac } from '../model/mac.ts';
import type { Linux } from './payload.ts';

export const MADE = { ipxe: 'script.ipxe', pxelinux: 'pxelinux.cfg', grub: 'grub.cfg', iso: 'boot.iso' } as const;

/** The name under which we pass on a file from the node's own URL, for a loader that cannot fetch that. */
export const relayed = (part: 'kernel' | 'ramdisk'): string => `own.${part}`;

export interface BootPath {
  readonly mac: Mac;
  readonly architecture: Architecture | undefined;
  readonly name: string;
}

/** A loader may put a word of its own in the architecture's place, as iPXE for BIOS does with `i386`. */
export function parseBootPath(path: string): BootPath | undefined {
  const [, macText = '', word, name = ''] = /^\/?boot\/([^/]+)\/(?:(\w*)\/)?([^/]+)$/.exec(path) ?? [];
  const mac = parseMac(macText);
  return mac && { mac, architecture: parseArchitecture(word), name };
}

export const pathTo = (mac: Mac, linux: Linux, part: 'kernel' | 'ramdisk'): string =>
  bootPath(mac, isUrl(linux[part]) ? relayed(part) : linux[part]);
