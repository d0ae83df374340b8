/** A BMC's own settings, whichever protocol reaches them. */
import type { Ip } from '../ip.ts';
import { cidrOf, formatCidr, inCidr, ipText, isIpv4, parseIp, plainIp, sameFamily } from '../ip.ts';
import { parseIpv4 } from '../ipv4.ts';
import { isLinkLocal } from '../ipv6.ts';
import type { JsonObject } from '../json.ts';
import { invalid } from '../problem.ts';
import type { Difference } from './check.ts';
import type { Params } from './params.ts';

export type Addressing = {
  readonly address: string | null;
  /** For IPv6, the length of the prefix. */
  readonly netmask: string | null;
  /** `dhcp`, `static` or `slaac`. */
  readonly ipsrc: string | null;
  readonly gateway: string | null;
};

export const UNADDRESSED: Addressing = { address: null, netmask: null, ipsrc: null, gateway: null };

export interface BmcNetwork {
  readonly mac: string | null;
  readonly v4: Addressing;
  readonly v6: Addressing;
}

export const SERVICES = ['hostname', 'domain', 'dns-servers', 'ntp-servers', 'timezone'] as const;
export type Services = Partial<Record<(typeof SERVICES)[number], string | string[]>>;

export interface Account {
  readonly username: string;
  readonly password: string;
  /** For a new one. */
  readonly slot?: number | undefined;
}

/** Every change is harmless to repeat. */
export interface BmcAdmin {
  network(): Promise<BmcNetwork>;
  setAddress(wanted: Addressing): Promise<void>;
  /** Makes or changes an administrator. */
  setAccount(account: Account): Promise<void>;
  /** Throws if it is known that the BMC would not take the account. */
  checkAccount(account: Account): Promise<void>;
  /** IPMI has none. */
  readonly services?: { read(): Promise<Services>; set(changes: Services): Promise<void> };
}

/** BMCs write zeros for no address, and one that is link-local leads nowhere. */
export const usableAddress = (address: string | null | undefined): string | null =>
  address && parseIp(address) !== undefined && !/^([0.:]+$|fe80:|169\.254\.)/i.test(address) ? plainIp(address) : null;

/** The outputs of the IPMI inventory. `null` removes one. */
export function inventoryOutputs({ mac, v4, v6 }: BmcNetwork, params: Params): JsonObject {
  const prefersV6 = v6.address !== null && (params.get('ipmi/prefer-v6') || v4.address === null);
  const protocol = params.get('ipmi/force-protocol') ?? (prefersV6 ? 'v6' : 'v4');
  const named = (fields: Addressing, suffix: string): JsonObject =>
    Object.fromEntries(Object.entries(fields).map(([field, value]) => [`ipmi/${field}${suffix}`, value]));
  return {
    'ipmi/enabled': (v4.address ?? v6.address) !== null,
    'ipmi/macaddr': mac,
    ...named(v4, '-v4'),
    ...named(v6, '-v6'),
    ...named(protocol === 'v6' ? v6 : v4, ''),
  };
}

/** Which of a BMC's two addressings this one is to replace. */
export const familyOf = ({ address }: Addressing): 'v4' | 'v6' => (address?.includes(':') ? 'v6' : 'v4');

function prefixOf(host: Ip, netmask: string): number {
  const mask = parseIpv4(netmask);
  if (isIpv4(host) === (mask !== undefined)) return mask === undefined ? Number(netmask) : Math.clz32(~mask);
  const form = isIpv4(host) ? 'one such as 255.255.255.0' : "the prefix's length, such as 64";
  throw invalid(`ipmi/configure/netmask ${netmask} does not suit the address. Write ${form}.`);
}

/** Some BMCs take such settings without complaint, and can then be mended only at the machine. */
function assertReachable(address: string, netmask: string, gateway: string | null): void {
  const [host, router] = [ipText.parse(address), parseIp(gateway ?? '')];
  const cidr = cidrOf(host, prefixOf(host, netmask));
  const isMulticast = isIpv4(host) ? host >>> 28 >= 14 : host.startsWith('ff');
  if (!usableAddress(address) || isMulticast || !inCidr(cidr, host))
    throw invalid(`ipmi/configure/address ${address} is no host's address on ${formatCidr(cidr)}.`);
  if (router === undefined) return;
  const isOnLink = inCidr(cidr, router) || (sameFamily(host, router) && !isIpv4(router) && isLinkLocal(router));
  if (router === host || !isOnLink)
    throw invalid(`ipmi/configure/gateway ${gateway} must be another host on the BMC's network, ${formatCidr(cidr)}.`);
}

