/** The one allocator of addresses, in both families. Whatever hands out an address takes it from here. */
import type { Assignment, Introduction, Subnet } from '../model/address.ts';
import type { Ip, Range } from '../model/ip.ts';
import { formatIp, hostRange, inCidr, inRange, isIpv4, nextIp } from '../model/ip.ts';
import { ipv6FromNumber } from '../model/ipv6.ts';
import type { Mac } from '../model/mac.ts';
import { conflict, invalid, notFound } from '../model/problem.ts';
import { isOwnAddress } from '../platform/hosts.ts';
import { expiriesIn, firstUnassigned } from '../store/address-search.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { takeTurn } from '../store/meta.ts';
import { addresses, addresses6, addressesLike } from '../store/tables.ts';

const OFFER_MS = 60_000;
const BLOCK_MS = 3600_000;

const EVERY_IPV4: Range = { first: 0, last: 2 ** 32 };
const EVERY_IPV6: Range = { first: ipv6FromNumber(0n), last: ipv6FromNumber(2n ** 128n - 1n) };

/** Makes this the only unit that hands out addresses, until it ends. */
export const lockAddresses = (tx: Tx): Promise<void> => takeTurn(tx, 'addresses');

/** One client on one subnet. */
export interface Claimant<A extends Ip = Ip> {
  readonly subnet: Subnet<A>;
  readonly mac: Mac;
  /** Addresses that are in use though nobody was given them: ours, the router's, the relay's. */
  readonly taken: readonly Ip[];
  readonly now: number;
  readonly said?: Introduction;
}

const between = ({ first, last }: Range): { between: [Ip, Ip] } => ({ between: [first, last] });

const isLapsed = (assignment: Assignment | undefined, now: number): boolean =>
  !assignment || (assignment.expires_at !== null && assignment.expires_at <= now);

const isDynamic = ({ subnet, taken }: Claimant, address: Ip): boolean =>
  subnet.range !== undefined && inRange(subnet.range, address) && !taken.includes(address);

/** What the client has on this subnet: its reservation, or else its last address if that is still ours to give. */
async function holding(tx: Tx, claimant: Claimant): Promise<Assignment | undefined> {
  const { cidr } = claimant.subnet;
  await lockAddresses(tx);
  const held = await addressesLike(cidr.network).list(tx, { mac: claimant.mac, address: between(hostRange(cidr)) });
  return held.find(({ kind }) => kind === 'reserved') ?? held.find(({ address }) => isDynamic(claimant, address));
}

export const isNews = (held: Assignment, said: Introduction | undefined): boolean =>
  said !== undefined && (said.vendor_class !== held.vendor_class || said.host_name !== held.host_name);

async function assign(tx: Tx, assignment: Assignment): Promise<void> {
  const table = addressesLike(assignment.address);
  await table.delete(tx, { address: assignment.address });
  await table.insert(tx, assignment);
}

async function isFree(tx: Tx, claimant: Claimant, address: Ip): Promise<boolean> {
  return isDynamic(claimant, address) && isLapsed(await assignmentAt(tx, address), claimant.now);
}

/** Never-used addresses go first, then those that lapsed longest ago, so that a returning machine finds its own. */
async function findFree(tx: Tx, claimant: Claimant): Promise<Ip | undefined> {
  const { subnet, taken, now } = claimant;
  if (!subnet.range) return undefined;
  let unused = await firstUnassigned(tx, subnet.range);
  while (unused !== undefined && taken.includes(unused))
    unused = await firstUnassigned(tx, { ...subnet.range, first: nextIp(unused) });
  if (unused !== undefined) return unused;
  const where = { address: between(subnet.range), expires_at: { between: [0, now] } } as const;
  const lapsed = await addressesLike(subnet.range.first).list(tx, where, {
    sortBy: 'expires_at',
    limit: taken.length + 1,
  });
  return lapsed.find(({ address }) => isDynamic(claimant, address))?.address;
}

