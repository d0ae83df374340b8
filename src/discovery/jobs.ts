import type { PeriodicJob } from '../provisioning/periodic/rounds.ts';
import type { Services } from '../provisioning/services.ts';
import { OF_PORTS, sightings } from '../store/discovery.ts';
import { bmcMatcher, noticeLeases } from './match-bmcs.ts';
import { serverMatcher } from './match-servers.ts';
import { switchMatcher } from './match-switches.ts';
import { noticeSilence } from './progress.ts';
import { lookFor } from './rounds.ts';
import { secureSwitches } from './securing.ts';

const KEPT_MS = 7 * 24 * 3600_000;

/** Those that have not asked for a week, and those that have since been enrolled some other way. */
async function forgetOld({ store }: Services): Promise<void> {
  const where = {
    due_at: null,
    anyOf: [{ asked_at: { between: [0, Date.now() - KEPT_MS] } }, { and: [OF_PORTS] }],
  } as const;
  if (await sightings.find(store.read, where)) await store.write((tx) => sightings.delete(tx, where));
}

/**
 * The oldest conductor does it all, so that a switch is read once for the whole cluster. If two do for a moment,
 * both judge alike and one finds the verdict stored.
 */
export function discoveryJobs(kit: Services): PeriodicJob[] {
  const { cluster, settings } = kit;
  const job = (name: string, rounds: number, work: PeriodicJob['round']): PeriodicJob => ({
    name,
    seconds: rounds * settings.discovery.round_seconds,
    round: async (signal) => cluster.isSelf(cluster.members[0]) && work(signal),
  });
  return [
    job('discovery of switches', 1, (signal) => lookFor(kit, switchMatcher, signal)),
    job('discovery of servers', 1, (signal) => lookFor(kit, serverMatcher, signal)),
    job('discovery of BMCs', 3, (signal) => noticeLeases(kit).then(() => lookFor(kit, bmcMatcher, signal))),
    job('securing of switches', 1, (signal) => secureSwitches(kit, signal)),
    job('watch for silent switches', 30, () => noticeSilence(kit)),
    job('forgetting of devices', 5, () => forgetOld(kit)),
  ];
}