/** A router's link-local address is the usual gateway in IPv6. */
export const usableGateway = (address: string | null | undefined): string | null =>
  address && /^fe80:/i.test(address) ? plainIp(address) : usableAddress(address);

export function wantedAddress(params: Params): Addressing | undefined {
  if (!params.get('ipmi/configure/network')) return undefined;
  if (params.get('ipmi/configure/ip-mode') === 'dhcp') return { ...UNADDRESSED, ipsrc: 'dhcp' };
  const [address, netmask] = [params.get('ipmi/configure/address'), params.get('ipmi/configure/netmask')];
  if (!address || !netmask) throw invalid('A static address needs ipmi/configure/address and ipmi/configure/netmask.');
  const gateway = usableGateway(params.get('ipmi/configure/gateway'));
  assertReachable(address, netmask, gateway);
  return { address, netmask, ipsrc: 'static', gateway };
}

const KIND = 'BMC setting';

export const addressDifferences = (have: Addressing, want: Addressing): Difference[] =>
  (['ipsrc', 'address', 'netmask', 'gateway'] as const)
    .filter((name) => want[name] !== null && want[name] !== have[name])
    .map((name) => ({ kind: KIND, name, have: have[name], want: want[name] }));

export const wantedServices = (params: Params): Services =>
  Object.fromEntries(
    SERVICES.map((name) => [name, params.get(`ipmi/configure/${name}`)]).filter(([, value]) => value !== undefined),
  );

export const serviceDifferences = (have: Services, want: Services): Difference[] =>
  SERVICES.filter(
    (name) => name in want && String(want[name]).toLowerCase() !== String(have[name] ?? '').toLowerCase(),
  ).map((name) => ({ kind: KIND, name, have: have[name] ?? null, want: want[name] ?? null }));

/** The prefixes of the keys in `driver_info` that hold a BMC's address and login. */
const DIALECTS = ['redfish', 'ipmi', 'drac', 'ilo', 'irmc', 'xclarity'];
const addressKey = (dialect: string): string => (dialect === 'xclarity' ? 'xclarity_manager_ip' : `${dialect}_address`);
export const BMC_ADDRESS_KEYS: readonly string[] = DIALECTS.map(addressKey);

/** The keys under which a node keeps the login for one protocol. */
export const dialectOf = (info: JsonObject, protocol: 'redfish' | 'ipmi'): string =>
  protocol === 'ipmi' ? 'ipmi' : (DIALECTS.find((each) => each !== 'ipmi' && info[addressKey(each)]) ?? 'redfish');

/** What changes in `driver_info` with an account: that dialect's login, and the password wherever else it is that user's. */
export function loginKeys(info: JsonObject, dialect: string, { username, password }: Account): JsonObject {
  const sharing = DIALECTS.filter((each) => each === dialect || info[`${each}_username`] === username);
  return {
    [`${dialect}_username`]: username,
    ...Object.fromEntries(sharing.map((each) => [`${each}_password`, password])),
  };
}

/** In a URL or alone. An IPv6 address has brackets, unless it is all that there is. */
const HOST = /^((?:\w+:\/\/)?)(\[.*\]|[\da-f]*:[\da-f]*:[\da-f:.]*$|[^:/]*)(.*)$/i;

/** What changes in `driver_info` when the BMC moves. A host name is left to the DNS. */
export function addressKeys(info: JsonObject, from: string | null, to: string): JsonObject {
  const moved = DIALECTS.map(addressKey).flatMap((key) => {
    const [, before, host = '', after] = HOST.exec(String(info[key])) ?? [];
    const bare = host.replace(/^\[|\]$/g, '');
    return plainIp(bare) === from ? [[key, before + host.replace(bare, to) + after]] : [];
  });
  return Object.fromEntries(moved);
}

/** The keys of `driver_info` that still hold what a pipeline put there. `values` are the node's own parameters. */
export function keysFromPipelines(info: JsonObject, values: JsonObject): string[] {
  const { 'ipmi/password': password, 'ipmi/configure/address': address } = values;
  const logins = DIALECTS.filter((each) => password !== undefined && info[`${each}_password`] === password);
  return [
    ...(typeof address === 'string' ? Object.keys(addressKeys(info, address, address)) : []),
    ...logins.flatMap((each) => [`${each}_username`, `${each}_password`]),
  ];
}
