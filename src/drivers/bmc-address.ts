/** Where a node's BMC is, under whichever driver's keys. */

import type { Json } from '../model/json.ts';
import { objectOf } from '../model/loose-json.ts';
import { lastSegment, sameWord } from '../protocols/redfish/doc.ts';
import { locationIn } from './redfish/info.ts';

export interface BmcAddress {
  readonly protocol: 'redfish' | 'ipmi' | 'ovirt';
  readonly host: string;
  /** What tells apart the BMCs that one host stands in for: a port that is not the usual one, or a proxy's path. */
  readonly door: string;
  /** Which of the machines behind it, if the node says. */
  readonly system: string | undefined;
}

const word = (value: Json | undefined): string => (typeof value === 'object' ? '' : String(value ?? ''));

/** Redfish comes first: a node may have IPMI's keys only for its console. */
export function bmcAddressesOf(node: { readonly driver?: Json; readonly driver_info?: Json }): BmcAddress[] {
  const info = objectOf(node.driver_info);
  const redfish = locationIn(info, word(node.driver));
  const ipmiPort = word(info.ipmi_port);
  const all: BmcAddress[] = [
    {
      protocol: 'redfish',
      host: redfish?.url.hostname ?? '',
      door: redfish
        ? (redfish.url.port && `:${redfish.url.port}`) + redfish.url.pathname.replace('/redfish/v1/', '')
        : '',
      system: redfish?.system && lastSegment(redfish.system),
    },
    {
      protocol: 'ipmi',
      host: word(info.ipmi_address).replace(/^[^[]*:.*/, '[$&]'),
      door: ['', '623'].includes(ipmiPort) ? '' : `:${ipmiPort}`,
      system: undefined,
    },
    { protocol: 'ovirt', host: word(info.ovirt_address), door: '', system: word(info.ovirt_vm_name) || undefined },
  ];
  return all.filter(({ host }) => host !== '');
}

/** One word, so that a table's columns stay apart. */
export const showBmc = ({ host, door, system }: BmcAddress): string => `${host}${door}${system ? `/${system}` : ''}`;

/** As far as the addresses tell. One BMC may also go by two names. */
export function isSameMachine(a: BmcAddress, b: BmcAddress): boolean {
  if (!sameWord(a.host, b.host) || a.door !== b.door) return false;
  // Each protocol has its own ports, so across them only the usual two are known to belong together.
  if (a.protocol !== b.protocol) return a.door === '';
  return a.system === undefined || b.system === undefined || sameWord(a.system, b.system);
}
