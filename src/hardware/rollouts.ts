/** Starting each machine's pipeline when its turn comes. A rollout is a row, so any conductor carries it on. */
import type { Cluster } from '../conductor/cluster.ts';
import type { Conductor } from '../conductor/conductor.ts';
import { plan } from '../conductor/step.ts';
import { bootAgent } from '../drivers/deploy/with-agent.ts';
import type { Kit } from '../drivers/interfaces.ts';
import type { Actor } from '../model/caller.ts';
import { newEntity } from '../model/entity.ts';
import { runsOnAgent } from '../model/hardware/content.ts';
import type { Pace, Rollout, Target } from '../model/hardware/rollout.ts';
import { having, judged, startable, steered } from '../model/hardware/rollout.ts';
import type { PipelineName } from '../model/hardware/stages.ts';
import { BUILT_IN_TASKS, configures, PIPELINES } from '../model/hardware/stages.ts';
import { tasksOf } from '../model/hardware/tasks.ts';
import type { Node } from '../model/node.ts';
import { conflict } from '../model/problem.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { rollouts } from '../store/hardware.ts';
import { nodes, revise, runs } from '../store/tables.ts';
import { declaredFor } from './declared.ts';
import { unavailability } from './fleet.ts';
import { startPipeline } from './steps.ts';

interface Conducting extends Kit {
  readonly cluster: Cluster;
  readonly conductor: Conductor;
}

const ROLLOUTS_KEPT = 100;

/** Whether it only asks the BMC, so that the node can keep its provision state. */
async function onlyLooks(tx: Tx, kit: Kit, node: Node, pipeline: PipelineName): Promise<boolean> {
  if (configures(pipeline)) return false;
  const declared = await declaredFor(tx, kit, node);
  const isQuiet = (name: string): boolean => {
    const task = declared.library.find('task', name);
    return (
      BUILT_IN_TASKS.includes(name) || (task !== undefined && !runsOnAgent(task) && task.prerequisites.length === 0)
    );
  };
  return (
    !declared.params.get('ipmi/in-band') &&
    PIPELINES[pipeline].every((stage) => tasksOf(stage, declared).every(isQuiet))
  );
}

/** To Ironic's clients, work that changes a machine is cleaning or, if it is deployed, servicing. */
async function launch(
  tx: Tx,
  kit: Conducting,
  rollout: Rollout,
  target: Target,
  node: Node,
): Promise<string | undefined> {
  const { pipeline, actor } = rollout;
  const { conductor } = kit;
  const args = { pipeline, permit: target.permit, agreed: { rollout: rollout.uuid, digest: target.agreed } };
  const steps = [plan(startPipeline, args, { title: `Pipeline ${pipeline}` })];
  const [state, change] = [node.provision_state, { last_error: null }];
  if (state === 'enroll' || (await onlyLooks(tx, kit, node, pipeline))) {
    await conductor.order(tx, node, { change, workflow: { steps, finish: null } }, actor);
  } else {
    const work = { steps, reboot: bootAgent({ kit, node }), cleanup: kit.interfacesOf(node).network.afterFailure };
    if (state === 'available') await conductor.order(tx, node, { event: 'manage' }, actor);
    const workflow = { ...work, finish: state === 'manageable' ? 'manage' : 'done' } as const;
    const event = state === 'active' ? 'service' : 'clean';
    await conductor.order(tx, await nodes.require(tx, node.uuid), { event, heading: state, change, workflow }, actor);
  }
  return (await runs.find(tx, { node_uuid: node.uuid }))?.uuid;
}

async function start(tx: Tx, kit: Conducting, rollout: Rollout, target: Target): Promise<Target> {
  const node = await nodes.get(tx, target.node);
  if (node?.reservation) return target;
  const moved = node?.provision_state === target.state ? undefined : `It is now in state "${node?.provision_state}".`;
  const error = node ? (unavailability(node) ?? moved) : 'It has been deleted.';
  if (!node || error) return { ...target, status: 'failed', error: `Nothing was changed. ${error}` };
  return { ...target, status: 'running', run: await launch(tx, kit, rollout, target, node) };
}

