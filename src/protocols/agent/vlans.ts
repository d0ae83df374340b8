/** ironic-python-agent's kernel parameter for tagged VLANs. */
import type { Mac } from '../../model/mac.ts';
import { parseMac } from '../../model/mac.ts';

export const VLAN_PARAM = 'ipa-enable-vlan-interfaces';

interface VlanWishes {
  readonly ids: readonly number[];
  /** Also those that the switch announces by LLDP. */
  readonly announced: boolean;
}

const isVlan = (id: number): boolean => id >= 1 && id <= 4094;

/** What a kernel command line asks of one NIC. Each item is `NIC.ID`, `NIC` or `all`, and a NIC is a name or a MAC. */
export function vlansFor(commandLine: string, nic: { readonly name: string; readonly mac: Mac }): VlanWishes {
  const word = commandLine.split(/\s+/).findLast((each) => each.startsWith(`${VLAN_PARAM}=`));
  const items = word?.slice(VLAN_PARAM.length + 1).split(',') ?? [];
  const isThis = (text: string): boolean => text === nic.name || parseMac(text) === nic.mac;
  const ids = items.flatMap((item) => {
    const [, name = '', id] = /^(.+)\.(\d+)$/.exec(item) ?? [];
    return isThis(name) ? [Number(id)] : [];
  });
  return { ids: ids.filter(isVlan), announced: items.some((item) => item.toLowerCase() === 'all' || isThis(item)) };
}

const ORGANISATIONAL = 127;
/** IEEE 802.1's identifier, and its subtype for a VLAN's name. */
const VLAN_NAME = '0080c203';

/** The VLANs in an LLDP announcement, given as types and their values in hex. */
export const announcedVlans = (tlvs: readonly (readonly [number, string])[]): number[] =>
  tlvs
    .filter(([type, hex]) => type === ORGANISATIONAL && hex.startsWith(VLAN_NAME))
    .map(([, hex]) => Number.parseInt(hex.slice(8, 12), 16))
    .filter(isVlan);
