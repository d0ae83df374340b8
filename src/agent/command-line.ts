import type { Mac } from '../model/mac.ts';
import { parseMac } from '../model/mac.ts';
import { parseBoolean } from '../model/parse.ts';
import { withoutFinalSlashes } from '../model/url.ts';
import { NODE_PARAM } from '../protocols/agent/virtual-media.ts';

/** What the boot script or the CD told the agent. */
export interface BootOrders {
  readonly apiUrl: string;
  readonly bootMac: Mac | undefined;
  /** Only a CD is private enough to carry these. */
  readonly token: string | undefined;
  readonly nodeUuid: string | undefined;
  /** The API's certificate is not to be checked. */
  readonly insecure?: boolean | undefined;
  /** Where to post an inventory, and how long to listen for LLDP first. */
  readonly inspection?: { readonly url: string; readonly lldpSeconds: number } | undefined;
}

const LLDP_SECONDS = 30;

/** `undefined` unless the kernel command line is that of an agent ramdisk. */
export function parseCommandLine(line: string): BootOrders | undefined {
  const value = (key: string): string | undefined =>
    line
      .split(/\s+/)
      .findLast((word) => word.startsWith(`${key}=`))
      ?.slice(key.length + 1);
  const isOn = (key: string): boolean => parseBoolean(value(key) ?? '') ?? false;
  const apiUrl = withoutFinalSlashes(value('ipa-api-url') ?? '');
  if (!apiUrl) return undefined;

  const collectors = value('ipa-inspection-collectors');
  const url = value('ipa-inspection-callback-url') || (collectors && `${apiUrl}/v1/continue_inspection`);
  const hearsLldp = isOn('ipa-collect-lldp') || collectors?.split(',').includes('lldp');
  const lldpSeconds = hearsLldp ? Math.ceil(Number(value('ipa-lldp-timeout'))) || LLDP_SECONDS : 0;
  return {
    apiUrl,
    // PXELINUX puts the hardware type, 01, before the MAC.
    bootMac: parseMac(value('BOOTIF')?.replace(/^01-(?=.{17}$)/, '') ?? ''),
    token: value('ipa-agent-token'),
    nodeUuid: value(NODE_PARAM),
    insecure: isOn('ipa-insecure') || undefined,
    inspection: url ? { url, lldpSeconds } : undefined,
  };
}
