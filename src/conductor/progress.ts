/** How a run and its node move on. Pure: the conductor stores what these return, in one transaction. */
import { identityOf, resumeKey } from '../model/attempt.ts';
import type { Actor } from '../model/caller.ts';
import type { Symptom } from '../model/explanation.ts';
import { sessionToKeep } from '../model/fast-track.ts';
import type { Note } from '../model/journal.ts';
import type { JsonObject } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { transition } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import type { Run, Workflow } from '../model/run.ts';
import { maskUrls } from '../model/secrets.ts';
import type { Activity, State, StateEvent } from '../model/states.ts';
import { accepts, STATES } from '../model/states.ts';
import type { Outcome, PlannedStep } from '../model/step.ts';
import { formatDuration } from '../model/time.ts';

export interface Progress {
  readonly node: Node;
  /** `null` once it has ended. */
  readonly run: Run | null;
  readonly notes: readonly Note[];
}

type Running = Progress & { readonly run: Run };

export interface Owner {
  /** Its lease. */
  readonly uuid: string;
  readonly hostname: string;
}

export interface Moment {
  readonly now: number;
  /** How long a wait may pass with no sign of life. */
  timeoutMs(activity: Activity | undefined): number;
}

export const titleOf = (step: PlannedStep): string => step.title ?? step.name;

/** Fires an event, and journals the transition. */
export function fire<P extends Progress>(progress: P, event: StateEvent, now: number, heading?: State): P {
  const { provision_state: from, provision_updated_at, created_at } = progress.node;
  const node = transition(progress.node, event, now, heading);
  const ms = now - Date.parse(provision_updated_at ?? created_at);
  const detail = { from, to: node.provision_state, target: node.target_provision_state, ms };
  const note: Note = { kind: 'state', message: `${from} → ${node.provision_state}`, detail };
  return { ...progress, node, notes: [...progress.notes, note] };
}

/** With an owner that has no lease here, the run is left for that owner to claim. The node is reserved either way. */
export function begin(
  before: Progress,
  workflow: Workflow,
  { uuid, actor }: { readonly uuid: string; readonly actor: Actor | null },
  owner: Owner | { readonly uuid: null; readonly hostname: string },
  now: number,
): Progress {
  const run: Run = {
    uuid,
    node_uuid: before.node.uuid,
    lane: workflow.finish ? 'provision' : 'action',
    actor,
    stepStartedAt: now,
    failure: null,
    owner: owner.uuid,
    fence: 1,
    interrupted: false,
    wake_at: owner.uuid ? null : now,
    waiting: null,
    inbox: [],
    received: 0,
    ...workflow,
  };
  const node = { ...before.node, reservation: owner.hostname };
  return moveTo({ ...before, node, run }, workflow.steps, now);
}

export function claim(node: Node, run: Run, owner: Owner, now: number): Running {
  const resumes = run.lane === 'provision' && accepts(node.provision_state, 'resume');
  const [step] = run.steps;
  const message = `Resumed on ${owner.hostname} after an interruption: ${step && titleOf(step)}`;
  return {
    node: { ...(resumes ? transition(node, 'resume', now) : node), reservation: owner.hostname },
    run: { ...run, owner: owner.uuid, fence: run.fence + 1, wake_at: null },
    notes: run.interrupted ? [{ kind: 'step', severity: 'warning', message }] : [],
  };
}

/** `seen` is the serial number of the last call-back that the step was shown. */
export function advance(node: Node, stored: Run, outcome: Outcome, seen: number, moment: Moment): Progress {
  const { now } = moment;
  const [present, ...rest] = stored.steps;
  if (!present) throw new Error('A stored run has no step.');
  const step = 'memory' in outcome && outcome.memory !== undefined ? { ...present, memory: outcome.memory } : present;
  const inbox = stored.inbox.filter(({ serial }) => serial > seen);
  const run = { ...stored, steps: [step, ...rest], inbox, interrupted: false, fence: stored.fence + 1 };
  const progress: Running = { node, run, notes: [] };

  switch (outcome.kind) {
    case 'again':
      return progress;
    case 'done': {
      const after = outcome.change ? { ...node, ...outcome.change } : node;
      // One that has left work to other steps is not finished until those are.
      const whole = outcome.insert?.length ? after : withDone(after, run, step);
      const changed = { ...progress, node: whole, notes: [finished(stored, step, now)] };
      if (stored.aborting) return abort(fire(changed, 'wait', now), now);
      return moveTo(changed, [...(outcome.insert ?? []), ...rest.slice(outcome.skip)], now);
    }
    case 'hold': {
      if (stored.lane === 'action')
        return fail(progress, step, 'Only cleaning, deploying and servicing can be held.', now);
      const held = fire(progress, 'hold', now);
      return { ...held, node: { ...held.node, reservation: null }, run: { ...held.run, owner: null, wake_at: null } };
    }
    case 'reboot': {
      if (!stored.reboot) return fail(progress, step, 'It asked for a reboot, which this work does not allow.', now);
      if (outcome.resume === 'again') return moveTo(progress, [...stored.reboot, step, ...rest], now);
      const ended = { run, node: withDone(node, run, step), notes: [finished(stored, step, now)] };
      return moveTo(ended, [...stored.reboot, ...rest], now);
    }
    case 'wait': {
      const alive = outcome.alive || stored.inbox.length > 0;
      return wait(progress, step, { ...outcome, alive }, moment);
    }
    case 'failed':
      return fail(progress, step, outcome.error, now, outcome.symptom);
  }
}

function withDone(node: Node, run: Run, step: PlannedStep): Node {
  const key = run.lane === 'provision' && !run.failure && resumeKey(step);
  return key && node.attempt ? { ...node, attempt: { ...node.attempt, done: [...node.attempt.done, key] } } : node;
}

