/** A node's BMC details, whichever protocol its keys in `driver_info` are for. */
import type { JsonObject } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import type { Vault } from '../platform/vault.ts';

interface BmcDetails {
  readonly address?: string | undefined;
  readonly username?: string | undefined;
  readonly password?: string | undefined;
  readonly fingerprint?: string | undefined;
}

export function protocolOf({ power_interface }: Pick<Node, 'power_interface'>): 'redfish' | 'ipmi' | undefined {
  return (['redfish', 'ipmi'] as const).find((protocol) => power_interface.includes(protocol));
}

export const hasBmcAddress = (node: Node): boolean => Boolean(node.driver_info[`${protocolOf(node)}_address`]);

/** The node as it would be with those details. */
export function withBmc(vault: Vault, node: Node, details: BmcDetails): Node {
  const info = vault.reveal(node);
  const given = Object.entries(details).filter(([, value]) => value !== undefined);
  const keys: JsonObject = Object.fromEntries(given.map(([key, value]) => [`${protocolOf(node)}_${key}`, value]));
  return { ...node, ...vault.conceal({ ...info, driver_info: { ...info.driver_info, ...keys } }) };
}

/** The keys of `driver_info` that differ, secret or not. */
export function changedKeys(vault: Vault, before: Node, after: Node): string[] {
  const [was, now] = [vault.reveal(before).driver_info, vault.reveal(after).driver_info];
  return Object.keys(now).filter((key) => JSON.stringify(was[key]) !== JSON.stringify(now[key]));
}

export function bmcAddressFor(node: Node, host: string, redfishPort: number): string {
  return protocolOf(node) === 'redfish' ? new URL(`https://${host}:${redfishPort}`).origin : host;
}
