import { isOutage, messageOf, Problem } from '../model/problem.ts';
import type { Run } from '../model/run.ts';
import type { Ticker } from '../platform/clock.ts';
import { every, sleep } from '../platform/clock.ts';
import type { Log } from '../platform/log.ts';
import { reportOnce } from '../platform/log.ts';
import type { DueRun } from '../store/due-runs.ts';
import { dueRuns, runsOwnedBy } from '../store/due-runs.ts';
import type { Store, Tx } from '../store/engine.ts';
import { dropExpiredLeases, ORPHANED } from '../store/leases.ts';
import { runs } from '../store/tables.ts';
import { advanceToAbort } from './aborting.ts';
import type { Cluster } from './cluster.ts';
import type { Lease } from './lease.ts';
import type { Performed } from './perform.ts';
import { failed, perform } from './perform.ts';
import type { Moment } from './progress.ts';
import { advance } from './progress.ts';
import type { Stored } from './run-store.ts';
import { claimRun, release, reload, save } from './run-store.ts';
import type { Step } from './step.ts';
import { Throttle } from './throttle.ts';

export interface ExecutorOptions {
  readonly store: Store;
  readonly log: Log;
  readonly cluster: Cluster;
  readonly steps: readonly Step[];
  readonly timeoutMs: Moment['timeoutMs'];
}

interface Execution {
  readonly run: string;
  readonly cancel: AbortController;
  readonly ended: Promise<unknown>;
}

const POLL_MS = 250;
const RESCUE_MS = 1000;
const WRITES_AT_ONCE = 64;
const RETRY_MS = 500;
/** How long a stop waits for steps under way. Those that take longer are resumed as after a crash. */
const GRACE_MS = 2000;

/** A takeover can be of thousands of runs, and requests must get their turn at the database meanwhile. */
async function inBatches<T>(items: readonly T[], write: (item: T) => Promise<void>): Promise<void> {
  for (let at = 0; at < items.length; at += WRITES_AT_ONCE)
    await Promise.all(items.slice(at, at + WRITES_AT_ONCE).map(write));
}

/**
 * Executes the runs of the nodes that this process owns, a step at a time. Each outcome is committed before the next
 * step starts.
 *
 * A run that has an owner may have its present step under way. So the claim doubles as the attempt marker:
 * whoever finds a dead owner on a run knows that the step's effect is in doubt, with no extra write.
 */
export class Executor {
  readonly #options: ExecutorOptions;
  readonly #steps: ReadonlyMap<string, Step>;
  readonly #report: (error: unknown) => void;
  readonly #tickers: Ticker[];
  readonly #executing = new Set<Execution>();
  readonly #throttle = new Throttle();
  #strays = new Set<string>();
  #dispatching: Promise<void> | undefined;
  #dispatchAgain = false;
  #stopping: Promise<void> | undefined;

