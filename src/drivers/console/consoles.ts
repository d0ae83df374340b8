/** Keeps running the consoles that this process should run, and no others. */

import type { Server } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { assertNotPaused } from '../../model/lifecycle.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { conflict, invalid, messageOf, Problem } from '../../model/problem.ts';
import { KiB } from '../../model/size.ts';
import { newUuid } from '../../model/uuid.ts';
import type { Ticker } from '../../platform/clock.ts';
import { every } from '../../platform/clock.ts';
import { reportOnce } from '../../platform/log.ts';
import { BmcFailure } from '../../protocols/ipmi/connect.ts';
import type { ConsoleRecord } from '../../store/consoles.ts';
import { nodesWithConsole, readConsole, writeConsole } from '../../store/consoles.ts';
import { recordAlone } from '../../store/journal.ts';
import { nodes } from '../../store/tables.ts';
import type { Kit } from '../interfaces.ts';
import { History, holdersOf, isCurrent, outputIn, sealOutput } from './history.ts';
import type { Line } from './line.ts';
import { lineOf, serialOf } from './line.ts';
import type { LineStatus } from './live.ts';
import { LiveConsole, NOT_OURS } from './live.ts';
import { openPort, serveViewer } from './tcp.ts';

interface Running {
  /** As it was when last found to need no change. */
  node: Node;
  readonly line: Line;
  readonly writer: string;
  readonly live: LiveConsole;
  readonly server: Server | undefined;
}

export const TEND_SECONDS = 2;

export class Consoles {
  readonly #kit: Kit;
  readonly #running = new Map<string, Running>();
  /** What a step has switched a console to, until the node's record has caught up. */
  readonly #switched = new Map<string, boolean>();
  /** Why a console that should run does not. */
  readonly #failures = new Map<string, string>();
  readonly #turns = new Map<string, Promise<unknown>>();
  #ticker: Ticker | undefined;
  #closed = false;

  constructor(kit: Kit) {
    this.#kit = kit;
  }

  /** Fails unless the BMC lets us in. One that then withholds the serial port, as some do until power-on, is asked again. */
  async enable(node: Node): Promise<void> {
    if (!this.#kit.owns(node)) return;
    const live = await this.#inTurn(node.uuid, async () => {
      this.#switched.set(node.uuid, true);
      return (this.#running.get(node.uuid) ?? (await this.#start(node))).live;
    });
    const failure = await live.firstTry;
    if (!(failure instanceof BmcFailure)) return;
    await this.disable(node);
    throw failure;
  }

