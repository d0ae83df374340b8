import { codeOf, messageOf, Problem, upstream } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import { hostPort } from '../../platform/listening.ts';
import type { Deadline } from './channel.ts';
import { Channel, Silence, shareOf, within } from './channel.ts';
import type { Login, RefusalReason } from './login.ts';
import { logIn, Refusal } from './login.ts';
import type { Command } from './message.ts';
import { COMPLETION, describeCompletion } from './message.ts';
import type { CipherSuite } from './rakp.ts';
import { CIPHER_SUITES } from './rakp.ts';
import type { Response, Session } from './session.ts';

export interface BmcTarget extends Login {
  readonly host: string;
  readonly port: number;
  /** Use this suite and no other. */
  readonly cipherSuite?: number | undefined;
}

export interface CallOptions {
  /** For the whole call: its turn in the queue, the login and every retry. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
}

/** BMCs drop a session after 60 s without traffic. */
const IDLE_MS = 30_000;
const BUSY_PAUSE_MS = 250;
const WORTH_RETRYING: readonly number[] = [COMPLETION.busy, COMPLETION.timedOut, COMPLETION.initialising];

/** The BMC understood a command and declined it. */
export class CommandRefused extends Problem {
  constructor(message: string) {
    super('upstream', message);
  }
}

/**
 * Talks to one BMC, one call at a time, over a session that it reuses.
 * A call may reach the BMC twice, so send only what is harmless to repeat: "power on", never "power cycle".
 */
export class IpmiClient {
  readonly #target: BmcTarget;
  /** The suite that last worked comes first. */
  #suites: readonly CipherSuite[];
  #link: { readonly channel: Channel; readonly session: Session } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(target: BmcTarget) {
    this.#target = target;
    this.#suites = CIPHER_SUITES.filter(({ id }) => id === (target.cipherSuite ?? id));
  }

  get name(): string {
    return `The BMC at ${hostPort(this.#target.host, this.#target.port)}`;
  }

  async call(command: Command, data: Buffer, { timeoutMs, signal }: CallOptions): Promise<Buffer> {
    const deadline = { at: performance.now() + timeoutMs, signal };
    let response: Response;
    try {
      response = await this.#inTurn(deadline, () => this.#request(command, data, deadline));
    } catch (error) {
      signal?.throwIfAborted();
      throw upstream(`${this.name} ${explain(error, this.#target, timeoutMs)}`);
    }
    if (response.completion === COMPLETION.ok) return response.data;
    throw new CommandRefused(`${this.name} refused ${command.name}: ${describeCompletion(response.completion)}.`);
  }

  /** Ends the session. A later call opens another. */
  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    this.#queue = this.#queue.then(async () => {
      await this.#link?.session.close();
      this.#drop();
    });
    await this.#queue;
  }

  async #inTurn<T>(deadline: Deadline, work: () => Promise<T>): Promise<T> {
    const turn = this.#queue;
    const result = within(deadline, 'an earlier call', turn).then(work);
    this.#queue = Promise.allSettled([turn, result]).then(() => {
      clearTimeout(this.#idleTimer);
      this.#idleTimer = this.#link && setTimeout(() => void this.close(), IDLE_MS).unref();
    });
    return result;
  }

  async #request(command: Command, data: Buffer, deadline: Deadline): Promise<Response> {
    for (;;) {
      const reused = this.#link?.session;
      const session = reused ?? (await this.#connect(deadline));
      let response: Response;
      try {
        response = await session.request(command, data, reused ? shareOf(deadline, 1 / 3) : deadline);
      } catch (error) {
        this.#drop();
        // A BMC that has restarted says nothing to packets of a session that it has forgotten.
        if (reused && error instanceof Silence) continue;
        throw error;
      }
      const timeLeft = deadline.at - performance.now() > 2 * BUSY_PAUSE_MS;
      if (!WORTH_RETRYING.includes(response.completion) || !timeLeft) return response;
      await sleep(BUSY_PAUSE_MS, undefined, { signal: deadline.signal });
    }
  }

  async #connect(deadline: Deadline): Promise<Session> {
    const channel = await Channel.open(this.#target.host, this.#target.port, deadline);
    try {
      const { session, suite } = await logIn(channel, this.#target, this.#suites, deadline);
      this.#suites = [suite, ...this.#suites.filter((other) => other !== suite)];
      this.#link = { channel, session };
      return session;
    } catch (error) {
      channel.close();
      throw error;
    }
  }

  #drop(): void {
    this.#link?.channel.close();
    this.#link = undefined;
  }
}

function explain(error: unknown, { username, privilege, cipherSuite }: BmcTarget, timeoutMs: number): string {
  const refusals: Record<RefusalReason, string> = {
    version: 'does not speak IPMI 2.0. Update its firmware.',
    suite: cipherSuite
      ? `does not take cipher suite ${cipherSuite}. Remove ipmi_cipher_suite, or enable that suite on the BMC.`
      : 'takes neither cipher suite 17 nor 3. Enable one of them on the BMC.',
    username: `has no user "${username}" for IPMI over LAN. Check ipmi_username, and that the user is enabled.`,
    password: `rejected the password of user "${username}". Check ipmi_password.`,
    'bmc-key': 'took the password but has another BMC key (K_G). Check ipmi_hex_kg_key.',
    privilege: `does not give user "${username}" the ${privilege} privilege. Raise the user's limit, or lower ipmi_priv_level.`,
    sessions: 'has no free session. Stop other programs that poll it, or wait a minute for old sessions to end.',
  };
  if (error instanceof Refusal) return refusals[error.reason];
  const advice = 'Check ipmi_address and ipmi_port, that IPMI over LAN is enabled, and that no firewall drops UDP.';
  if (error instanceof Silence) return `did not answer ${error.message} within ${formatDuration(timeoutMs)}. ${advice}`;
  if (codeOf(error) === 'ECONNREFUSED') return `is not there: the host has nothing on that UDP port. ${advice}`;
  return `cannot be reached (${messageOf(error)}). ${advice}`;
}
