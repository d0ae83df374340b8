/** Pauses and resumes single nodes, while the rest of the fleet is in use. */
import type { Actor } from '../../model/caller.ts';
import { familiesOf } from '../../model/migration.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import type { Finding, Outcome } from '../../model/plan.ts';
import { outcomeOf } from '../../model/plan.ts';
import { conflict } from '../../model/problem.ts';
import { hasRun } from '../../model/states.ts';
import { timestamp } from '../../model/time.ts';
import { mapBounded } from '../../platform/parallel.ts';
import { childrenOf } from '../../provisioning/family.ts';
import type { Reader, Store, Tx } from '../../store/engine.ts';
import { record } from '../../store/journal.ts';
import { nodes } from '../../store/tables.ts';
import { reasonIn, WRITES_AT_ONCE } from './migration.ts';

const PAGE = 500;

export async function listPaused(db: Reader): Promise<Pick<Node, 'uuid' | 'name' | 'paused_at'>[]> {
  const paused: Pick<Node, 'uuid' | 'name' | 'paused_at'>[] = [];
  for await (const page of nodes.scan(db, { paused_at: { not: null } }, PAGE))
    paused.push(...page.map(({ uuid, name, paused_at }) => ({ uuid, name, paused_at })));
  return paused;
}

async function setFamily(tx: Tx, uuids: readonly string[], paused: boolean, actor: Actor | null): Promise<void> {
  for (const uuid of uuids) {
    const node = await nodes.require(tx, uuid);
    const relatives = [node.parent_node ?? uuid, ...(await childrenOf(tx, node)).map((child) => child.uuid)];
    if (!relatives.every((relative) => uuids.includes(relative)))
      throw conflict('A parent and its children are paused and resumed together.');
    if (paused === (node.paused_at !== null)) continue;
    if (hasRun(node.provision_state) || node.reservation) throw conflict(`Work on ${labelOf(node)} is under way.`);
    // An agent that was left running would go on calling, and be believed.
    await nodes.update(tx, node, { ...node, agent: null, paused_at: paused ? timestamp(Date.now()) : null });
    const message = paused ? 'Paused: Rackwake leaves it alone' : 'Resumed: Rackwake controls it';
    await record(tx, uuid, { kind: 'monitoring', message, detail: { ...actor } });
  }
}

export async function setPaused(
  store: Store,
  { nodes: uuids, paused }: { readonly nodes: readonly string[]; readonly paused: boolean },
  actor: Actor | null,
): Promise<Outcome> {
  const found = await nodes.list(store.read, { uuid: { oneOf: uuids } });
  const known = new Set(found.map(({ uuid }) => uuid));
  const kind = paused ? 'not paused' : 'not resumed';
  const failures: Finding[] = uuids
    .filter((uuid) => !known.has(uuid))
    .map((subject) => ({ subject, kind, message: 'There is no such node here.' }));
  let applied = 0;
  const families = familiesOf(found, (node) => node);
  await mapBounded(families, WRITES_AT_ONCE, async (family) => {
    const members = family.map(({ uuid }) => uuid);
    try {
      await store.write((tx) => setFamily(tx, members, paused, actor));
      applied += family.length;
    } catch (error) {
      failures.push(...family.map((node) => ({ subject: labelOf(node), kind, message: reasonIn(error) })));
    }
  });
  return outcomeOf(applied, failures);
}