  disable({ uuid }: Node): Promise<void> {
    return this.#inTurn(uuid, async () => {
      this.#switched.set(uuid, false);
      await this.#stop(uuid, 'The console was turned off.');
      await this.#kit.store.write(async (tx) => {
        const [node, record] = [await nodes.get(tx, uuid), await readConsole(tx, uuid)];
        if (!node || !record || record.stopped) return;
        const stopped = { stateSince: node.provision_updated_at };
        const output = node.provision_state === 'deleting' ? null : record.output;
        await writeConsole(tx, uuid, { ...record, writer: null, listener: null, stopped, output });
      });
    });
  }

  /** A node's running console, started now if it is due. */
  async reach(node: Node): Promise<LiveConsole> {
    assertNotPaused(node);
    if (!serialOf(this.#kit, node)) {
      throw invalid(
        `Node ${labelOf(node)} has the console interface ${node.console_interface}, which has no serial port.`,
      );
    }
    await this.#reconcile(node.uuid);
    const running = this.#running.get(node.uuid);
    if (running) return running.live;
    if (!node.console_enabled) throw conflict(`The console of node ${labelOf(node)} is not enabled.`);
    const cause =
      this.#failures.get(node.uuid) ?? 'It is being turned off, or another conductor has the node. Try again.';
    throw new Problem('unavailable', `The console of node ${labelOf(node)} is not running. ${cause}`);
  }

  /** Recent output. Where another process runs the console, as of that one's last round. */
  async outputOf(node: Node): Promise<Buffer> {
    const { store, vault } = this.#kit;
    const [record, running] = [await readConsole(store.read, node.uuid), this.#running.get(node.uuid)];
    const isHere = running && record?.writer === running.writer && isCurrent(record, node);
    return isHere ? running.live.output : outputIn(vault, record, node);
  }

  /** Starts the consoles that are due and not running, as after a restart or a change of owner. */
  async resume(): Promise<void> {
    const kit = this.#kit;
    const due = (await nodesWithConsole(kit.store.read)).filter((node) => kit.owns(node) && serialOf(kit, node));
    const idle = due.map(({ uuid }) => uuid).filter((uuid) => !this.#running.has(uuid));
    const unsettled = new Set([...idle, ...this.#switched.keys(), ...this.#failures.keys()]);
    await Promise.all([...unsettled].map((uuid) => this.#reconcile(uuid)));
  }

  /**
   * Stops the running consoles that are no longer due, and saves new output. It has a timer of its own, since it must
   * go on while the cluster is paused and after this conductor has lost its lease.
   */
  async tend(): Promise<void> {
    const kit = this.#kit;
    if (this.#running.size === 0) return;
    const due = new Map((await nodesWithConsole(kit.store.read)).map((node) => [node.uuid, node]));
    const changed = [...this.#running].filter(
      ([uuid, { node }]) => !kit.owns(node) || !isDeepStrictEqual(due.get(uuid), node),
    );
    await Promise.all(changed.map(([uuid]) => this.#reconcile(uuid)));
    for (const [uuid, running] of [...this.#running].filter(([, { live }]) => live.unsaved)) {
      await this.#inTurn(uuid, async () => {
        if (this.#running.get(uuid) !== running || (await this.#save(running))) return;
        await this.#stop(uuid, 'The console was turned off, or has moved to another conductor.');
      });
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#ticker?.stop();
    const uuids = new Set([...this.#running.keys(), ...this.#turns.keys()]);
    await Promise.allSettled(
      [...uuids].map((uuid) => this.#inTurn(uuid, () => this.#stop(uuid, 'The server is stopping.'))),
    );
  }

  /** Changes to one node's console happen one at a time. */
  #inTurn<T>(uuid: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#turns.get(uuid) ?? Promise.resolve()).then(work);
    const turn: Promise<unknown> = Promise.allSettled([result]).then(
      () => this.#turns.get(uuid) === turn && this.#turns.delete(uuid),
    );
    this.#turns.set(uuid, turn);
    return result;
  }

  #reconcile(uuid: string): Promise<void> {
    const kit = this.#kit;
    return this.#inTurn(uuid, async () => {
      const node = await nodes.get(kit.store.read, uuid);
      if (node?.reservation && this.#switched.get(uuid) === !node.console_enabled) return;
      this.#switched.delete(uuid);
      const earlierFailure = this.#failures.get(uuid);
      this.#failures.delete(uuid);
      if (!node) return this.#stop(uuid, 'The node was deleted.');
      if (!node.console_enabled || !serialOf(kit, node)) return this.#stop(uuid, 'The console was turned off.');
      if (!kit.owns(node)) return this.#stop(uuid, NOT_OURS);
      try {
        await this.#follow(node);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        await this.#stop(uuid, error.message);
        this.#failures.set(uuid, error.message);
        if (error.message !== earlierFailure) this.#report(uuid, { connected: false, message: error.message });
      }
    });
  }

  async #follow(node: Node): Promise<void> {
    const running = this.#running.get(node.uuid);
    if (running) {
      const sameHolders = holdersOf(running.node) === holdersOf(node);
      if (sameHolders && isDeepStrictEqual(running.line, lineOf(this.#kit, node))) {
        running.node = node;
        return;
      }
      await this.#stop(
        node.uuid,
        sameHolders ? "The node's BMC settings have changed." : 'The node has changed hands.',
      );
    }
    await this.#start(node);
  }

  async #start(node: Node): Promise<Running> {
    if (this.#closed) throw new Problem('unavailable', 'The server is stopping.');
    const kit = this.#kit;
    const { socat_address: host, port_range: ranges, history_kib, keepalive_interval } = kit.settings.console;
    this.#ticker ??= every(TEND_SECONDS * 1000, () => this.tend(), reportOnce(kit.log, 'Consoles could not be tended'));
    const line = lineOf(kit, node);
    const previous = (await readConsole(kit.store.read, node.uuid))?.listener?.port;
    const opened = await openPort({ host, named: line.port, ranges, previous });
    const writer = newUuid();
    const history = new History(history_kib * KiB);
    try {
      const shownHost = ['0.0.0.0', '::'].includes(host) ? kit.settings.DEFAULT.host : host;
      history.add(
        await this.#claim(node, { writer, listener: opened ? { host: shownHost, port: opened.port } : null }),
      );
    } catch (error) {
      opened?.server.close();
      throw error;
    }
    const live = new LiveConsole({
      target: line.target,
      history,
      timeoutMs: kit.settings.ipmi.command_retry_timeout * 1000,
      keepAliveMs: keepalive_interval * 1000,
      mayAct: () => kit.owns(this.#running.get(node.uuid)?.node ?? node),
      report: (status) => this.#report(node.uuid, status),
    });
    const server = opened?.server.on('connection', (socket) => serveViewer(live, socket));
    const running = { node, line, writer, live, server };
    this.#running.set(node.uuid, running);
    return running;
  }

  /** Makes this the console's one writer, and returns the output that it goes on from. */
  async #claim(node: Node, mine: Pick<ConsoleRecord, 'writer' | 'listener'>): Promise<Buffer> {
    const before = await this.#kit.store.write(async (tx) => {
      const now = await nodes.require(tx, node.uuid);
      if (now.console_enabled !== node.console_enabled) throw conflict('The console was switched meanwhile.');
      const record = await readConsole(tx, node.uuid);
      const output = record && isCurrent(record, node) ? record.output : null;
      await writeConsole(tx, node.uuid, { ...mine, holders: holdersOf(node), stopped: null, output });
      return record;
    });
    return outputIn(this.#kit.vault, before, node);
  }

  /** Returns whether this console is still the one that may write. */
  async #save({ node: { uuid }, writer, live }: Running): Promise<boolean> {
    live.unsaved = false;
    try {
      const output = await sealOutput(this.#kit.vault, live.output);
      return await this.#kit.store.write(async (tx) => {
        const record = (await nodes.get(tx, uuid)) && (await readConsole(tx, uuid));
        if (record?.writer === writer) await writeConsole(tx, uuid, { ...record, output });
        return record?.writer === writer;
      });
    } catch (error) {
      live.unsaved = true;
      throw error;
    }
  }

  async #stop(uuid: string, reason: string): Promise<void> {
    const running = this.#running.get(uuid);
    if (!running) return;
    running.server?.close();
    await running.live.stop(reason);
    this.#running.delete(uuid);
    if (running.live.unsaved) await this.#save(running);
  }

  #report(uuid: string, { connected, message }: LineStatus): void {
    const { store, log } = this.#kit;
    const note = { kind: 'bmc', severity: connected ? 'info' : 'warning', message: `Console: ${message}` } as const;
    recordAlone(store, uuid, note).catch((error: unknown) => log.warn({ node: uuid }, messageOf(error)));
  }
}
