/**
 * Looks for all the devices that are due at once, so that a switch is read once however many ask.
 * Each device's progress is its row, so a round that is cut off is simply made again, by any conductor.
 */
import { formatIpv4 } from '../model/ipv4.ts';
import type { Mac } from '../model/mac.ts';
import { isOutage, Problem } from '../model/problem.ts';
import type { Sighting } from '../model/sighting.ts';
import type { Word } from '../protocols/findme.ts';
import { tell } from '../protocols/findme.ts';
import type { Services } from '../provisioning/services.ts';
import { sightings } from '../store/discovery.ts';
import type { Tx } from '../store/engine.ts';
import { takeDiscoveryTurn } from './sightings.ts';
import { forEachDevice } from './surveying.ts';

export type Verdict = Pick<Sighting, 'status'> &
  Partial<Pick<Sighting, 'reason' | 'subject' | 'replaces' | 'fingerprint' | 'serial'>>;

/** A finding that changes nothing else, or the unit that acts on one. */
export type Judgement = Verdict | ((tx: Tx) => Promise<Verdict>);

export interface Round {
  readonly kit: Services;
  readonly looking: readonly Sighting[];
  /** All devices of the kind that are not matched. */
  readonly peers: ReadonlySet<Mac>;
  readonly signal?: AbortSignal | undefined;
}

/** What differs between kinds of device. */
export interface Matcher {
  readonly kind: Sighting['kind'];
  /** Reads the switches, and returns how to judge one device by them. */
  prepare(round: Round): Promise<(device: Sighting) => Judgement | Promise<Judgement>>;
}

export const unmatched = (reason: string): Verdict => ({ status: 'unmatched', reason });

export const wordFor = ({ status }: Pick<Sighting, 'status'>): Word =>
  status === 'looking' ? 'processing' : status === 'matched' ? 'restart' : 'processed';

async function answer({ settings }: Services, device: Sighting): Promise<void> {
  if (device.waits && device.address !== null)
    await tell(formatIpv4(device.address), settings.discovery.reply_port, wordFor(device));
}

/** The device as it is now, unless it has asked anew or been dealt with since it was read. */
async function unchanged(tx: Tx, seen: Sighting): Promise<Sighting | undefined> {
  const now = await sightings.get(tx, seen.mac);
  return now?.asked_at === seen.asked_at && now.status === seen.status && now.tries === seen.tries ? now : undefined;
}

/** Stores a verdict. A device that waits for it stays due until it has been told. */
export async function conclude(tx: Tx, before: Sighting, verdict: Partial<Sighting>): Promise<Sighting> {
  const blank = { reason: null, subject: null, replaces: null, due_at: before.waits ? Date.now() : null };
  const after = { ...before, ...blank, ...verdict };
  if (after.status === 'matched' && after.due_at === null) await sightings.delete(tx, { mac: before.mac });
  else await sightings.update(tx, before, after);
  return after;
}

async function settle(kit: Services, seen: Sighting, judgement: Judgement): Promise<Sighting | undefined> {
  return kit.store.write(async (tx) => {
    await takeDiscoveryTurn(tx);
    const device = await unchanged(tx, seen);
    if (!device) return undefined;
    const verdict = typeof judgement === 'function' ? await judgement(tx) : judgement;
    const tries = device.tries + 1;
    // A forwarding table may lag, and a parent may be busy.
    const again = verdict.status === 'unmatched' && tries < kit.settings.discovery.tries;
    const retry = again && ({ status: 'looking', due_at: Date.now() + 1000 * 2 ** tries } as const);
    return conclude(tx, device, { ...verdict, tries, ...retry });
  });
}

async function announce(kit: Services, device: Sighting): Promise<void> {
  if (device.due_at === null) return;
  await answer(kit, device);
  await kit.store.write(async (tx) => {
    const told = await unchanged(tx, device);
    if (told) await conclude(tx, told, { ...told, due_at: null });
  });
}

export async function lookFor(kit: Services, matcher: Matcher, signal?: AbortSignal): Promise<void> {
  const { store, log } = kit;
  const { kind } = matcher;
  const due = await sightings.list(store.read, { kind, due_at: { between: [0, Date.now()] } });
  const looking = due.filter(({ status }) => status === 'looking');
  await forEachDevice(
    due.filter((device) => device.status !== 'looking' || device.tries === 0),
    (device) => (device.status === 'looking' ? answer(kit, device) : announce(kit, device)),
  );
  if (looking.length === 0) return;

  const peers = new Set((await sightings.list(store.read, { kind })).map(({ mac }) => mac));
  const judge = await matcher.prepare({ kit, looking, peers, signal });
  await forEachDevice(looking, async (seen) => {
    const judgement = await judge(seen);
    signal?.throwIfAborted();
    const device = await settle(kit, seen, judgement).catch((error: unknown) => {
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      return settle(kit, seen, unmatched(error.message));
    });
    if (!device || device.status === 'looking') return;
    // Any host with a lease is tried as a BMC.
    const level = device.status === 'matched' || (kind === 'bmc' && device.status === 'unmatched') ? 'debug' : 'warn';
    log[level]({ mac: device.mac, reason: device.reason }, `A ${kind} is ${device.status}`);
    await announce(kit, device);
  });
}
