import type { StepContext } from '../../conductor/step.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { Kit, OfferedStep } from '../interfaces.ts';
import { offered } from '../interfaces.ts';
import { machineOf } from './bmc.ts';
import type { Change, Progress, Scene } from './change.ts';
import { advance } from './change.ts';

/** Work that is planned whole, before anything is touched, and then done one change at a time. */
export interface Sequence<Args, Plan extends Json> {
  /** Reads only. The plan is stored as it is, so it must hold no secret. */
  plan(scene: Scene, args: Args): Promise<Plan>;
  /** The same ones whenever it is called with one plan. */
  changes(scene: Scene, plan: Plan, args: Args): readonly Change[];
  /** Records the result. */
  finish?(scene: Scene, plan: Plan, args: Args): Promise<void>;
}

export type Place<Plan> = { readonly plan: Plan; readonly at: number; readonly progress: Progress | null };

export async function runSequence<Args, Plan extends Json>(
  sequence: Sequence<Args, Plan>,
  context: StepContext<Args, Place<Plan>>,
  kit: Kit,
): Promise<Outcome<Place<Plan>>> {
  const { node, signal, args, memory } = context;
  const scene = { context, kit, machine: machineOf({ kit, node, signal }) };
  if (!memory) return { kind: 'again', memory: { plan: await sequence.plan(scene, args), at: 0, progress: null } };
  const change = sequence.changes(scene, memory.plan, args)[memory.at];
  if (!change) {
    await sequence.finish?.(scene, memory.plan, args);
    return DONE;
  }
  const next = await advance(scene, change, memory.progress);
  if (next === 'finished') return { kind: 'again', memory: { ...memory, at: memory.at + 1, progress: null } };
  return { ...next, memory: { ...memory, progress: next.memory } };
}

/** It cannot be aborted: the BMC would carry on without us. */
export const sequenceStep = <Args extends JsonObject, Plan extends Json>(
  offer: Pick<OfferedStep<Args>, 'priority' | 'args'>,
  sequence: Sequence<Args, Plan>,
): OfferedStep =>
  offered<Args, Place<Plan>>({ ...offer, onCrash: 'look', run: (context, kit) => runSequence(sequence, context, kit) });