async function ended(db: Reader, kit: Kit, rollout: Rollout, target: Target): Promise<Target | undefined> {
  if (target.run && (await runs.count(db, { uuid: target.run })) > 0) return undefined;
  const [node] = await nodes.list(db, { uuid: target.node });
  const finished = node && (await declaredFor(db, kit, node)).record.finished === rollout.uuid;
  const error = node ? (node.last_error ?? 'Other work took the node over.') : 'It has been deleted.';
  return finished
    ? { ...target, status: 'done', run: undefined }
    : { ...target, status: 'failed', run: undefined, error };
}

const replacing = (rollout: Rollout, changed: readonly Target[]): Rollout => {
  const byNode = new Map(changed.map((target) => [target.node, target]));
  return judged({ ...rollout, targets: rollout.targets.map((target) => byNode.get(target.node) ?? target) });
};

/** What there is to do, found without a lock or a write. */
async function survey(
  db: Reader,
  kit: Conducting,
  rollout: Rollout,
): Promise<{ next: Rollout; ready: Target[] } | undefined> {
  const over: Target[] = [];
  for (const target of having(rollout, 'running')) over.push(...[(await ended(db, kit, rollout, target)) ?? []].flat());
  const next = replacing(rollout, over);
  const ready = await startable(next, async ({ node: uuid }) => {
    const [node] = await nodes.list(db, { uuid });
    return !node || (!node.reservation && kit.cluster.ownerOf(node) !== undefined);
  });
  return over.length + ready.length > 0 ? { next, ready } : undefined;
}

export async function advanceRollouts(kit: Conducting): Promise<void> {
  const { store } = kit;
  for (const seen of await rollouts.list(store.read, { live: true })) {
    if (!(await survey(store.read, kit, seen))) continue;
    await store.write(async (tx) => {
      const rollout = await rollouts.get(tx, seen.uuid);
      const found = rollout && (await survey(tx, kit, rollout));
      if (!rollout || !found) return;
      const started: Target[] = [];
      for (const target of found.ready) started.push(await start(tx, kit, rollout, target));
      await revise(tx, rollouts, rollout, replacing(found.next, started));
    });
  }
}

export async function createRollout(
  tx: Tx,
  fields: { pipeline: PipelineName; pace: Pace; actor: Actor | null; targets: readonly Target[] },
): Promise<Rollout> {
  const earlier = await rollouts.list(tx, {}, { descending: true });
  const wanted = new Set(fields.targets.map(({ node }) => node));
  for (const other of earlier.filter(({ live, state }) => live || state === 'paused')) {
    const isOpen = ({ status }: Target): boolean =>
      status === 'running' || (status === 'waiting' && other.state !== 'cancelled');
    const shared = other.targets.find((target) => wanted.has(target.node) && isOpen(target));
    if (shared)
      throw conflict(
        `Node ${shared.name} is part of the rollout ${other.uuid}, which is ${other.state}. Let that end, or cancel it.`,
      );
  }
  for (const { uuid, live, state } of earlier.slice(ROLLOUTS_KEPT))
    if (!live && state !== 'paused') await rollouts.delete(tx, { uuid });
  const rollout = judged({ ...newEntity(), ...fields, state: 'running', reason: null, forgiven: 0, live: true });
  await rollouts.insert(tx, rollout);
  return rollout;
}

/** Machines that have started always go on to their end. */
export function steerRollout(tx: Tx, rollout: Rollout, state: 'running' | 'paused' | 'cancelled'): Promise<Rollout> {
  if (rollout.state === 'finished' || rollout.state === 'cancelled')
    throw conflict(`The rollout ${rollout.uuid} is ${rollout.state}. Apply again for what is left.`);
  return revise(tx, rollouts, rollout, steered(rollout, state));
}