  constructor(options: ExecutorOptions) {
    this.#options = options;
    this.#steps = new Map(options.steps.map((step) => [step.name, step]));
    this.#report = reportOnce(options.log, 'The conductor hit an error');
    this.#tickers = [
      every(POLL_MS, () => this.dispatch(), this.#report),
      every(RESCUE_MS, () => this.rescue(), this.#report),
    ];
    options.store.signals?.on('runs', () => void this.dispatch());
  }

  /** Carries on with a run that was claimed as it was made. */
  execute(claimed: Stored, lease: Lease): void {
    this.#start(claimed, lease, this.#throttle.admit());
  }

  #start(claimed: Stored, lease: Lease, admitted: Promise<void> = Promise.resolve()): void {
    if (!claimed.run) return;
    const cancel = new AbortController();
    const ended = lease
      .during(cancel, (signal) => admitted.then(() => this.#execute(claimed, lease, signal)))
      .catch(this.#report)
      .finally(() => this.#executing.delete(execution));
    const execution: Execution = { run: claimed.run.uuid, cancel, ended };
    this.#executing.add(execution);
  }

  /** Claims and starts whatever is due. It never rejects. */
  dispatch(): Promise<void> {
    this.#dispatchAgain = true;
    this.#dispatching ??= this.#claimDue()
      .catch(this.#report)
      .finally(() => {
        this.#dispatching = undefined;
      });
    return this.#dispatching;
  }

  /** Makes due again the runs that have an owner and that nobody is executing. Their nodes stay reserved. */
  async rescue(): Promise<void> {
    const { store, cluster } = this.#options;
    const { lease } = cluster;
    if (!lease) return;
    if (store.read.dialect === 'postgres') await store.write(dropExpiredLeases, 'urgent');
    const orphans = await runs.list(store.read, { and: [ORPHANED] });
    const begunBefore = [...this.#executing];
    const stored = new Set(await runsOwnedBy(store.read, lease.uuid));
    // A node can be forgotten in the middle of a step, which must then leave its machine alone.
    for (const { run, cancel } of begunBefore) if (!stored.has(run)) cancel.abort(new Error('The run has gone.'));
    // A commit can succeed and yet be reported as failed, which leaves a run in our name that we know nothing of.
    const busy = new Set([...this.#executing].map(({ run }) => run));
    const idle: Run[] = [];
    for (const uuid of stored)
      if (!busy.has(uuid)) idle.push(...(await runs.list(store.read, { uuid, owner: lease.uuid })));
    const markOf = ({ uuid, fence }: Run): string => `${uuid} ${fence}`;
    const strays = idle.filter((run) => this.#strays.has(markOf(run)));
    this.#strays = new Set(idle.map(markOf));
    if (orphans.length + strays.length === 0) return;
    await inBatches([...orphans, ...strays], (run) => store.write((tx) => release(tx, run, run.owner !== lease.uuid)));
    store.signals?.send('runs');
    await this.dispatch();
  }

  /** Call it once the process owns no node, so that each run is let go after the step that it has under way. */
  stop(): Promise<void> {
    this.#stopping ??= this.#stop();
    return this.#stopping;
  }

  async #stop(): Promise<void> {
    await Promise.all([...this.#tickers.map((ticker) => ticker.stop()), this.#dispatching]);
    const grace = new AbortController();
    await Promise.race([
      Promise.all([...this.#executing].map(({ ended }) => ended)),
      sleep(GRACE_MS, undefined, grace),
    ]);
    grace.abort();
  }

  async #claimDue(): Promise<void> {
    const { store, cluster } = this.#options;
    const claim = async ({ uuid, node }: DueRun): Promise<void> => {
      // Before the claim, so that a run that is only in line does not lock its node, nor is in doubt after a crash.
      if (cluster.owns(node)) await this.#throttle.admit();
      const { lease } = cluster;
      if (!lease || !cluster.owns(node)) return;
      const claimed = await store.write((tx) => claimRun(tx, node.uuid, uuid, lease));
      if (claimed) this.#start(claimed, lease);
    };
    while (this.#dispatchAgain && cluster.lease) {
      this.#dispatchAgain = false;
      const due = (await dueRuns(store.read, Date.now())).filter(({ node }) => cluster.owns(node));
      await inBatches(due, claim);
    }
  }

  async #execute(start: Stored, lease: Lease, signal: AbortSignal): Promise<void> {
    let stored: Stored | undefined = start;
    while (stored?.run?.owner === lease.uuid && lease.held && !signal.aborted) {
      const { node, run }: Stored = stored;
      if (!run) return;
      const performed = await perform(this.#steps, { node, run }, signal, this.#options.log).catch(this.#report);
      if (performed) {
        stored = await this.#commit(run, performed, lease);
      } else {
        stored = { node, run: { ...run, interrupted: true } };
        await sleep(RETRY_MS);
      }
    }
  }

  /** Keeps trying while the lease lasts. `undefined` means that the run is no longer as we knew it. */
  async #commit(known: Run, first: Performed, lease: Lease): Promise<Stored | undefined> {
    let performed = first;
    while (lease.held) {
      try {
        return await this.#options.store.write((tx) => this.#applyOutcome(tx, known, performed, lease));
      } catch (error) {
        if (!(error instanceof Problem) || isOutage(error)) this.#report(error);
        // Unless the database is at fault the outcome is, and would be refused for ever.
        if (isOutage(error) || performed.outcome.kind === 'failed') await sleep(RETRY_MS);
        else performed = failed(messageOf(error), performed.notes);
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
    const { store, cluster, timeoutMs } = this.#options;
    const stored = await reload(tx, known);
    if (!stored || !lease.held) return undefined;
    let { node } = stored;
    for (const effect of effects) node = { ...node, ...(await effect(tx, node)) };
    const now = Date.now();
    const moment = { now, timeoutMs };
    const next = stored.run.aborting
      ? advanceToAbort(node, stored.run, outcome, known.received, moment, lease)
      : advance(node, stored.run, outcome, known.received, moment);
    // Between two steps nothing is in doubt, so this is where a conductor lets go of a node that is no longer its own.
    const letsGo = next.run?.owner && !cluster.owns(node);
    if (letsGo) tx.afterCommit(() => store.signals?.send('runs'));
    const run = next.run && letsGo ? { ...next.run, owner: null, wake_at: now } : next.run;
    return save(
      tx,
      stored,
      { node: next.node, run, notes: [...notes, ...next.notes] },
      { conductor: lease.hostname, actor: known.actor },
    );
  }
}
