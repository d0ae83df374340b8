import type { Actor } from '../model/caller.ts';
import type { Node } from '../model/node.ts';
import { Problem } from '../model/problem.ts';
import type { Run, Workflow } from '../model/run.ts';
import type { State, StateEvent } from '../model/states.ts';
import { hasRun, STATES } from '../model/states.ts';
import type { Callback } from '../model/step.ts';
import { newUuid } from '../model/uuid.ts';
import type { Ticker } from '../platform/clock.ts';
import { every, sleep } from '../platform/clock.ts';
import type { Log } from '../platform/log.ts';
import type { Store, Tx } from '../store/engine.ts';
import { record } from '../store/journal.ts';
import { dropLeasesOfLastProcess } from '../store/leases.ts';
import { runs } from '../store/tables.ts';
import { Lease } from './lease.ts';
import type { Performed } from './perform.ts';
import { failed, perform } from './perform.ts';
import type { Moment, Progress } from './progress.ts';
import { abort, advance, begin, fire } from './progress.ts';
import type { Stored } from './run-store.ts';
import { claimRun, enqueue, releaseOrphans, reload, save } from './run-store.ts';
import type { Step } from './step.ts';

export interface ConductorOptions {
  readonly store: Store;
  readonly log: Log;
  readonly hostname: string;
  readonly leaseMs: number;
  readonly steps: readonly Step[];
  readonly timeoutMs: Moment['timeoutMs'];
}

/** What an operator's request does to a node. */
export interface Order {
  readonly event?: StateEvent;
  /** Where the event is to lead, if not to its state's usual target. */
  readonly heading?: State;
  readonly change?: Partial<Node>;
  readonly workflow?: Workflow | undefined;
}

const POLL_MS = 250;
const CLAIMS_PER_ROUND = 256;
const COMMIT_RETRY_MS = 500;
/** How long a stop waits for steps under way. Those that take longer are resumed as after a crash. */
const GRACE_MS = 2000;

/**
 * Executes runs, a step at a time. Each outcome is committed before the next step starts.
 *
 * A run that has an owner may have its present step under way. So the claim doubles as the attempt marker:
 * whoever finds a dead owner on a run knows that the step's effect is in doubt, with no extra write.
 */
export class Conductor {
  readonly #options: ConductorOptions;
  readonly #steps: ReadonlyMap<string, Step>;
  readonly #tickers: Ticker[];
  readonly #pending = new Set<Promise<unknown>>();
  #lease: Lease;
  #dispatching = false;
  #stopping = false;

