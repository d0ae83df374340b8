/** Which node an inventory came from. */
import { BMC_ADDRESS_KEYS } from '../hardware/bmc.ts';
import type { JsonObject } from '../json.ts';
import { addressIn, isNowhere } from './networks.ts';

/** The UUIDs that each clue points to. */
interface Clues {
  readonly named: string | undefined;
  readonly byMac: readonly string[];
  /** Several nodes may share a BMC, as the blades of a chassis do. */
  readonly byBmc: readonly string[];
}

type Identity =
  | { readonly kind: 'known'; readonly uuid: string }
  | { readonly kind: 'unknown' }
  | { readonly kind: 'ambiguous'; readonly nodes: readonly string[] };

/** Clues that disagree mean that a port or a BMC address is on the wrong node, and a guess would make that worse. */
export function identify({ named, byMac, byBmc }: Clues): Identity {
  const direct = [...new Set([...(named ? [named] : []), ...byMac])];
  const [uuid, rival] = direct.length > 0 ? direct : byBmc;
  if (uuid === undefined) return { kind: 'unknown' };
  if (rival === undefined && (byBmc.length === 0 || byBmc.includes(uuid))) return { kind: 'known', uuid };
  return { kind: 'ambiguous', nodes: [...new Set([...direct, ...byBmc])] };
}

/** The host of each of a BMC's addresses, which may be a URL. */
export function bmcHostsOf(driverInfo: JsonObject): string[] {
  return Object.entries(driverInfo).flatMap(([key, value]) => {
    if (!(key.endsWith('_address') || BMC_ADDRESS_KEYS.includes(key)) || typeof value !== 'string') return [];
    if (addressIn(value) !== undefined) return [value];
    const url = value.includes('//') ? value : `https://${value}`;
    return URL.canParse(url) ? [new URL(url).hostname].filter(Boolean) : [];
  });
}

export const shareAddress = (ours: readonly string[], theirs: readonly string[]): boolean =>
  theirs.some((address) => {
    const ip = addressIn(address);
    return ip !== undefined && ours.some((own) => addressIn(own) === ip) && !isNowhere(address);
  });
