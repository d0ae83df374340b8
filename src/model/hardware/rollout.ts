/** A plan being applied to many machines, and which of them may start next. */
import type * as z from 'zod';
import type { Actor } from '../caller.ts';
import type { Entity } from '../entity.ts';
import { sum } from '../lists.ts';
import { integer } from '../parse.ts';
import type { Outcome } from '../plan.ts';
import { outcomeOf } from '../plan.ts';
import type { State } from '../states.ts';
import type { Permit } from './check.ts';
import type { PipelineName } from './stages.ts';

export const PACE = {
  /** So many must succeed before any other starts. */
  canary: integer(0).default(1),
  parallel: integer(1, 1000).default(32),
  /** At once in one rack. Machines with no rack are not limited. */
  per_rack: integer(1).default(4),
  /** One more than this pauses the rollout. */
  max_failures: integer(0).default(0),
};
export type Pace = z.output<z.ZodObject<typeof PACE>>;

export interface Target {
  readonly node: string;
  readonly name: string;
  readonly rack: string | null;
  /** The state that it was planned in. */
  readonly state: State;
  readonly permit: Permit;
  readonly changes: number;
  /** A digest of those changes. The machine is left alone if it has come to need others. */
  readonly agreed: string;
  readonly status: 'waiting' | 'running' | 'done' | 'failed';
  readonly run?: string | undefined;
  readonly error?: string;
}

export interface Rollout extends Entity {
  readonly pipeline: PipelineName;
  readonly pace: Pace;
  readonly actor: Actor | null;
  readonly state: 'running' | 'paused' | 'cancelled' | 'finished';
  /** Why it paused by itself. */
  readonly reason: string | null;
  /** The failures from before it was last resumed, which no longer count. */
  readonly forgiven: number;
  /** Something is under way, or may start. */
  readonly live: boolean;
  readonly targets: readonly Target[];
}

export const having = ({ targets }: Pick<Rollout, 'targets'>, status: Target['status']): Target[] =>
  targets.filter((target) => target.status === status);

function reasonToPause(rollout: Rollout): string | undefined {
  const { canary, max_failures } = rollout.pace;
  const failures = having(rollout, 'failed').length - rollout.forgiven;
  if (failures > 0 && having(rollout, 'done').length < canary) return 'A canary failed.';
  return failures > max_failures ? `More machines failed than the budget of ${max_failures}.` : undefined;
}

/** Brings `state` and `live` into line with the targets. */
export function judged(rollout: Rollout): Rollout {
  const [waiting, running] = [having(rollout, 'waiting').length, having(rollout, 'running').length];
  if (waiting + running === 0 && rollout.state !== 'cancelled')
    return { ...rollout, state: 'finished', reason: null, live: false };
  const reason = rollout.state === 'running' && waiting > 0 ? reasonToPause(rollout) : undefined;
  const state = reason ? 'paused' : rollout.state;
  return { ...rollout, state, reason: reason ?? rollout.reason, live: running > 0 || state === 'running' };
}

export function steered(rollout: Rollout, state: 'running' | 'paused' | 'cancelled'): Rollout {
  const resumes = state === 'running' && rollout.state === 'paused';
  const forgiven = resumes ? having(rollout, 'failed').length : rollout.forgiven;
  return judged({ ...rollout, state, forgiven, reason: null });
}

/** Those that may start now. `isReady` passes over machines that are busy for a moment. */
export async function startable(rollout: Rollout, isReady: (target: Target) => Promise<boolean>): Promise<Target[]> {
  if (rollout.state !== 'running') return [];
  const { canary, parallel, per_rack } = rollout.pace;
  const unproven = canary - having(rollout, 'done').length;
  const limit = unproven > 0 ? Math.min(unproven, parallel) : parallel;
  const busy = having(rollout, 'running');
  const already = busy.length;
  for (const target of having(rollout, 'waiting')) {
    if (busy.length >= limit) break;
    const crowded = target.rack !== null && busy.filter(({ rack }) => rack === target.rack).length >= per_rack;
    if (!crowded && (await isReady(target))) busy.push(target);
  }
  return busy.slice(already);
}

export interface ShownRollout extends Pick<Rollout, keyof Entity | 'pipeline' | 'pace' | 'state' | 'reason'> {
  readonly nodes: Readonly<Record<Target['status'], readonly string[]>>;
  readonly outcome: Outcome;
}

export function shown(rollout: Rollout): ShownRollout {
  const { uuid, created_at, updated_at, pipeline, pace, state, reason } = rollout;
  const names = (status: Target['status']): string[] => having(rollout, status).map(({ name }) => name);
  const failures = having(rollout, 'failed').map(({ name, error = '' }) => ({
    subject: name,
    // A run's error starts with the step that failed.
    kind: /^[\w ./-]{1,150}? failed(?=:)/.exec(error)?.[0] ?? 'left alone',
    message: error,
  }));
  return {
    ...{ uuid, created_at, updated_at, pipeline, pace, state, reason },
    nodes: { waiting: names('waiting'), running: names('running'), done: names('done'), failed: names('failed') },
    outcome: outcomeOf(sum(having(rollout, 'done').map(({ changes }) => changes)), failures),
  };
}
