/** Nodes inside other nodes, such as a DPU in a server. */
import type { RelativesArgs } from '../drivers/tasks.ts';
import { ON_RELATIVES } from '../drivers/tasks.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { conflict, invalid } from '../model/problem.ts';
import { isBusy } from '../model/states.ts';
import type { Outcome } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import type { Reader } from '../store/engine.ts';
import { nodes, runs } from '../store/tables.ts';
import { act } from './actions.ts';
import type { ServerStep } from './services.ts';

const POLL_MS = 200;

export const childrenOf = (db: Reader, { uuid }: Node): Promise<Node[]> => nodes.list(db, { parent_node: uuid });

export async function assertMayBeChildOf(db: Reader, child: string, parent: string): Promise<void> {
  for (let above: string | null = parent; above; above = (await nodes.require(db, above)).parent_node) {
    if (above === child) throw invalid('A node cannot be its own parent, or the parent of one of its ancestors.');
  }
}

/** A child may be in the middle of an erase or a firmware update of its own. */
export function assertAtRest(child: Node): void {
  if (!isBusy(child.provision_state)) return;
  throw conflict(
    `The child node ${labelOf(child)} is in state "${child.provision_state}". Try again when that work has ended.`,
  );
}

/** Each of the other nodes gets a run of its own, and so its own lock and journal. This step waits for them all. */
export const onRelatives: ServerStep<RelativesArgs, true> = {
  name: ON_RELATIVES,
  onCrash: 'repeat',
  async run({ node, args, memory, write }, kit): Promise<Outcome<true>> {
    const waiting = { kind: 'wait', reason: 'the related nodes', pollMs: POLL_MS, alive: true, memory: true } as const;
    if (!memory) {
      // An order for one with no conductor is refused as an outage, which would keep this node locked with no time-out.
      const relatives = await nodes.list(kit.store.read, { uuid: { oneOf: args.nodes } });
      const unserved = relatives.find((relative) => !kit.cluster.ownerOf(relative));
      if (unserved) return { kind: 'wait', reason: `a conductor for ${labelOf(unserved)}`, pollMs: POLL_MS };
      write(async (tx) => {
        for (const uuid of args.nodes) {
          const relative = await nodes.require(tx, uuid);
          // They were chosen when the work was ordered, which a hold can leave days behind.
          if (relative.parent_node !== node.uuid && node.parent_node !== uuid)
            throw conflict(`Node ${labelOf(relative)} is no longer a child or the parent of this node.`);
          if (node.parent_node !== uuid) assertAtRest(relative);
          await act({ tx, kit, node: relative, actor: null }, args.steps);
        }
        return undefined;
      });
      return waiting;
    }
    const theirs = { oneOf: args.nodes };
    if ((await runs.count(kit.store.read, { node_uuid: theirs, lane: 'action' })) > 0) return waiting;
    const left = await nodes.list(kit.store.read, { uuid: theirs });
    const gone = args.nodes.find((uuid) => !left.some((relative) => relative.uuid === uuid));
    if (gone) return { kind: 'failed', error: `The related node ${gone} was deleted meanwhile.` };
    const failures = left.filter(({ last_error }) => last_error !== null);
    if (failures.length === 0) return DONE;
    return { kind: 'failed', error: failures.map((node) => `On ${labelOf(node)}: ${node.last_error}`).join(' ') };
  },
};
