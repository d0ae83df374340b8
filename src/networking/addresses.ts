/** The one allocator of IPv4 addresses. Whatever hands out an address takes it from here. */
import type { Assignment, Subnet } from '../model/address.ts';
import type { Ipv4, Range } from '../model/ipv4.ts';
import { formatIpv4, hostRange, inCidr, inRange } from '../model/ipv4.ts';
import type { Mac } from '../model/mac.ts';
import { conflict, invalid, notFound } from '../model/problem.ts';
import { isOwnAddress } from '../platform/listening.ts';
import { firstUnassigned } from '../store/address-search.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { takeTurn } from '../store/meta.ts';
import { addresses } from '../store/tables.ts';

const OFFER_MS = 60_000;
const BLOCK_MS = 3600_000;

/** One client on one subnet. */
export interface Claimant {
  readonly subnet: Subnet;
  readonly mac: Mac;
  /** Addresses that are in use though nobody was given them: ours, the router's, the relay's. */
  readonly taken: readonly Ipv4[];
  readonly now: number;
}

const between = ({ first, last }: Range): { between: [number, number] } => ({ between: [first, last] });

const isLapsed = (assignment: Assignment | undefined, now: number): boolean =>
  !assignment || (assignment.expires_at !== null && assignment.expires_at <= now);

const isDynamic = ({ subnet, taken }: Claimant, address: Ipv4): boolean =>
  subnet.range !== undefined && inRange(subnet.range, address) && !taken.includes(address);

/** What the client has on this subnet: its reservation, or else its last address if that is still ours to give. */
async function holding(tx: Tx, claimant: Claimant): Promise<Assignment | undefined> {
  await takeTurn(tx, 'addresses');
  const held = await addresses.list(tx, { mac: claimant.mac, address: between(hostRange(claimant.subnet.cidr)) });
  return held.find(({ kind }) => kind === 'reserved') ?? held.find(({ address }) => isDynamic(claimant, address));
}

async function assign(tx: Tx, assignment: Assignment): Promise<Ipv4> {
  await addresses.delete(tx, { address: assignment.address });
  await addresses.insert(tx, assignment);
  return assignment.address;
}

async function isFree(tx: Tx, claimant: Claimant, address: Ipv4): Promise<boolean> {
  return isDynamic(claimant, address) && isLapsed(await addresses.get(tx, address), claimant.now);
}

/** Never-used addresses go first, then those that lapsed longest ago, so that a returning machine finds its own. */
async function findFree(tx: Tx, claimant: Claimant): Promise<Ipv4 | undefined> {
  const { subnet, taken, now } = claimant;
  if (!subnet.range) return undefined;
  let unused = await firstUnassigned(tx, subnet.range);
  while (unused !== undefined && taken.includes(unused))
    unused = await firstUnassigned(tx, { ...subnet.range, first: unused + 1 });
  if (unused !== undefined) return unused;
  const where = { address: between(subnet.range), expires_at: { between: [0, now] } } as const;
  const lapsed = await addresses.list(tx, where, { sortBy: 'expires_at', limit: taken.length + 1 });
  return lapsed.find(({ address }) => isDynamic(claimant, address))?.address;
}

/** Sets an address aside for a minute. `undefined` if there is none to give. */
export async function offerAddress(tx: Tx, claimant: Claimant, wish?: Ipv4): Promise<Ipv4 | undefined> {
  const { mac, now } = claimant;
  const held = await holding(tx, claimant);
  if (held && !isLapsed(held, now + OFFER_MS)) return held.address;
  const granted = wish !== undefined && (await isFree(tx, claimant, wish)) ? wish : undefined;
  const address = held?.address ?? granted ?? (await findFree(tx, claimant));
  return address === undefined ? undefined : assign(tx, { address, kind: 'offered', mac, expires_at: now + OFFER_MS });
}

/** `foreign`: the address is not ours to judge. Another server on the network may have given it. */
export async function leaseAddress(
  tx: Tx,
  claimant: Claimant,
  address: Ipv4,
): Promise<'granted' | 'refused' | 'foreign'> {
  const { subnet, mac, now } = claimant;
  const held = await holding(tx, claimant);
  if (held ? held.address !== address : !(await isFree(tx, claimant, address))) {
    const ours =
      held || !inCidr(subnet.cidr, address) || isDynamic(claimant, address) || (await addresses.get(tx, address));
    return ours ? 'refused' : 'foreign';
  }
  if (held?.kind !== 'reserved')
    await assign(tx, { address, kind: 'leased', mac, expires_at: now + subnet.leaseSeconds * 1000 });
  return 'granted';
}

/** A client gives back its own address. If it found another host using it, nobody gets it for an hour. */
export async function returnAddress(tx: Tx, claimant: Claimant, address: Ipv4, inUse: boolean): Promise<void> {
  const held = await holding(tx, claimant);
  if (held?.address !== address || held.kind === 'reserved') return;
  const { now } = claimant;
  await assign(
    tx,
    inUse ? { address, kind: 'blocked', mac: null, expires_at: now + BLOCK_MS } : { ...held, expires_at: now },
  );
}

/** Gives a MAC a fixed address, in place of any reservation that it had on that subnet. */
export async function reserveAddress(tx: Tx, subnets: readonly Subnet[], address: Ipv4, mac: Mac): Promise<Assignment> {
  const subnet = subnets.find(({ cidr }) => inCidr(cidr, address));
  if (!subnet) throw invalid(`${formatIpv4(address)} is on no subnet that this server answers DHCP for.`);
  if (address === subnet.router || isOwnAddress(formatIpv4(address))) {
    throw conflict(
      `${formatIpv4(address)} is ${address === subnet.router ? "the router's" : "this server's"} address. Choose another.`,
    );
  }
  await takeTurn(tx, 'addresses');
  const other = await addresses.get(tx, address);
  if (other?.mac && other.mac !== mac && !isLapsed(other, Date.now())) {
    throw conflict(`${formatIpv4(address)} is already ${other.kind} to ${other.mac}. Choose another address.`);
  }
  await addresses.delete(tx, { mac, kind: 'reserved', address: between(hostRange(subnet.cidr)) });
  const reservation: Assignment = { address, kind: 'reserved', mac, expires_at: null };
  await assign(tx, reservation);
  return reservation;
}

export async function unreserveAddress(tx: Tx, address: Ipv4): Promise<void> {
  if ((await addresses.delete(tx, { address, kind: 'reserved' })) === 0)
    throw notFound(`${formatIpv4(address)} is not reserved.`);
}

/** For a NIC that leaves the inventory. Its lease stays until it lapses, since the machine may still be using it. */
export async function dropReservations(tx: Tx, mac: Mac): Promise<void> {
  await addresses.delete(tx, { mac, kind: 'reserved' });
}

export async function holderOf(db: Reader, address: Ipv4): Promise<Mac | undefined> {
  return (await addresses.get(db, address))?.mac ?? undefined;
}
