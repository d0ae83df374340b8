/** Limits on how many deploys or cleans run at once, across all conductors. Work past a limit waits its turn. */
import { plan } from '../conductor/step.ts';
import type { Work } from '../drivers/interfaces.ts';
import type { Outcome } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import type { Settings } from '../platform/settings.ts';
import { nodes } from '../store/tables.ts';
import type { Limited } from '../store/turns.ts';
import { admit, isAdmitted, joinQueue, nextInQueue } from '../store/turns.ts';
import type { PeriodicJob } from './periodic/rounds.ts';
import type { ServerStep, Services } from './services.ts';

const KINDS = ['deploy', 'clean'] as const;
/** A run is woken when its turn comes. This only notices that the limit has been taken away. */
const POLL_MS = 60_000;

const limitOf = ({ conductor }: Settings, kind: Limited): number => conductor[`max_concurrent_${kind}`];

export const awaitTurn: ServerStep<{ kind: Limited }, true> = {
  name: 'queue.await',
  onCrash: 'repeat',
  async run({ node, args: { kind }, memory, write }, { settings, store }): Promise<Outcome<true>> {
    const limit = limitOf(settings, kind);
    if (limit === 0 || (memory && (await isAdmitted(store.read, node.uuid)))) return DONE;
    if (!memory) write(async (tx) => void (await joinQueue(tx, node.uuid, kind)));
    return {
      kind: 'wait',
      reason: `a turn under max_concurrent_${kind} = ${limit}`,
      pollMs: POLL_MS,
      alive: true,
      memory: true,
    };
  },
};

export function inTurn(settings: Settings, kind: Limited, work: Work): Work {
  if (limitOf(settings, kind) === 0 || work.steps.length === 0) return work;
  return { ...work, steps: [plan(awaitTurn, { kind }, { title: `Queue to ${kind}` }), ...work.steps] };
}

export function queueKeeping({ settings, store, conductor }: Services): PeriodicJob {
  const limited = KINDS.filter((kind) => limitOf(settings, kind) > 0);
  return {
    name: 'queue keeping',
    seconds: limited.length > 0 ? 0.2 : 0,
    async round(): Promise<void> {
      for (const kind of limited) {
        const limit = limitOf(settings, kind);
        if ((await nextInQueue(store.read, kind, limit)).length === 0) continue;
        await store.write(async (tx) => {
          for (const uuid of await admit(tx, kind, limit)) {
            const node = await nodes.get(tx, uuid);
            if (node) await conductor.deliver(tx, node, { kind: 'turn', session: null });
          }
        });
      }
    },
  };
}
