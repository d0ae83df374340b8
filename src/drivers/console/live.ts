/** One running console: a serial link that mends itself, and those who watch it. */
import { messageOf, Problem } from '../../model/problem.ts';
import { KiB } from '../../model/size.ts';
import { sleep } from '../../platform/clock.ts';
import type { BmcTarget } from '../../protocols/ipmi/connect.ts';
import { BmcFailure } from '../../protocols/ipmi/connect.ts';
import { SerialLink } from '../../protocols/ipmi/sol.ts';
import type { History } from './history.ts';

export interface LineStatus {
  readonly connected: boolean;
  readonly message: string;
}

interface Viewer {
  /** How many bytes it has been sent and not yet taken. */
  readonly backlog: number;
  show(data: Buffer): void;
  tell?(status: LineStatus): void;
  end(reason: string): void;
}

interface LiveOptions {
  readonly target: BmcTarget;
  readonly history: History;
  readonly timeoutMs: number;
  readonly keepAliveMs: number;
  /** Whether this process may still talk to the BMC. */
  mayAct(): boolean;
  /** For the journal: the link could not be made, or is back after that. */
  report(status: LineStatus): void;
}

export const NOT_OURS = 'This conductor no longer looks after the node. Connect again.';
const MAX_VIEWERS = 32;
/** Beyond the history that it began with. At 115,200 baud it is twenty seconds of output. */
export const MAX_BACKLOG: number = 256 * KiB;
const PAUSE_MS = { first: 100, longest: 5000, afterBadLogin: 120_000 };
const STEADY_MS = 10_000;

export class LiveConsole {
  /** Resolves after the first try at the link, with what went wrong, if anything. */
  readonly firstTry: Promise<unknown>;
  /** Set when output arrives. Whoever saves the history clears it. */
  unsaved = false;
  readonly #options: LiveOptions;
  /** Each with the backlog at which it is let go. */
  readonly #viewers = new Map<Viewer, number>();
  readonly #stopping = new AbortController();
  readonly #running: Promise<void>;
  #tried: (failure: unknown) => void = () => {};
  #link: SerialLink | undefined;
  #status: LineStatus = { connected: false, message: 'Connecting to the BMC.' };

  constructor(options: LiveOptions) {
    this.#options = options;
    this.firstTry = new Promise((resolve) => {
      this.#tried = resolve;
    });
    this.#running = this.#stayConnected();
  }

  get output(): Buffer {
    return this.#options.history.bytes;
  }

  /** Returns how to leave. With `replay` the viewer first gets the recent output. */
  attach(viewer: Viewer, replay: boolean): () => void {
    const past = replay ? this.output : Buffer.alloc(0);
    if (this.#stopping.signal.aborted) viewer.end(this.#stopping.signal.reason);
    else if (this.#viewers.size >= MAX_VIEWERS) viewer.end(`The console has ${MAX_VIEWERS} viewers already.`);
    else {
      this.#viewers.set(viewer, past.length + MAX_BACKLOG);
      if (past.length > 0) viewer.show(past);
      viewer.tell?.(this.#status);
    }
    return () => void this.#viewers.delete(viewer);
  }

  /** Resolves when there is room for more. What is typed while the link is down is dropped, not kept for a later prompt. */
  async write(data: Buffer): Promise<void> {
    await this.#link?.write(data);
  }

  async sendBreak(): Promise<void> {
    await this.#link?.sendBreak();
  }

  async stop(reason: string): Promise<void> {
    this.#stopping.abort(reason);
    for (const viewer of this.#viewers.keys()) viewer.end(reason);
    this.#viewers.clear();
    await this.#running;
  }

  #show(data: Buffer): void {
    this.#options.history.add(data);
    this.unsaved = true;
    for (const [viewer, limit] of this.#viewers) {
      if (viewer.backlog <= limit) viewer.show(data);
      else {
        this.#viewers.delete(viewer);
        viewer.end('This viewer fell too far behind the output.');
      }
    }
  }

  #announce(status: LineStatus): void {
    if (status.message === this.#status.message) return;
    this.#status = status;
    for (const viewer of this.#viewers.keys()) viewer.tell?.(status);
  }

  /** A signal for one link, which also looks at the ownership before each packet. */
  #guard(): AbortController {
    const guard = new AbortController();
    guard.signal.throwIfAborted = (): void => {
      if (!this.#options.mayAct()) guard.abort(new Problem('unavailable', NOT_OURS));
      if (guard.signal.aborted) throw guard.signal.reason;
    };
    return guard;
  }

  /** Holds one link until it ends. Throws if there was none. */
  async #holdLink(onConnected: () => void): Promise<void> {
    const { target, timeoutMs, keepAliveMs, mayAct } = this.#options;
    const guard = this.#guard();
    const stop = (): void => guard.abort(new Problem('unavailable', this.#stopping.signal.reason));
    const stopped = new Promise<string>((resolve) => {
      guard.signal.addEventListener('abort', () => resolve(messageOf(guard.signal.reason)));
    });
    this.#stopping.signal.addEventListener('abort', stop);
    try {
      const onData = (data: Buffer): void => this.#show(data);
      const link = await SerialLink.open(target, { timeoutMs, keepAliveMs, signal: guard.signal, onData });
      this.#link = link;
      onConnected();
      const message = await Promise.race([link.ended, stopped]);
      this.#link = undefined;
      this.#announce({ connected: false, message });
      await link.close({ handBack: mayAct() });
    } finally {
      this.#stopping.signal.removeEventListener('abort', stop);
    }
  }

  async #stayConnected(): Promise<void> {
    const { signal } = this.#stopping;
    // Only a failed try is journaled, and each cause once, so a BMC that keeps dropping the link cannot fill the journal.
    const reported = new Set<string>();
    for (let pause = PAUSE_MS.first; !signal.aborted; pause = Math.min(pause * 2, PAUSE_MS.longest)) {
      const began = performance.now();
      try {
        await this.#holdLink(() => {
          this.#tried(undefined);
          this.#announce({ connected: true, message: 'Connected to the serial port.' });
          if (reported.size > 0) this.#options.report(this.#status);
          reported.clear();
        });
        if (performance.now() - began > STEADY_MS) pause = PAUSE_MS.first;
      } catch (error) {
        this.#tried(error);
        if (signal.aborted) return;
        const message = messageOf(error);
        this.#announce({ connected: false, message });
        if (!reported.has(message)) this.#options.report(this.#status);
        reported.add(message);
        if (error instanceof BmcFailure && error.badLogin) pause = PAUSE_MS.afterBadLogin;
      }
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }
}
