/** From a node and its journal to the first thing that should have happened and did not. It asks no hardware. */
import type { Allocation } from '../../model/allocation.ts';
import { bootTrailOf } from '../../model/boot-trail.ts';
import type { Explanation, Symptom } from '../../model/explanation.ts';
import { SYMPTOMS } from '../../model/explanation.ts';
import type { JournalEntry } from '../../model/journal.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';
import type { Run } from '../../model/run.ts';
import { hasRun, STATES } from '../../model/states.ts';
import { formatDuration, timestamp } from '../../model/time.ts';
import { canRetry } from '../../provisioning/retry.ts';
import type { Diagnosis } from './boot-findings.ts';
import { diagnoseBoot } from './boot-findings.ts';

interface Case {
  readonly node: Node;
  readonly run: Run | undefined;
  readonly ports: readonly Port[];
  readonly journal: readonly JournalEntry[];
  readonly now: number;
  /** How long a boot may be silent before it counts as stuck. */
  readonly patienceMs: number;
}

const MEANINGS: Readonly<Record<Symptom, readonly [summary: string, next: string]>> = {
  'bmc-login': ['The BMC turned down the user name or password.', 'Set the right ones in driver_info.'],
  'bmc-silent': ['The BMC does not answer.', 'Check its address, its cable and its power.'],
  'bad-checksum': ['The image does not match its checksum.', 'Give the checksum that belongs to this image.'],
  'no-disk': ['The machine has no disk that the image may go on.', 'Set root_device to one of the disks that it has.'],
  'installer-error': ['The installer gave up.', 'Mend the kickstart, or what it fetches.'],
  'timed-out': [
    'The machine did not finish in time.',
    'Look at its console, or raise the time-out if it is only slow.',
  ],
};

const symptomIn = (entry: JournalEntry | undefined): Symptom | undefined =>
  SYMPTOMS.find((symptom) => symptom === entry?.detail.symptom);

/** The entries of the latest provisioning work, which began where the node last left a state of rest. */
function latestWork(journal: readonly JournalEntry[]): readonly JournalEntry[] {
  const leavesRest = ({ kind, detail: { from } }: JournalEntry): boolean =>
    kind === 'state' && typeof from === 'string' && from in STATES && !hasRun(from as keyof typeof STATES);
  return journal.slice(Math.max(0, journal.findLastIndex(leavesRest)));
}

/** What a machine that is being waited for has failed to do, going by these entries. */
function diagnoseSilence({ node, ports }: Case, entries: readonly JournalEntry[]): Diagnosis | undefined {
  const label = labelOf(node);
  const trail = bootTrailOf(entries);
  const macs = ports.filter((port) => port.pxe_enabled).map(({ address }) => address);
  const boot =
    trail &&
    diagnoseBoot(trail, { label, macs, awaited: trail.start.detail.boots === 'installer' ? 'installer' : 'agent' });
  if (boot) return boot;
  const last = entries.findLast(({ detail }) => detail.stage === 'heartbeat' || detail.silent === true);
  if (last?.detail.silent !== true) return undefined;
  return {
    cause: 'agent-silent',
    summary: 'The agent was running, and has gone silent.',
    evidence: [...entries.filter(({ detail }) => detail.stage === 'heartbeat').slice(-1), last],
    next: `The machine may have crashed, run out of memory or lost its link. Look with \`rackwake node console ${label}\` and \`rackwake node events ${label}\`.`,
  };
}

function diagnoseFailure(given: Case, work: readonly JournalEntry[], lastError: string): Diagnosis {
  const failure = work.findLast(({ severity, message }) => severity === 'error' && message === lastError);
  const symptom = symptomIn(failure);
  const evidence = failure ? [failure] : [];
  // An operator who aborts has usually lost patience with a silence.
  if (failure && (symptom === 'timed-out' || failure.detail.aborted === true)) {
    const silence = diagnoseSilence(given, work.slice(0, work.indexOf(failure)));
    if (silence) return { ...silence, evidence: [...silence.evidence, failure] };
  }
  if (!symptom) return { cause: 'step-failed', summary: lastError, evidence, next: 'Mend what that names.' };
  const [summary, next] = MEANINGS[symptom];
  return { cause: symptom, summary, evidence, next };
}