/** Sets an address aside for a minute. `undefined` if there is none to give. */
export async function offerAddress<A extends Ip>(tx: Tx, claimant: Claimant<A>, wish?: A): Promise<A | undefined> {
  const { mac, now, said } = claimant;
  const held = await holding(tx, claimant);
  if (held && !isLapsed(held, now + OFFER_MS)) return held.address as A;
  const granted = wish !== undefined && (await isFree(tx, claimant, wish)) ? wish : undefined;
  const address = held?.address ?? granted ?? (await findFree(tx, claimant));
  if (address !== undefined) await assign(tx, { address, kind: 'offered', mac, expires_at: now + OFFER_MS, ...said });
  return address as A | undefined;
}

/** `foreign`: the address is not ours to judge. Another server on the network may have given it. */
export async function leaseAddress(
  tx: Tx,
  claimant: Claimant,
  address: Ip,
): Promise<'granted' | 'refused' | 'foreign'> {
  const { subnet, mac, now, said } = claimant;
  const held = await holding(tx, claimant);
  if (held ? held.address !== address : !(await isFree(tx, claimant, address))) {
    const ours =
      held ||
      !inCidr(subnet.cidr, address) ||
      isDynamic(claimant, address) ||
      (await addressesLike(address).get(tx, address));
    return ours ? 'refused' : 'foreign';
  }
  if (held?.kind !== 'reserved')
    await assign(tx, { address, kind: 'leased', mac, expires_at: now + subnet.leaseSeconds * 1000, ...said });
  else if (isNews(held, said)) await assign(tx, { ...held, ...said });
  return 'granted';
}

/** A client gives back its own address. If it found another host using it, nobody gets it for an hour. */
export async function returnAddress(tx: Tx, claimant: Claimant, address: Ip, inUse: boolean): Promise<void> {
  const held = await holding(tx, claimant);
  if (held?.address !== address || held.kind === 'reserved') return;
  const { now } = claimant;
  await assign(
    tx,
    inUse ? { address, kind: 'blocked', mac: null, expires_at: now + BLOCK_MS } : { ...held, expires_at: now },
  );
}

/** Why a MAC cannot have an address of the subnet. */
export async function obstacleTo(db: Reader, subnet: Subnet, address: Ip, mac: Mac): Promise<string | undefined> {
  const shown = formatIp(address);
  if (address === subnet.router || isOwnAddress(shown))
    return `${shown} is ${address === subnet.router ? "the router's" : "this server's"} address. Choose another.`;
  const other = await addressesLike(address).get(db, address);
  if (other?.kind === 'vnic') return `${shown} belongs to a VNIC. Choose another address.`;
  const isTaken = other?.mac && other.mac !== mac && !isLapsed(other, Date.now());
  return isTaken ? `${shown} is already ${other.kind} to ${other.mac}. Choose another address.` : undefined;
}

/** Gives a MAC a fixed address, in place of any reservation that it had on that subnet. */
export async function reserveAddress(tx: Tx, subnets: readonly Subnet[], address: Ip, mac: Mac): Promise<Assignment> {
  const subnet = subnets.find(({ cidr }) => inCidr(cidr, address));
  if (!subnet) throw invalid(`${formatIp(address)} is on no subnet that this server answers DHCP for.`);
  await lockAddresses(tx);
  const obstacle = await obstacleTo(tx, subnet, address, mac);
  if (obstacle) throw conflict(obstacle);
  await addressesLike(address).delete(tx, { mac, kind: 'reserved', address: between(hostRange(subnet.cidr)) });
  const reservation: Assignment = { address, kind: 'reserved', mac, expires_at: null };
  await assign(tx, reservation);
  return reservation;
}

export async function unreserveAddress(tx: Tx, address: Ip): Promise<void> {
  if ((await addressesLike(address).delete(tx, { address, kind: 'reserved' })) === 0)
    throw notFound(`${formatIp(address)} is not reserved.`);
}