function finished(run: Run, step: PlannedStep, now: number): Note {
  const ms = now - run.stepStartedAt;
  return { kind: 'step', message: `${titleOf(step)}: done in ${formatDuration(ms)}`, detail: { step: step.name, ms } };
}

function wait(
  progress: Running,
  step: PlannedStep,
  outcome: Extract<Outcome, { kind: 'wait' }>,
  moment: Moment,
): Progress {
  const { node, run } = progress;
  const { now } = moment;
  const { reason, advice = '', pollMs = Number.POSITIVE_INFINITY } = outcome;
  const timeoutMs = moment.timeoutMs(STATES[node.provision_state].activity);
  const deadline = run.waiting && !outcome.alive ? run.waiting.deadline : now + timeoutMs;
  if (now >= deadline)
    return fail(
      progress,
      step,
      `Timed out after ${formatDuration(timeoutMs)} waiting for ${reason}. ${advice}`.trim(),
      now,
      'timed-out',
    );
  // A call-back came in while the step ran. Sleeping now would lose the wake-up.
  if (run.inbox.length > 0) return progress;

  // Each poll moves the node out of its waiting state and back. The journal hears only of what is new.
  // An action keeps its node locked meanwhile, since a second one could not start anyway.
  const waits = accepts(node.provision_state, 'wait');
  return {
    node: run.lane === 'action' ? node : { ...(waits ? transition(node, 'wait', now) : node), reservation: null },
    run: { ...run, owner: null, waiting: { reason, deadline }, wake_at: Math.min(deadline, now + pollMs) },
    notes:
      run.waiting?.reason === reason
        ? []
        : [{ kind: 'step', message: `Waiting for ${reason}`, detail: { step: step.name } }],
  };
}

/** The first failure is the one to report. One during the cleanup is only journalled, and the cleanup goes on. */
function fail({ node, run }: Running, step: PlannedStep, error: string, now: number, symptom?: Symptom): Progress {
  const message = printable(maskUrls(`${titleOf(step)} failed: ${error}`));
  const severity = run.failure ? 'warning' : 'error';
  const detail = { step: step.name, ms: now - run.stepStartedAt, ...(symptom && { symptom }) };
  const notes: Note[] = [{ kind: 'step', severity, message, detail }];
  const failed = { step: identityOf(step), left: run.steps.length };
  const attempt = run.lane === 'provision' && !run.failure && node.attempt ? { ...node.attempt, failed } : node.attempt;
  const inquest = (node.agent?.contact && run.inquest) || [];
  const steps = run.failure ? run.steps.slice(1) : [...inquest, ...(run.cleanup ?? [])];
  return moveTo({ node: { ...node, attempt }, run: { ...run, failure: run.failure ?? message }, notes }, steps, now);
}

function moveTo(progress: Running, steps: readonly PlannedStep[], now: number): Progress {
  const [next, ...rest] = steps;
  if (!next) return end(progress, now);
  const { enter, ...step } = next;
  const { node, run, notes } = enter ? fire(progress, enter, now) : progress;
  const key = run.skip?.length && !run.failure && resumeKey(step);
  if (key && key === run.skip?.[0]) {
    const note: Note = {
      kind: 'step',
      message: `${titleOf(step)}: done in the last attempt`,
      detail: { step: step.name },
    };
    return moveTo(
      { node: withDone(node, run, step), run: { ...run, skip: run.skip.slice(1) }, notes: [...notes, note] },
      rest,
      now,
    );
  }
  return {
    node: run.lane === 'provision' && !run.failure ? showStep(node, step) : node,
    run: { ...run, steps: [step, ...rest], stepStartedAt: now, waiting: null, ...(key && { skip: [] }) },
    notes,
  };
}

function showStep(node: Node, { view = {} }: PlannedStep): Node {
  const { activity } = STATES[node.provision_state];
  const during = (wanted: Activity): JsonObject => (activity === wanted ? view : {});
  return { ...node, deploy_step: during('deploy'), clean_step: during('clean'), service_step: during('service') };
}

/** However work ends, the machine must not boot an agent again, nor may the last one be believed unless it is kept. */
const SETTLED = {
  deploy_step: {},
  clean_step: {},
  service_step: {},
  reservation: null,
  netboot: null,
  agent: null,
  installer: null,
} satisfies Partial<Node>;

/** Ends the work of a node that is waiting or held. */
export function abort({ node, notes }: Progress, now: number): Progress {
  const view = [node.deploy_step, node.clean_step, node.service_step].find((each) => each.step);
  const last_error = `Aborted by request${view ? ` at the step ${view.interface}.${view.step}` : ''}.`;
  const note: Note = { kind: 'step', severity: 'error', message: last_error, detail: { aborted: true } };
  const attempt = node.attempt && { ...node.attempt, cutShort: Boolean(node.netboot || node.agent || view) };
  return fire<Progress>(
    { node: { ...node, ...SETTLED, last_error, attempt }, run: null, notes: [...notes, note] },
    'abort',
    now,
  );
}

function end({ node, run, notes }: Running, now: number): Progress {
  const last_error = run.failure ?? node.last_error;
  if (!run.finish)
    return { node: { ...node, reservation: null, last_error, target_power_state: null }, run: null, notes };
  const attempt = run.failure ? node.attempt : null;
  const ended = fire<Progress>(
    { node: { ...node, ...SETTLED, last_error, attempt }, run: null, notes },
    run.failure ? 'fail' : run.finish,
    now,
  );
  const agent = run.failure ? null : sessionToKeep(node.agent, ended.node.provision_state);
  return agent ? { ...ended, node: { ...ended.node, agent } } : ended;
}
