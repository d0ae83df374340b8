import { checkAndStore } from '../../hardware/check.ts';
import { declaredFor, premiseOf } from '../../hardware/declared.ts';
import { isWatched } from '../../hardware/fleet.ts';
import { advanceRollouts } from '../../hardware/rollouts.ts';
import { readFacts } from '../../store/facts.ts';
import type { Services } from '../services.ts';
import type { PeriodicJob } from './rounds.ts';
import { visitNodes } from './rounds.ts';

export const rollingOut = (kit: Services): PeriodicJob => ({
  name: 'rollouts',
  seconds: 0.25,
  round: () => advanceRollouts(kit),
});

/** Rounds come more often than checks are due, so that restarts neither put a check off nor bring one on. */
const LONGEST_PAUSE_S = 300;

export function driftChecking(kit: Services): PeriodicJob {
  const { drift_interval, drift_workers: width } = kit.settings.hardware;
  return {
    name: 'drift checks',
    seconds: Math.min(drift_interval, LONGEST_PAUSE_S),
    round: (signal) =>
      visitNodes(kit, { where: { maintenance: false }, width, signal }, async (node) => {
        if (!isWatched(node) || node.reservation) return;
        const declared = await declaredFor(kit.store.read, kit, node);
        const { library, params } = declared;
        const last = await readFacts(kit.store.read, node.uuid, 'hardware_check');
        if (!last && library.entries.length === 0 && params.names.length === 0) return;
        if (last?.premise === premiseOf(declared) && Date.now() - Date.parse(last.at) < 1000 * drift_interval) return;
        await checkAndStore({ kit, node, signal }, { pipeline: 'universal-hardware', files: false });
      }),
  };
}
