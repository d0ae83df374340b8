import type { Mac } from '../model/mac.ts';
import { parseMac } from '../model/mac.ts';
import { NODE_PARAM } from '../protocols/agent/virtual-media.ts';

/** What the boot script or the CD told the agent. */
export interface BootOrders {
  readonly apiUrl: string;
  readonly bootMac: Mac | undefined;
  /** Only a CD is private enough to carry these. */
  readonly token: string | undefined;
  readonly nodeUuid: string | undefined;
}

/** `undefined` unless the kernel command line is that of an agent ramdisk. */
export function parseCommandLine(line: string): BootOrders | undefined {
  const value = (key: string): string | undefined =>
    line
      .split(/\s+/)
      .findLast((word) => word.startsWith(`${key}=`))
      ?.slice(key.length + 1);
  const apiUrl = value('ipa-api-url');
  // PXELINUX puts the hardware type, 01, before the MAC.
  const bootMac = parseMac(value('BOOTIF')?.replace(/^01-(?=.{17}$)/, '') ?? '');
  return apiUrl ? { apiUrl, bootMac, token: value('ipa-agent-token'), nodeUuid: value(NODE_PARAM) } : undefined;
}
