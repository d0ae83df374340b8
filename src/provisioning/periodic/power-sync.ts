/** Keeps nodes' power states true. It reserves nothing, so it never makes a request fail. */

import { powerSteps } from '../../drivers/power/steps.ts';
import { tellNova } from '../../drivers/power/tell-nova.ts';
import type { Symptom } from '../../model/explanation.ts';
import type { Note } from '../../model/journal.ts';
import { printable } from '../../model/json.ts';
import { powerChange } from '../../model/lifecycle.ts';
import type { Node, PowerState } from '../../model/node.ts';
import { OUT_OF_MAINTENANCE } from '../../model/node-rules.ts';
import { isOutage, messageOf, symptomOf } from '../../model/problem.ts';
import { hasRun, STATE_NAMES } from '../../model/states.ts';
import { record } from '../../store/journal.ts';
import { nodes, revise } from '../../store/tables.ts';
import { act } from '../actions.ts';
import type { Services } from '../services.ts';
import type { PeriodicJob } from './rounds.ts';
import { ifUnchanged, Streaks, visitNodes } from './rounds.ts';

/** A node in `enroll` has a BMC that nobody has vouched for, and one with a run has its power in that run's hands. */
const SYNCED = {
  oneOf: STATE_NAMES.filter((state) => !hasRun(state) && state !== 'enroll' && state !== 'adopt failed'),
};

type Reading =
  | { readonly state: PowerState | null; readonly learnt: Partial<Node> }
  | { readonly error: string; readonly symptom: Symptom | undefined };

async function read(kit: Services, node: Node, signal: AbortSignal): Promise<Reading> {
  const call = { kit, node, signal };
  try {
    const { power, management } = kit.interfacesOf(node);
    const state = await power.get(call);
    // The rest is a bonus, and failing to get it says nothing about the power.
    const keep = <T>(value: Promise<T> | undefined, known: T): Promise<T> =>
      value?.catch(() => known) ?? Promise.resolve(known);
    const learnt = {
      health: await keep(management.health?.(call), node.health),
      boot_mode: await keep(management.bootMode?.get(call), node.boot_mode),
      secure_boot: await keep(management.secureBoot?.get(call), node.secure_boot),
    };
    return {
      state,
      learnt: Object.fromEntries(Object.entries(learnt).filter(([key, value]) => node[key as keyof Node] !== value)),
    };
  } catch (error) {
    signal.throwIfAborted();
    // The fault is ours, such as a key that this process lacks, and must not put every node in maintenance.
    if (isOutage(error)) throw error;
    return { error: messageOf(error), symptom: symptomOf(error) };
  }
}

const update = (kit: Services, node: Node, change: Partial<Node>, note?: Omit<Note, 'kind'>): Promise<void> =>
  ifUnchanged(kit, node, async ({ tx }) => {
    if (Object.keys(change).length > 0) await revise(tx, nodes, node, change);
    if (change.power_state && change.power_state !== node.power_state) tellNova(tx, { kit, node }, change.power_state);
    if (note) await record(tx, node.uuid, { kind: 'monitoring', ...note });
  });

function fault(
  kit: Services,
  node: Node,
  power_state: PowerState | null,
  cause: string,
  symptom?: Symptom,
): Promise<void> {
  const message = printable(`Power sync put the node in maintenance: ${cause}`);
  const change = {
    power_state,
    maintenance: true,
    fault: 'power failure',
    maintenance_reason: message,
    last_error: message,
  } as const;
  return update(kit, node, change, { severity: 'error', message, detail: { ...(symptom && { symptom }) } });
}

async function sync(kit: Services, node: Node, streaks: Streaks, signal: AbortSignal): Promise<void> {
  const { force_power_state_during_sync: force, power_state_sync_max_retries: retries } = kit.settings.conductor;
  const reading = await read(kit, node, signal);
  if ('error' in reading) {
    const streak = streaks.extend(node);
    if (streak > retries) return fault(kit, node, null, reading.error, reading.symptom);
    return streak === 1
      ? update(kit, node, {}, { severity: 'warning', message: `Could not read the power state: ${reading.error}` })
      : undefined;
  }
  const { state, learnt } = reading;
  const recorded = node.power_state;
  if (state === null || state === recorded)
    return Object.keys(learnt).length > 0 ? update(kit, node, learnt) : undefined;
  const found = `Found the machine in "${state}"`;
  // A machine that was on only to run its agent would come back with whatever is on its disk.
  if (!force || recorded === null || node.agent?.standby || (recorded === 'power off' && node.disable_power_off)) {
    return update(kit, node, { ...learnt, ...powerChange(state) }, { message: found });
  }
  if (streaks.extend(node) > retries) return fault(kit, node, state, `the machine does not stay in "${recorded}".`);
  return ifUnchanged(kit, node, async (job) => {
    await record(job.tx, node.uuid, {
      kind: 'monitoring',
      severity: 'warning',
      message: `${found}; putting it back in "${recorded}"`,
    });
    await act(job, powerSteps(node, recorded), { target_power_state: recorded, last_error: node.last_error });
  });
}

export function powerSync(kit: Services): PeriodicJob {
  const { sync_power_state_interval: seconds, sync_power_state_workers: width } = kit.settings.conductor;
  const streaks = new Streaks();
  return {
    name: 'power sync',
    seconds,
    round(signal): Promise<void> {
      streaks.nextRound();
      const where = { provision_state: SYNCED, maintenance: false, reservation: null };
      return visitNodes(kit, { where, width, signal }, (node) => sync(kit, node, streaks, signal));
    },
  };
}

/** Takes a node out of the maintenance that a power fault put it in, once its BMC answers again. */
export function powerRecovery(kit: Services): PeriodicJob {
  const { power_failure_recovery_interval: seconds, sync_power_state_workers: width } = kit.settings.conductor;
  const where = { provision_state: SYNCED, fault: 'power failure', reservation: null };
  return {
    name: 'power fault recovery',
    seconds,
    round: (signal) =>
      visitNodes(kit, { where, width, signal }, async (node) => {
        const reading = await read(kit, node, signal);
        if ('error' in reading) return;
        const change = { ...OUT_OF_MAINTENANCE, last_error: null, power_state: reading.state };
        await update(kit, node, change, { message: 'The BMC answers again, so the node is out of maintenance' });
      }),
  };
}