const calm = (verdict: 'fine' | 'working', summary: string): Explanation => ({
  verdict,
  cause: null,
  summary,
  evidence: [],
  next: null,
  can_retry: false,
});

function told(verdict: 'stuck' | 'failed', { cause, summary, evidence, next }: Diagnosis, node: Node): Explanation {
  const can_retry = canRetry(node);
  return {
    verdict,
    cause,
    summary,
    evidence: evidence.map(({ at, message }) => ({ at: timestamp(at), text: message })),
    next: can_retry ? `${next} Then run \`rackwake node retry ${labelOf(node)}\`.` : next,
    can_retry,
  };
}

function explainWork(given: Case, run: Run): Explanation {
  const { node, journal, now, patienceMs } = given;
  const [step] = run.steps;
  const title = step?.title ?? step?.name;
  if (STATES[node.provision_state].phase === 'held') {
    const next = `Run \`baremetal node unhold ${labelOf(node)}\` to go on.`;
    return told(
      'stuck',
      { cause: 'held', summary: 'It has come to a hold step, and waits for an operator.', evidence: [], next },
      node,
    );
  }
  const work = latestWork(journal);
  const silence = run.waiting ? diagnoseSilence(given, work) : undefined;
  const lastSign = Math.max(
    0,
    ...(silence?.evidence ?? []).filter(({ detail }) => !('suspicion' in detail)).map(({ at }) => at),
  );
  if (silence && (node.agent?.silent || now - lastSign >= patienceMs)) {
    const next = `${silence.next} To stop waiting, run \`baremetal node abort ${labelOf(node)}\`.`;
    return told('stuck', { ...silence, next }, node);
  }
  const doing = run.waiting ? `Waiting for ${run.waiting.reason}` : `At the step "${title}"`;
  return calm('working', `${doing}, for ${formatDuration(now - run.stepStartedAt)} so far.`);
}

export function explainNode(given: Case): Explanation {
  const { node, run, journal } = given;
  const { provision_state: state, last_error } = node;
  if (run) return explainWork(given, run);
  if (node.paused_at) {
    const summary = `Ironic controls it, and it has been paused here since ${node.paused_at}.`;
    const next = `Run \`rackwake migrate resume ${labelOf(node)}\` to take it over.`;
    return { ...calm('fine', summary), verdict: 'stuck', cause: 'paused', next };
  }
  if (last_error) return told('failed', diagnoseFailure(given, latestWork(journal), last_error), node);
  if (node.unreachable_since) {
    const summary = `Its operating system has not answered since ${node.unreachable_since}.`;
    return told(
      'stuck',
      { cause: 'os-silent', summary, evidence: [], next: `Look with \`rackwake node console ${labelOf(node)}\`.` },
      node,
    );
  }
  if (node.maintenance) {
    const summary = `It is in maintenance${node.maintenance_reason ? `: ${node.maintenance_reason}` : '.'}`;
    const evidence = journal.filter(({ kind }) => kind === 'maintenance').slice(-1);
    const next = `Run \`baremetal node maintenance unset ${labelOf(node)}\` when it may be used again.`;
    return told('stuck', { cause: 'maintenance', summary, evidence, next }, node);
  }
  if (STATES[state].phase !== 'failed' && state !== 'error')
    return calm('fine', `It is in the state "${state}", and nothing has gone wrong.`);
  // A later power change has cleared `last_error`, and the journal may still have it.
  const work = latestWork(journal);
  const failure = work.find(({ kind, severity }) => kind === 'step' && severity === 'error');
  return told('failed', diagnoseFailure(given, work, failure?.message ?? `It is in the state "${state}".`), node);
}

export function explainAllocation({ state, last_error, node_uuid, created_at, updated_at }: Allocation): Explanation {
  if (state === 'active') return calm('fine', `It holds the node ${node_uuid}.`);
  if (state === 'allocating') return calm('working', 'Every node that suits it is locked just now.');
  return {
    verdict: 'failed',
    cause: 'nothing-to-allocate',
    summary: 'No node was free that meets its conditions.',
    evidence: [{ at: updated_at ?? created_at, text: last_error ?? '' }],
    next: 'Make such a node available or ask for less, then delete the allocation and create it again.',
    can_retry: false,
  };
}