/** Takes as many as it can of `count` addresses for VNICs, in the order that `findFree` goes by. */
export async function takeAddresses(tx: Tx, range: Range, count: number, taken: ReadonlySet<Ip>): Promise<Ip[]> {
  await lockAddresses(tx);
  const expiries = await expiriesIn(tx, range);
  const unused: Ip[] = [];
  for (let address = range.first; unused.length < count && address <= range.last; address = nextIp(address))
    if (!expiries.has(address) && !taken.has(address)) unused.push(address);
  const now = Date.now();
  const lapsed = [...(unused.length < count ? expiries : [])]
    .filter(([address, at]) => at !== null && at <= now && !taken.has(address))
    .sort(([, a], [, b]) => Number(a) - Number(b))
    .slice(0, count - unused.length)
    .map(([address]) => address);
  const table = addressesLike(range.first);
  if (lapsed.length > 0) await table.delete(tx, { address: { oneOf: lapsed } });
  const chosen = [...unused, ...lapsed];
  await table.insertAll(
    tx,
    chosen.map((address) => ({ address, kind: 'vnic', mac: null, expires_at: null })),
  );
  return chosen;
}

/** Undoes `takeAddresses`. */
export async function releaseAddresses(tx: Tx, held: readonly Ip[]): Promise<void> {
  for (const address of held) await addressesLike(address).delete(tx, { address, kind: 'vnic' });
}

/** Every address that somebody has now. */
export async function assignedAddresses(db: Reader): Promise<Ip[]> {
  const now = Date.now();
  const all = [...(await expiriesIn(db, EVERY_IPV4)), ...(await expiriesIn(db, EVERY_IPV6))];
  return all.filter(([, at]) => at === null || at > now).map(([address]) => address);
}

/** What the ports with these MACs have from DHCP. */
export async function addressesHeldBy(db: Reader, macs: readonly Mac[]): Promise<Ip[]> {
  const where = { mac: { oneOf: macs }, kind: { oneOf: ['reserved', 'leased'] } };
  return [...(await addresses.list(db, where)), ...(await addresses6.list(db, where))].map(({ address }) => address);
}

/** For a NIC that leaves the inventory. Its lease stays until it lapses, since the machine may still be using it. */
export async function dropReservations(tx: Tx, mac: Mac): Promise<void> {
  for (const table of [addresses, addresses6]) await table.delete(tx, { mac, kind: 'reserved' });
}

/** For NICs that are gone for good. */
export async function dropAddresses(tx: Tx, macs: readonly Mac[]): Promise<void> {
  for (const table of [addresses, addresses6]) await table.delete(tx, { mac: { oneOf: macs } });
}

export async function hasReservation(db: Reader, mac: Mac, like: Ip): Promise<boolean> {
  return (await addressesLike(like).find(db, { mac, kind: 'reserved' })) !== undefined;
}

/** In the order of their addresses, IPv4 first. */
export async function listAssignments(
  db: Reader,
  {
    mac,
    after = -1,
    limit,
  }: { readonly mac?: Mac | undefined; readonly after?: Ip | undefined; readonly limit: number },
): Promise<Assignment[]> {
  const page = (first: Ip, last: Ip): Promise<Assignment[]> =>
    addressesLike(first).list(db, { mac, address: between({ first, last }) }, { sortBy: 'address', limit: limit + 1 });
  const { first: lowest, last: highest } = EVERY_IPV6;
  const found = isIpv4(after)
    ? [...(await page(after, EVERY_IPV4.last)), ...(await page(lowest, highest))]
    : await page(after, highest);
  return found.filter(({ address }) => address !== after).slice(0, limit);
}

/** With what its holder said of itself. `listAssignments` finds the same by MAC. */
export const assignmentAt = (db: Reader, address: Ip): Promise<Assignment | undefined> =>
  addressesLike(address).get(db, address);

export async function holderOf(db: Reader, address: Ip): Promise<Mac | undefined> {
  return (await assignmentAt(db, address))?.mac ?? undefined;
}
