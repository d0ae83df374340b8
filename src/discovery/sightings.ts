/** How a device comes to be looked for. Anyone on the provisioning network can cause that, so it is bounded. */
import { readFile } from 'node:fs/promises';
import { subnetHolding } from '../model/address.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import type { Mac } from '../model/mac.ts';
import { parseMac } from '../model/mac.ts';
import type { Sighting } from '../model/sighting.ts';
import { NO_CLAIMS } from '../model/sighting.ts';
import type { Services } from '../provisioning/services.ts';
import { having, sightings, slots } from '../store/discovery.ts';
import type { Store, Tx } from '../store/engine.ts';
import { takeTurn } from '../store/meta.ts';
import { addresses } from '../store/tables.ts';

const MAX_SIGHTINGS = 10_000;
/** Firmware asks for about a minute, so it must not be kept waiting for long. */
const FIRST_LOOK_MS = 10_000;
const SAME_BOOT_MS = 60_000;

/** Units that match, hold or redefine a device take turns, since each decides from what the others write. */
export const takeDiscoveryTurn = (tx: Tx): Promise<void> => takeTurn(tx, 'discovery');

async function neighbourAt(address: Ipv4): Promise<Mac | undefined> {
  const table = await readFile('/proc/net/arp', 'utf8').catch(() => '');
  const rows = table.split('\n').map((line) => line.split(/\s+/));
  const [, , , mac = ''] = rows.find(([ip, , flags]) => ip === formatIpv4(address) && flags !== '0x0') ?? [];
  return parseMac(mac);
}

/** The MAC that we gave an address to. Where another server gives them, the kernel knows those of its own network. */
export async function senderAt({ store, subnets }: Services, address: Ipv4): Promise<Mac | undefined> {
  if (!subnetHolding(subnets, address)) return neighbourAt(address);
  const { kind, mac, expires_at } = (await addresses.get(store.read, address)) ?? {};
  return (kind === 'reserved' || (kind === 'leased' && (expires_at ?? 0) > Date.now())) && mac ? mac : undefined;
}

type Asking = Pick<Sighting, 'mac' | 'kind'> &
  Partial<Pick<Sighting, 'address' | 'waits' | 'serial' | 'model' | 'architecture'>>;

const afresh = (): Pick<Sighting, 'status' | 'tries' | 'due_at'> => ({
  status: 'looking',
  tries: 0,
  due_at: Date.now(),
});

/** A flood of made-up MACs must not keep real devices out, so the oldest of the unmatched gives way. */
async function makeRoom(tx: Tx): Promise<boolean> {
  if ((await sightings.count(tx)) < MAX_SIGHTINGS) return true;
  const [oldest] = await sightings.list(tx, { status: 'unmatched' }, { limit: 1 });
  return oldest !== undefined && (await sightings.delete(tx, { mac: oldest.mac })) > 0;
}

/** Has a device looked for, and says whether it is. To ask again while that goes on costs no write. */
export async function sight(store: Store, asking: Asking): Promise<boolean> {
  const known = await sightings.get(store.read, asking.mac);
  const isRepeat = Object.entries(asking).every(([field, value]) => known?.[field as keyof Sighting] === value);
  if (known?.status === 'looking' && isRepeat) return true;
  return store.write(async (tx) => {
    await takeTurn(tx, asking.mac);
    const before = await sightings.get(tx, asking.mac);
    // To be a BMC is only our guess, and the device may have said since what it is.
    if (before ? asking.kind === 'bmc' && before.kind !== 'bmc' : !(await makeRoom(tx))) return false;
    // The last finding stays in view, and can be approved, while the device is looked for again.
    const {
      reason = null,
      subject = null,
      replaces = null,
    } = (before?.serial === (asking.serial ?? null) && before) || {};
    const blank = { ...NO_CLAIMS, address: null, fingerprint: null, waits: false };
    const after: Sighting = { ...blank, reason, subject, replaces, ...asking, ...afresh(), asked_at: Date.now() };
    await (before ? sightings.update(tx, before, after) : sightings.insert(tx, after));
    return true;
  });
}

/** After the plan has changed, what did not fit it may. A BMC's failed login is repeated only for a new sheet. */
export async function lookAgain(tx: Tx, changed: 'switches' | 'nodes'): Promise<void> {
  for (const before of await sightings.list(tx, { status: { oneOf: ['unmatched', 'held', 'gave up'] } })) {
    if (changed === 'nodes' || before.kind !== 'bmc' || before.status !== 'gave up')
      await sightings.update(tx, before, { ...before, ...afresh() });
  }
}

/**
 * For a machine that boots from the network with a MAC that no node has: why it is to get no answer yet, if so.
 * Its firmware asks again, and by then it may be a node's.
 */
export async function reasonToWait(store: Store, mac: Mac): Promise<string | undefined> {
  if (!(await slots.find(store.read, { and: [having('cable')] }))) return undefined;
  const known = await sightings.get(store.read, mac);
  const age = known?.kind === 'server' ? Date.now() - known.asked_at : Number.POSITIVE_INFINITY;
  const isNew = age > SAME_BOOT_MS && (await sight(store, { mac, kind: 'server' }));
  // With a boot file it could be enrolled as a new node.
  if (known?.kind === 'server' && known.subject && known.status !== 'matched') return known.reason ?? undefined;
  const isFirstLook = isNew || (age < FIRST_LOOK_MS && known?.status === 'looking' && known.tries === 0);
  return isFirstLook ? 'Its cable is being looked for.' : undefined;
}
