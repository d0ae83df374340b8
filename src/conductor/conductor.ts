import type { Actor } from '../model/caller.ts';
import { assertNotPaused } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { conflict } from '../model/problem.ts';
import type { Workflow } from '../model/run.ts';
import type { State, StateEvent } from '../model/states.ts';
import { hasRun } from '../model/states.ts';
import type { Callback, PlannedStep } from '../model/step.ts';
import { newUuid } from '../model/uuid.ts';
import type { Store, Tx } from '../store/engine.ts';
import { record } from '../store/journal.ts';
import { runs } from '../store/tables.ts';
import { cleanupOf, mustFinish } from './aborting.ts';
import type { Cluster } from './cluster.ts';
import type { ExecutorOptions } from './executor.ts';
import { Executor } from './executor.ts';
import type { Progress } from './progress.ts';
import { abort, begin, fire, titleOf } from './progress.ts';
import { enqueue, save } from './run-store.ts';

/** What an operator's request does to a node. */
export interface Order {
  readonly event?: StateEvent;
  /** Where the event is to lead, if not to its state's usual target. */
  readonly heading?: State;
  readonly change?: Partial<Node>;
  readonly workflow?: Workflow | undefined;
}

/** An undeploy or a power change can ruin a flash as an abort can. Maintenance says that a person has decided. */
async function assertMayCutIn(tx: Tx, node: Node): Promise<void> {
  if (!hasRun(node.provision_state) || node.maintenance) return;
  const run = await runs.find(tx, { node_uuid: node.uuid, lane: 'provision' });
  const step = run && mustFinish(node, run);
  if (!step) return;
  throw conflict(
    `Node ${labelOf(node)} is in the middle of the step ${titleOf(step)}, which must not be cut short. Try again when it has ended, or put the node in maintenance first.`,
  );
}

/** Starts and steers runs, from any process. A run is stored for its node's owner, which may be this process. */
export class Conductor {
  readonly executor: Executor;
  readonly #store: Store;
  readonly #cluster: Cluster;

  constructor(options: ExecutorOptions) {
    this.#store = options.store;
    this.#cluster = options.cluster;
    this.executor = new Executor(options);
  }

  /** Carries out an order on a node that the unit has read and found unlocked. An event ends any run that was waiting. */
  async order(
    tx: Tx,
    node: Node,
    { event, heading, change, workflow }: Order,
    actor: Actor | null = null,
  ): Promise<void> {
    if (event || change?.target_power_state) await assertMayCutIn(tx, node);
    let progress: Progress = { node: { ...node, ...change }, run: null, notes: [] };
    if (event) {
      if (hasRun(node.provision_state)) await runs.delete(tx, { node_uuid: node.uuid, lane: 'provision' });
      progress = fire(progress, event, Date.now(), heading);
    }
    await this.#launch(tx, node, progress, workflow, actor);
  }

  /**
   * Ends the run of a waiting or held node, and starts that run's cleanup. A step that must finish gets to.
   * Otherwise `halt` comes first, to stop whatever the machine would carry on with by itself.
   */
  async abort(tx: Tx, node: Node, actor: Actor | null, halt: readonly PlannedStep[] = []): Promise<void> {
    const run = await runs.find(tx, { node_uuid: node.uuid, lane: 'provision' });
    if (run && mustFinish(node, run)) {
      await runs.update(tx, run, { ...run, aborting: true });
      return record(tx, node.uuid, { kind: 'step', message: 'An abort was asked for. This step must finish first' });
    }
    if (run) await runs.delete(tx, { uuid: run.uuid });
    await this.#launch(tx, node, abort({ node, run: null, notes: [] }, Date.now()), cleanupOf(run, halt), actor);
  }

  async unhold(tx: Tx, node: Node, actor: Actor | null): Promise<void> {
    const now = Date.now();
    const run = (await runs.find(tx, { node_uuid: node.uuid, lane: 'provision' })) ?? null;
    const woken = fire({ node, run: run && { ...run, wake_at: now }, notes: [] }, 'unhold', now);
    await save(tx, { node, run }, woken, { conductor: this.#cluster.ownerOf(node)?.hostname ?? null, actor });
    this.#wakeOwner(tx, node);
  }

  /** Puts a call-back in the inbox of the node's run, whether that is waiting or executing. */
  async deliver(tx: Tx, node: Node, callback: Callback): Promise<void> {
    await enqueue(tx, node, callback);
    this.#wakeOwner(tx, node);
  }

  /** Hands this process's nodes and runs to the others. */
  async stop(): Promise<void> {
    // If the database is away the lease runs out instead, with the same result.
    await this.#cluster.leave().catch(() => {});
    await this.executor.stop();
    // Now, so that others need not wait while connections to BMCs are closed, and no step can take that for a failure.
    await this.#cluster.close();
  }

  #wakeOwner(tx: Tx, node: Node): void {
    tx.afterCommit(() =>
      this.#cluster.owns(node) ? void this.executor.dispatch() : this.#store.signals?.send('runs'),
    );
  }

  async #launch(
    tx: Tx,
    node: Node,
    progress: Progress,
    workflow: Workflow | undefined,
    actor: Actor | null,
  ): Promise<void> {
    assertNotPaused(node);
    const cluster = this.#cluster;
    if (!workflow) {
      await save(tx, { node, run: null }, progress, { conductor: cluster.ownerOf(node)?.hostname ?? null, actor });
      return;
    }
    cluster.assertRunning();
    const { hostname } = cluster.requireOwner(node);
    // The owner claims the run in the transaction that makes it, which saves a commit.
    const lease = cluster.owns(node) ? cluster.lease : undefined;
    const begun = begin(progress, workflow, { uuid: newUuid(), actor }, lease ?? { uuid: null, hostname }, Date.now());
    const stored = await save(tx, { node, run: null }, begun, { conductor: hostname, actor });
    if (lease) tx.afterCommit(() => this.executor.execute(stored, lease));
    else this.#wakeOwner(tx, node);
  }
}
