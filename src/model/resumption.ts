/** What would go on if a paused database were resumed, and what giving up a run does to its node. */
import { transition } from './lifecycle.ts';
import type { Node } from './node.ts';
import type { Run } from './run.ts';
import type { State } from './states.ts';
import { accepts, hasRun } from './states.ts';
import type { PlannedStep } from './step.ts';

/** `destructive` may lose data or change firmware. `disruptive` may stop or restart what the machine is running. */
export type Risk = 'destructive' | 'disruptive' | null;

export interface PendingStep {
  readonly name: string;
  readonly title: string;
  readonly risk: Risk;
}

export interface PendingRun {
  readonly uuid: string;
  readonly node_uuid: string;
  readonly node_name: string | null;
  readonly provision_state: State;
  readonly steps: readonly PendingStep[];
  /** What runs instead once a step has failed or timed out. */
  readonly cleanup: readonly PendingStep[];
}

export interface Outlook {
  /** Since when and why. `null` if the database is not paused, and then nothing is listed. */
  readonly paused: string | null;
  readonly runs: readonly PendingRun[];
  readonly allocations: readonly { uuid: string; name: string | null; resource_class: string | null }[];
  /** How many nodes out of maintenance have each power state on record. */
  readonly power_states: { readonly on: number; readonly off: number };
  readonly available_nodes: number;
  /** Changes when other work is pending than was shown. */
  readonly digest: string;
}

export interface Resolve {
  /** Of the outlook that the operator saw. */
  readonly digest: string;
  /** Nodes, by name or UUID. */
  readonly abandon: readonly string[];
  /** Every run, and every pending allocation too. */
  readonly abandon_all: boolean;
  readonly forget_power: boolean;
}

const HARMLESS =
  /^(agent\.(await|flush|logs)|ramdisk\.check|anaconda\.prepare|(node|image|inspection|console|queue)\.\w+|fake)$/;
const DISRUPTIVE = /^((power|boot|management|rescue)\.|agent\.(keep|reuse|stop)$)/;
const TASK_RISKS: Readonly<Record<string, Risk>> = {
  wait: null,
  hold: null,
  power_on: 'disruptive',
  power_off: 'disruptive',
  reboot: 'disruptive',
};

/** A step that is not known to be gentler counts as destructive. So does asking the agent, whose steps then follow. */
function riskOf({ name, view }: PlannedStep): Risk {
  if (view) return Object.hasOwn(TASK_RISKS, `${view.step}`) ? (TASK_RISKS[`${view.step}`] ?? null) : 'destructive';
  if (HARMLESS.test(name)) return null;
  return DISRUPTIVE.test(name) ? 'disruptive' : 'destructive';
}

const pendingStep = (step: PlannedStep): PendingStep => ({
  name: step.name,
  title: step.title ?? step.name,
  risk: riskOf(step),
});

export const pendingRun = (run: Run, node: Node): PendingRun => ({
  uuid: run.uuid,
  node_uuid: node.uuid,
  node_name: node.name,
  provision_state: node.provision_state,
  steps: run.steps.map(pendingStep),
  cleanup: run.failure ? [] : (run.cleanup ?? []).map(pendingStep),
});

export const ABANDONED =
  'Its work was abandoned after a restore. Find out what the machine is doing before you use it.';

/** Its power state goes too, or power sync would enforce that as soon as the maintenance ended. */
export function abandoned(node: Node, now: number): Node {
  const idle: Node = {
    ...node,
    reservation: null,
    netboot: null,
    agent: null,
    clean_step: {},
    deploy_step: {},
    service_step: {},
    power_state: null,
    target_power_state: null,
    last_error: ABANDONED,
    maintenance: true,
    maintenance_reason: ABANDONED,
    // The maintenance of a power fault ends by itself.
    fault: node.fault === 'power failure' ? null : node.fault,
  };
  const state = node.provision_state;
  return hasRun(state) ? transition(idle, accepts(state, 'fail') ? 'fail' : 'abort', now) : idle;
}
