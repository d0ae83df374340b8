/** What a task works on, and what all tasks do in the same way. */
import type { StepContext } from '../conductor/step.ts';
import { askAgent } from '../drivers/deploy/agent-steps.ts';
import type { Call } from '../drivers/interfaces.ts';
import { machineOf } from '../drivers/redfish/bmc.ts';
import type { Place, Sequence } from '../drivers/redfish/sequence.ts';
import { runSequence } from '../drivers/redfish/sequence.ts';
import type { Difference } from '../model/hardware/check.ts';
import { withValues } from '../model/hardware/params.ts';
import type { Stage } from '../model/hardware/stages.ts';
import type { Declared } from '../model/hardware/tasks.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { Sealed } from '../model/secrets.ts';
import type { Outcome } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import type { AgentClient } from '../protocols/agent/client.ts';
import type { Machine } from '../protocols/redfish/machine.ts';
import { updateRecord } from './declared.ts';
import type { TaskArgs, Terms } from './planned.ts';

/** A machine, with all that is declared for it. */
export interface Subject extends Call, Declared {
  /** Set while it is only being looked at, so that tasks share what they read. */
  readonly snapshot?: Machine | undefined;
}

/** One call of a task. */
export interface Turn<Memory> extends Subject, Terms, Omit<StepContext<TaskArgs, Memory>, 'signal'> {
  readonly signal: AbortSignal;
}

/** A task that is code. */
export interface BuiltIn<Memory extends Json = Json> {
  /** Reads only. It throws for what is declared and cannot be done. With `files` it also fetches and checks those. */
  compare?(subject: Subject, options: { readonly files: boolean }): Promise<Difference[]>;
  /** It is called again after a crash, so it looks before it acts. */
  run(turn: Turn<Memory>): Promise<Outcome<Memory>>;
}

export const speaks = ({ kit, node }: Call, part: Stage['part'] | 'power', key: string): boolean =>
  key in (kit.interfacesOf(node)[part].properties ?? {});

/** Whether any of its interfaces leads to a Redfish BMC. */
export const hasRedfish = (call: Call): boolean =>
  (['management', 'bios'] as const).some(
    (part) =>
      speaks(call, part, 'redfish_address') && call.kit.interfacesOf(call.node)[part].validate(call).length === 0,
  );

export const anyRedfish = (subject: Subject): Machine => subject.snapshot ?? machineOf(subject);

export function redfishOf(subject: Subject, part: 'bios' | 'raid' | 'firmware'): Machine {
  if (speaks(subject, part, 'redfish_address')) return anyRedfish(subject);
  const name = subject.node[`${part}_interface`];
  throw invalid(
    `The built-in task needs Redfish, and the node's ${part} interface is ${name}. Set one that speaks it, or list tasks of your own for the stage.`,
  );
}

/** Sets the node's own parameters with the step's outcome. `null` removes one. */
export function setOutputs({ kit, node, write }: Turn<unknown>, values: JsonObject): void {
  write((tx) => updateRecord(tx, kit, node.uuid, (record) => withValues(record, values)));
}

export function debug({ params, note }: Pick<Turn<unknown>, 'params' | 'note'>, message: () => string): void {
  if (params.get('rs-debug-enabled')) note({ kind: 'step', message: `Debug: ${message()}` });
}

export function leave({ note }: Turn<unknown>, why: string): typeof DONE {
  note({ kind: 'step', severity: 'warning', message: `Left as it is: ${why}` });
  return DONE;
}

/** A driver's sequence under way. Its arguments are fixed at its start, whatever becomes of the parameters. */
export type Work = { readonly args: Sealed; readonly place: Place<Json> | null };

export const begin = ({ kit }: Call, args: Json): Work => ({ args: kit.vault.seal(JSON.stringify(args)), place: null });

export const argsOf = <Args>({ kit }: Call, { args }: Work): Args => JSON.parse(kit.vault.open(args));

/** Takes the work in `memory` one turn further. `undefined` once it has ended. */
export async function carryOn<Args, Plan extends Json, Memory extends JsonObject & { work: Work | null }>(
  sequence: Sequence<Args, Plan>,
  turn: Turn<Memory>,
  memory: Memory,
  work: Work,
): Promise<Outcome<Memory> | undefined> {
  const context = {
    ...turn,
    args: argsOf<Args>(turn, work),
    memory: (work.place ?? undefined) as Place<Plan> | undefined,
  };
  const outcome = await runSequence(sequence, context, turn.kit);
  if (outcome.kind === 'done') return undefined;
  if (outcome.kind === 'failed') return outcome;
  return { ...outcome, memory: { ...memory, work: { ...work, place: outcome.memory ?? work.place } } };
}

/** A machine that enrols itself is running its agent already. */
export const hasAgent = ({ agent, netboot, provision_state }: Node): boolean =>
  agent !== null && (netboot === 'agent' || provision_state === 'enroll');

/** Heartbeats wake only a run that has a provision state of its own. */
const UNHEARD_POLL_MS = 300;

/** Boots the agent first, if it is not running. */
export async function withAgent<Memory extends Json>(
  turn: Turn<Memory>,
  ask: (agent: AgentClient, session: string) => Promise<Outcome<Memory>>,
): Promise<Outcome<Memory>> {
  if (!hasAgent(turn.node)) {
    if (turn.permit.reboot) return { kind: 'reboot', resume: 'again' };
    throw invalid('It needs the agent, and this run may not reboot the machine.');
  }
  const outcome = await askAgent(turn, turn.kit, ask);
  return outcome.kind === 'wait' && turn.permit.unverified ? { ...outcome, pollMs: UNHEARD_POLL_MS } : outcome;
}
