import { Problem } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import type { Deadline } from '../deadline.ts';
import { deadlineIn, shareOf, timeLeft } from '../deadline.ts';
import type { BmcTarget } from './connect.ts';
import { BmcFailure, connect, nameOf } from './connect.ts';
import type { Command } from './message.ts';
import { COMMANDS, COMPLETION, describeCompletion } from './message.ts';
import type { CipherSuite } from './rakp.ts';
import type { Response, Session } from './session.ts';
import { Silence, within } from './waiting.ts';

export interface CallOptions {
  /** For the whole call: its turn in the queue, the login and every retry. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
}

/** Makes one call to some BMC. */
export type Ask = (command: Command, ...data: number[]) => Promise<Buffer>;

/** BMCs drop a session after 60 s without traffic, and then say nothing to its packets. So we end it first. */
const IDLE_MS = 30_000;
const BUSY_PAUSE_MS = 250;
const WORTH_RETRYING: readonly number[] = [COMPLETION.busy, COMPLETION.timedOut, COMPLETION.initialising];

/** The BMC understood a command and declined it. */
export class CommandRefused extends Problem {
  readonly completion: number;

  constructor(bmc: string, command: Command, completion: number) {
    super('upstream', `${bmc} refused ${command.name}: ${describeCompletion(completion)}.`);
    this.completion = completion;
  }
}

export const refusedWith = (error: unknown, completion: number): boolean =>
  error instanceof CommandRefused && error.completion === completion;

/** For optional commands, which a BMC may decline. One that does not answer at all is still a failure. */
export function unlessRefused<T>(answer: Promise<T>): Promise<T | undefined> {
  return answer.catch((error: unknown) => {
    if (error instanceof CommandRefused) return undefined;
    throw error;
  });
}

/**
 * Talks to one BMC, one call at a time, over a session that it reuses.
 * A command may reach the BMC twice unless it is marked `once`, so prefer what is harmless to repeat: "power on",
 * never "power cycle".
 */
export class IpmiClient {
  readonly #target: BmcTarget;
  #suite: CipherSuite | undefined;
  #session: Session | undefined;
  /** Ends with the last call in line, if there is any. */
  #queue: Promise<unknown> | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #heardAt = 0;

  constructor(target: BmcTarget) {
    this.#target = target;
  }

  async call(command: Command, data: Buffer, { timeoutMs, signal }: CallOptions): Promise<Buffer> {
    const deadline = deadlineIn(timeoutMs, signal);
    let response: Response;
    try {
      response = await this.#inTurn(() => this.#request(command, data, deadline), deadline);
    } catch (error) {
      signal?.throwIfAborted();
      throw new BmcFailure(error, this.#target, timeoutMs);
    }
    if (response.completion === COMPLETION.ok) return response.data;
    throw new CommandRefused(nameOf(this.#target), command, response.completion);
  }

  /** Ends the session. A later call opens another. */
  close(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#session?.logOut();
      this.#drop();
    });
  }

  #inTurn<T>(work: () => Promise<T>, deadline?: Deadline): Promise<T> {
    clearTimeout(this.#idleTimer);
    const before = this.#queue;
    const turn = before && deadline ? within(deadline, 'an earlier call', before) : before;
    const result = turn ? turn.then(work) : work();
    const queue = Promise.allSettled([before, result]).then(() => {
      if (this.#queue !== queue) return;
      this.#queue = undefined;
      this.#idleTimer = this.#session && setTimeout(() => void this.close(), IDLE_MS).unref();
    });
    this.#queue = queue;
    return result;
  }

  async #request(command: Command, data: Buffer, deadline: Deadline): Promise<Response> {
    // The timer comes late in a process that was frozen.
    if (performance.now() - this.#heardAt > IDLE_MS * 1.5) this.#drop();
    // With only one try, the session must be known to be alive.
    if (command.once && this.#session) await this.#request(COMMANDS.getDeviceId, Buffer.alloc(0), deadline);
    for (;;) {
      const doubtful = this.#session !== undefined && !command.once;
      const session = this.#session ?? (await this.#connect(deadline));
      let response: Response;
      try {
        response = await session.request(command, data, doubtful ? shareOf(deadline, 1 / 3) : deadline);
      } catch (error) {
        this.#drop();
        // A BMC that has restarted says nothing to packets of a session that it has forgotten.
        if (doubtful && error instanceof Silence) continue;
        throw error;
      }
      this.#heardAt = performance.now();
      const { completion } = response;
      const mayHaveObeyed = command.once && completion === COMPLETION.timedOut;
      if (!WORTH_RETRYING.includes(completion) || mayHaveObeyed || timeLeft(deadline) < 2 * BUSY_PAUSE_MS)
        return response;
      await sleep(BUSY_PAUSE_MS, undefined, { signal: deadline.signal });
    }
  }

  async #connect(deadline: Deadline): Promise<Session> {
    const { session, suite } = await connect(this.#target, deadline, this.#suite);
    this.#suite = suite;
    this.#session = session;
    return session;
  }

  #drop(): void {
    this.#session?.abandon();
    this.#session = undefined;
  }
}
