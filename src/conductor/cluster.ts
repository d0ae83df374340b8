import type { Member, Profile } from '../model/conductor.ts';
import { unavailable } from '../model/problem.ts';
import type { Placement } from '../model/ring.ts';
import { Ring } from '../model/ring.ts';
import { timestamp } from '../model/time.ts';
import type { Ticker } from '../platform/clock.ts';
import { every } from '../platform/clock.ts';
import type { Log } from '../platform/log.ts';
import { reportOnce } from '../platform/log.ts';
import type { Store } from '../store/engine.ts';
import { dropLeasesOfLastProcess, leaveRing, liveMembers } from '../store/leases.ts';
import { readMeta, takeTurn } from '../store/meta.ts';
import { conductors, revise } from '../store/tables.ts';
import { Lease } from './lease.ts';

const REFRESH_MS = 500;
const RENEWALS_PER_LEASE = 5;

interface ClusterOptions {
  readonly store: Store;
  readonly log: Log;
  readonly leaseMs: number;
}

/**
 * One process's view of the live conductors, and its own place among them if it is one.
 *
 * Views lag, so for a moment two processes may disagree on a node's owner. That costs only a delay: what a conductor
 * may do to a run rests on its lease and the run's fence, never on the ring.
 */
export class Cluster {
  readonly #options: ClusterOptions;
  readonly #tickers: Ticker[] = [];
  #members: readonly Member[] = [];
  #ring = new Ring<Member>([]);
  #paused: string | undefined;
  #lease: Lease | undefined;
  #leaving = false;
  readonly #refreshes = { begun: 0, applied: 0 };

  private constructor(options: ClusterOptions) {
    this.#options = options;
  }

  static async open(options: ClusterOptions): Promise<Cluster> {
    const cluster = new Cluster(options);
    await options.store.write(dropLeasesOfLastProcess);
    await cluster.refresh();
    cluster.#repeat(REFRESH_MS, () => cluster.refresh(), 'Could not read the list of conductors');
    options.store.signals?.on('members', () => void cluster.refresh().catch(() => {}));
    return cluster;
  }

  get members(): readonly Member[] {
    return this.#members;
  }

  /** Why nothing may be done to any machine, if that is so. */
  get paused(): string | undefined {
    return this.#paused;
  }

  /** Absent in a process that is no conductor, and while one has lost its lease. */
  get lease(): Lease | undefined {
    return this.#lease?.held ? this.#lease : undefined;
  }

  ownerOf(node: Placement): Member | undefined {
    return this.#ring.ownerOf(node);
  }

  /** Whether this process is to act on the node now. */
  owns(node: Placement): boolean {
    return this.#paused === undefined && !this.#leaving && this.isSelf(this.ownerOf(node));
  }

  isSelf(member: Member | undefined): boolean {
    return member !== undefined && member.lease === this.lease?.uuid;
  }

  assertRunning(): void {
    if (this.#paused !== undefined) throw unavailable(`Rackwake is paused. ${this.#paused}`, 60);
  }

  requireOwner(node: Placement): Member {
    const owner = this.ownerOf(node);
    if (owner) return owner;
    const group = node.conductor_group ? ` in the conductor group ${node.conductor_group}` : '';
    throw unavailable(
      `No live conductor${group} has the hardware type ${node.driver}. Start one, or change the node.`,
      2,
    );
  }

  async refresh(): Promise<void> {
    const { read } = this.#options.store;
    const turn = ++this.#refreshes.begun;
    const [live, paused] = await Promise.all([liveMembers(read), readMeta(read, 'paused')]);
    if (turn < this.#refreshes.applied) return;
    this.#refreshes.applied = turn;
    this.#paused = paused;
    // A conductor that has restarted is there twice until its old lease runs out. The newer one gets the nodes.
    const members = [...new Map(live.map((member) => [member.hostname, member])).values()];
    const leases = (list: readonly Member[]): string => list.map(({ lease }) => lease).join();
    if (leases(members) === leases(this.#members)) return;
    this.#members = members;
    this.#ring = new Ring(members);
    const { lease } = this;
    if (
      lease &&
      !this.#leaving &&
      live.some((each) => each.lease === lease.uuid) &&
      !members.some((each) => this.isSelf(each))
    ) {
      this.#options.log.warn(
        `Another conductor has the name ${lease.hostname} and takes all of its nodes. Give each its own [DEFAULT] host`,
      );
    }
  }

  /** Makes this process a conductor. If it loses its lease it joins again under a new one. */
  async join(profile: Profile): Promise<void> {
    const { store, leaseMs } = this.#options;
    const entry = { hostname: profile.hostname, conductor_group: profile.group ?? '', drivers: profile.drivers };
    await store.write(async (tx) => {
      await takeTurn(tx, 'conductors');
      const known = await conductors.get(tx, entry.hostname);
      const now = timestamp(Date.now());
      await (known
        ? revise(tx, conductors, known, entry)
        : conductors.insert(tx, { ...entry, created_at: now, updated_at: now }));
    });
    await this.keepLease(profile);
    this.#repeat(leaseMs / RENEWALS_PER_LEASE, () => this.keepLease(profile), 'Could not renew the lease');
  }

  async keepLease(profile: Profile): Promise<void> {
    const { store, leaseMs, log } = this.#options;
    await this.lease?.renew();
    if (this.lease || this.#leaving) return;
    if (this.#lease) {
      await this.#lease.end();
      log.warn('The lease ran out, so runs that were under way here start again from their last commit');
    }
    this.#lease = await Lease.take(store, profile, leaseMs);
    await this.announce();
  }

  /** Others take over its nodes now, while it finishes the steps that it has under way. */
  async leave(): Promise<void> {
    this.#leaving = true;
    const { lease } = this;
    if (!lease) return;
    await this.#options.store.write((tx) => leaveRing(tx, lease.uuid), 'urgent');
    await this.announce();
  }

  async close(): Promise<void> {
    this.#leaving = true;
    await Promise.all(this.#tickers.map((ticker) => ticker.stop()));
    const lease = this.#lease;
    this.#lease = undefined;
    await lease
      ?.end()
      .catch((err: unknown) => this.#options.log.warn({ err }, 'Could not end the lease, so it will run out'));
  }

  /** Has every process look again at the conductors and the pause. Resolves once this one has. */
  announce(): Promise<void> {
    this.#options.store.signals?.send('members');
    return this.refresh();
  }

  #repeat(pauseMs: number, work: () => Promise<void>, failure: string): void {
    this.#tickers.push(every(pauseMs, work, reportOnce(this.#options.log, failure)));
  }
}
