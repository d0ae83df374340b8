/** Ends the pause of a restored database, once an operator has seen what would go on. */

import type { Actor } from '../model/caller.ts';
import { steered } from '../model/hardware/rollout.ts';
import type { Note } from '../model/journal.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { conflict, invalid } from '../model/problem.ts';
import type { Outlook, PendingRun, Resolve } from '../model/resumption.ts';
import { ABANDONED, abandoned, pendingRun } from '../model/resumption.ts';
import { sha256 } from '../platform/hash.ts';
import { findNode } from '../provisioning/nodes.ts';
import type { Reader, Store, Tx, Unit } from '../store/engine.ts';
import { rollouts } from '../store/hardware.ts';
import { record } from '../store/journal.ts';
import { clearMeta, readMeta, takeTurn } from '../store/meta.ts';
import { allocations, nodes, revise, runs } from '../store/tables.ts';

const PAGE = 200;
const PENDING = { state: 'allocating' } as const;

async function pendingRuns(db: Reader): Promise<PendingRun[]> {
  const pending: PendingRun[] = [];
  for await (const page of runs.scan(db, {}, PAGE)) {
    const theirs = await nodes.list(db, { uuid: { oneOf: page.map((run) => run.node_uuid) } });
    const byUuid = new Map(theirs.map((node) => [node.uuid, node]));
    for (const run of page) {
      const node = byUuid.get(run.node_uuid);
      if (node) pending.push(pendingRun(run, node));
    }
  }
  return pending;
}

export async function outlookOf(db: Reader): Promise<Outlook> {
  const paused = (await readMeta(db, 'paused')) ?? null;
  const count = async (where: Partial<Pick<Node, 'power_state' | 'provision_state'>>): Promise<number> =>
    paused ? nodes.count(db, { ...where, maintenance: false }) : 0;
  const pending = paused ? await pendingRuns(db) : [];
  const wanted = paused ? await allocations.list(db, PENDING) : [];
  return {
    paused,
    runs: pending,
    allocations: wanted.map(({ uuid, name, resource_class }) => ({ uuid, name, resource_class })),
    power_states: { on: await count({ power_state: 'power on' }), off: await count({ power_state: 'power off' }) },
    available_nodes: await count({ provision_state: 'available' }),
    digest: sha256([paused, ...[...pending, ...wanted].map(({ uuid }) => uuid)].join()),
  };
}

/** The UUIDs of the nodes whose runs are to be given up. Refuses a resolve that no longer fits the database. */
async function chosenNodes(db: Reader, { digest, abandon, abandon_all }: Resolve): Promise<Set<string>> {
  const outlook = await outlookOf(db);
  if (!outlook.paused) throw conflict('The database is not paused.');
  if (outlook.digest !== digest) throw conflict('Other work is pending than was shown. Run `rackwake resume` again.');
  const busy = new Set(outlook.runs.map((run) => run.node_uuid));
  const named = new Set<string>();
  for (const ident of abandon) {
    const node = await findNode(db, ident);
    if (!busy.has(node.uuid)) throw invalid(`Node ${labelOf(node)} has no run to abandon.`);
    named.add(node.uuid);
  }
  return abandon_all ? busy : named;
}

async function abandonRuns(tx: Tx, uuid: string, actor: Actor | null): Promise<void> {
  const before = await nodes.require(tx, uuid);
  await runs.delete(tx, { node_uuid: uuid });
  const after = await revise(tx, nodes, before, abandoned(before, Date.now()));
  const [from, to] = [before.provision_state, after.provision_state];
  const moved: Note = { kind: 'state', message: `${from} → ${to}`, detail: { from, to, ...actor } };
  const note: Note = { kind: 'maintenance', severity: 'error', message: ABANDONED, detail: { ...actor } };
  await record(tx, uuid, note, ...(from === to ? [] : [moved]));
}

/** No machine could call back during the pause, so that time must not count against it. */
async function restartWaits(tx: Tx): Promise<void> {
  for (const { uuid, node_uuid } of await runs.list(tx, {
    anyOf: [{ wake_at: { not: null } }, { owner: { not: null } }],
  })) {
    await nodes.get(tx, node_uuid);
    const run = await runs.get(tx, uuid);
    if (run?.waiting) await runs.update(tx, run, { ...run, waiting: null, wake_at: run.owner ? null : Date.now() });
  }
}

/** What was agreed to before the backup was made may not be wanted now. */
async function pauseRollouts(tx: Tx): Promise<void> {
  for (const rollout of await rollouts.list(tx, { live: true, state: 'running' }))
    await revise(tx, rollouts, rollout, { ...steered(rollout, 'paused'), reason: 'The database was restored.' });
}

/** In short writes, since it may be every node. Power sync then takes each machine as it finds it. */
async function forgetPower(store: Store): Promise<void> {
  for await (const page of nodes.scan(store.read, { power_state: { not: null } }, PAGE)) {
    await store.write(async (tx) => {
      for (const { uuid } of page) {
        const node = await nodes.get(tx, uuid);
        if (node) await revise(tx, nodes, node, { power_state: null });
      }
    });
  }
}

/** `write` carries out the unit that ends the pause, which is the last. Until then a crash leaves the database paused. */
export async function resume(
  store: Store,
  resolve: Resolve,
  actor: Actor | null = null,
  write: <T>(unit: Unit<T>) => Promise<T> = (unit) => store.write(unit),
): Promise<{ abandoned: string[] }> {
  if (resolve.forget_power) {
    await chosenNodes(store.read, resolve);
    await forgetPower(store);
  }
  return write(async (tx) => {
    await takeTurn(tx, 'paused');
    const chosen = await chosenNodes(tx, resolve);
    for (const uuid of chosen) await abandonRuns(tx, uuid, actor);
    for (const allocation of resolve.abandon_all ? await allocations.list(tx, PENDING) : [])
      await revise(tx, allocations, allocation, { state: 'error', last_error: 'Abandoned after a restore.' });
    await restartWaits(tx);
    await pauseRollouts(tx);
    await clearMeta(tx, 'paused');
    return { abandoned: [...chosen] };
  });
}