  private constructor(options: ConductorOptions, lease: Lease) {
    this.#options = options;
    this.#steps = new Map(options.steps.map((step) => [step.name, step]));
    this.#lease = lease;
    this.#tickers = [
      every(options.leaseMs / 4, () => this.#keepLease(), this.#report),
      every(POLL_MS, () => this.#dispatch(), this.#report),
    ];
  }

  static async start(options: ConductorOptions): Promise<Conductor> {
    const { store, hostname, leaseMs } = options;
    await store.write(async (tx) => {
      await dropLeasesOfLastProcess(tx);
      await releaseOrphans(tx);
    });
    return new Conductor(options, await Lease.take(store, hostname, leaseMs));
  }

  /** Carries out an order on a node that the unit has read and found unlocked. An event ends any run that was waiting. */
  async order(
    tx: Tx,
    node: Node,
    { event, heading, change, workflow }: Order,
    actor: Actor | null = null,
  ): Promise<void> {
    let progress: Progress = { node: { ...node, ...change }, run: null, notes: [] };
    if (event) {
      if (hasRun(node.provision_state)) await runs.delete(tx, { node_uuid: node.uuid, lane: 'provision' });
      progress = fire(progress, event, Date.now(), heading);
    }
    await this.#launch(tx, node, progress, workflow, actor);
  }

  /** Ends the run of a waiting or held node, and starts that run's cleanup. A step that must finish gets to. */
  async abort(tx: Tx, node: Node, actor: Actor | null): Promise<void> {
    const run = await runs.find(tx, { node_uuid: node.uuid, lane: 'provision' });
    // Only a deploy's steps may always be cut short: the next deploy overwrites whatever they leave.
    if (run?.steps[0]?.view?.abortable === false && STATES[node.provision_state].activity !== 'deploy') {
      await runs.update(tx, run, { ...run, aborting: true });
      return record(tx, node.uuid, { kind: 'step', message: 'An abort was asked for. This step must finish first' });
    }
    if (run) await runs.delete(tx, { uuid: run.uuid });
    const cleanup = run?.cleanup?.length ? { steps: run.cleanup, finish: null } : undefined;
    await this.#launch(tx, node, abort({ node, run: null, notes: [] }, Date.now()), cleanup, actor);
  }

  async unhold(tx: Tx, node: Node, actor: Actor | null): Promise<void> {
    const now = Date.now();
    const run = (await runs.find(tx, { node_uuid: node.uuid, lane: 'provision' })) ?? null;
    const woken = fire({ node, run: run && { ...run, wake_at: now }, notes: [] }, 'unhold', now);
    await save(tx, { node, run }, woken, { conductor: this.#lease.hostname, actor });
    tx.afterCommit(() => this.#track(this.#dispatch()));
  }

  async #launch(
    tx: Tx,
    node: Node,
    progress: Progress,
    workflow: Workflow | undefined,
    actor: Actor | null,
  ): Promise<void> {
    const lease = this.#lease;
    const begun = workflow ? begin(progress, workflow, { uuid: newUuid(), actor }, lease, Date.now()) : progress;
    const stored = await save(tx, { node, run: null }, begun, { conductor: lease.hostname, actor });
    tx.afterCommit(() => this.#track(this.#execute(stored, lease)));
  }

  /** Puts a call-back in the inbox of the node's run, whether that is waiting or executing. */
  async deliver(tx: Tx, node: Node, callback: Callback): Promise<void> {
    await enqueue(tx, node, callback);
    tx.afterCommit(() => this.#track(this.#dispatch()));
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.all(this.#tickers.map((ticker) => ticker.stop()));
    const grace = new AbortController();
    await Promise.race([Promise.all(this.#pending), sleep(GRACE_MS, undefined, grace)]);
    grace.abort();
    await this.#lease.end().catch(this.#report);
  }

  readonly #report = (error: unknown): void => this.#options.log.error({ err: error }, 'The conductor hit an error');

  #track(work: Promise<void>): void {
    const tracked = work.catch(this.#report).finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }

  async #keepLease(): Promise<void> {
    const { store, hostname, leaseMs, log } = this.#options;
    if (this.#lease.held) await this.#lease.renew();
    if (!this.#lease.held) {
      log.warn('The lease ran out, so runs under way here start again from their last commit');
      await this.#lease.end();
      this.#lease = await Lease.take(store, hostname, leaseMs);
    }
    await store.write(releaseOrphans);
  }

  /** Claims and executes whatever is due. A call that finds a round under way leaves its work to that round. */
  async #dispatch(): Promise<void> {
    if (this.#dispatching) return;
    this.#dispatching = true;
    const { store } = this.#options;
    try {
      for (let lease = this.#lease; lease.held && !this.#stopping; lease = this.#lease) {
        const page = { sortBy: 'wake_at', limit: CLAIMS_PER_ROUND } as const;
        const due = await runs.list(store.read, { wake_at: { between: [0, Date.now()] } }, page);
        if (due.length === 0) return;
        await Promise.all(
          due.map(async (run) => {
            const claimed = await store.write((tx) => claimRun(tx, run, lease));
            if (claimed) this.#track(this.#execute(claimed, lease));
          }),
        );
      }
    } finally {
      this.#dispatching = false;
    }
  }

  async #execute(start: Stored, lease: Lease): Promise<void> {
    let stored: Stored | undefined = start;
    while (stored?.run?.owner === lease.uuid && lease.held) {
      const { node, run }: Stored = stored;
      if (!run) return;
      stored = await this.#commit(
        run,
        await perform(this.#steps, { node, run }, lease.signal, this.#options.log),
        lease,
      );
    }
  }

  /** Keeps trying while the lease lasts. `undefined` means that the run is no longer ours. */
  async #commit(known: Run, first: Performed, lease: Lease): Promise<Stored | undefined> {
    let performed = first;
    while (lease.held) {
      try {
        return await this.#options.store.write((tx) => this.#applyOutcome(tx, known, performed, lease));
      } catch (error) {
        if (error instanceof Problem && performed.outcome.kind !== 'failed') {
          // The outcome itself is at fault, and would be refused for ever.
          performed = failed(error.message, performed.notes);
        } else {
          this.#report(error);
          await sleep(COMMIT_RETRY_MS);
        }
      }
    }
    return undefined;
  }

  async #applyOutcome(
    tx: Tx,
    known: Run,
    { outcome, notes, effects }: Performed,
    lease: Lease,
  ): Promise<Stored | undefined> {
    const stored = await reload(tx, known);
    if (!stored || !lease.held) return undefined;
    let { node } = stored;
    for (const effect of effects) node = { ...node, ...(await effect(tx, node)) };
    const now = Date.now();
    const next = advance(node, stored.run, outcome, known.received, { now, timeoutMs: this.#options.timeoutMs });
    // Between two steps nothing is in doubt, so this is where a conductor that is stopping lets go.
    const run = this.#stopping && next.run?.owner ? { ...next.run, owner: null, wake_at: now } : next.run;
    return save(
      tx,
      stored,
      { node: next.node, run, notes: [...notes, ...next.notes] },
      { conductor: lease.hostname, actor: known.actor },
    );
  }
}
