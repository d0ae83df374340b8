import { setImmediate as breathe } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../../model/node.ts';
import { isOutage } from '../../model/problem.ts';
import { reportOnce } from '../../platform/log.ts';
import { inParallel } from '../../platform/parallel.ts';
import type { Where } from '../../store/table.ts';
import { nodes } from '../../store/tables.ts';
import type { Job, Services } from '../services.ts';

/** Something that the conductor does every so often. */
export interface PeriodicJob {
  readonly name: string;
  /** The pause between rounds. 0 turns the job off. */
  readonly seconds: number;
  /** Rounds run only in a conductor that holds its lease, and not while paused. `signal` aborts when that ends. */
  round(signal: AbortSignal): Promise<unknown>;
}

const PAGE = 100;
const BETWEEN_BREATHS = 20;
/** A BMC that works answers well within this. */
const SLOW_MS = 500;

/** Visits those of this conductor's nodes that meet a condition, holding no lock. One node's trouble does not end the round. */
export function visitNodes(
  kit: Services,
  { where, width, signal }: { readonly where: Where<Node>; readonly width: number; readonly signal: AbortSignal },
  visit: (node: Node) => Promise<void>,
): Promise<void> {
  async function* matching(): AsyncGenerator<Node> {
    for await (const page of nodes.scan(kit.store.read, where, PAGE)) {
      for (const [at, node] of page.entries()) {
        // Visits that wait for nothing would otherwise keep requests waiting for a whole page.
        if (at % BETWEEN_BREATHS === 0) await breathe();
        if (signal.aborted) return;
        if (kit.owns(node)) yield node;
      }
    }
  }
  const reportOutage = reportOnce(kit.log, 'Periodic checks cannot be made just now');
  return inParallel(matching(), { width, slowMs: SLOW_MS }, (node) =>
    visit(node).catch((err: unknown) => {
      if (signal.aborted) return;
      if (isOutage(err)) reportOutage(err);
      else kit.log.error({ err, node: node.uuid }, 'A periodic check failed');
    }),
  );
}

/** Acts on what was observed, unless someone has touched the node since it was read: the next round looks again. */
export function ifUnchanged(kit: Services, seen: Node, work: (job: Job) => Promise<unknown>): Promise<void> {
  return kit.store.write(async (tx) => {
    const node = await nodes.get(tx, seen.uuid);
    if (kit.owns(seen) && isDeepStrictEqual(node, seen)) await work({ tx, kit, node: seen, actor: null });
  });
}

/** Counts how many rounds in a row have gone wrong for each node. A node that a round leaves out starts afresh. */
export class Streaks {
  #last = new Map<string, number>();
  #present = new Map<string, number>();

  nextRound(): void {
    this.#last = this.#present;
    this.#present = new Map();
  }

  /** Returns the streak's length with this round. */
  extend({ uuid }: Node): number {
    const length = (this.#last.get(uuid) ?? 0) + 1;
    this.#present.set(uuid, length);
    return length;
  }
}
