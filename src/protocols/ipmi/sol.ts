/** A machine's serial port, through its BMC (IPMI 2.0, section 15). */
import { Problem, upstream } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import type { Deadline } from '../deadline.ts';
import { deadlineIn } from '../deadline.ts';
import type { CallOptions } from './client.ts';
import type { BmcTarget } from './connect.ts';
import { BmcFailure, connect, nameOf } from './connect.ts';
import { COMMANDS, COMPLETION, describeCompletion } from './message.ts';
import type { Packet } from './packet.ts';
import { PAYLOAD } from './packet.ts';
import type { Response, Session } from './session.ts';
import type { Frame } from './sol-frame.ts';
import {
  ACTIVATION,
  decodeFrame,
  encodeFrame,
  FRAME_HEADER_BYTES,
  FROM_BMC,
  nextSequence,
  TO_BMC,
} from './sol-frame.ts';
import { Silence } from './waiting.ts';

interface SerialOptions extends CallOptions {
  /** The pause between checks that the BMC still has the link. */
  readonly keepAliveMs: number;
  onData(data: Buffer): void;
}

/** The BMC let us in, and will not give us the serial port just now. */
class SerialRefused extends Problem {}

const INSTANCE = [PAYLOAD.serial, 1];
const ENCRYPTED_AND_SIGNED = 0xc0;
const RETRANSMIT_MS = 500;
const FULL_PAUSE_MS = 50;
const REORDER_WINDOW = 32;
/** The count of accepted characters is one byte, and not every BMC's own figure can be believed. */
const [SAFE_CHUNK, MAX_CHUNK] = [32, 200];

const deactivate = (session: Session, deadline: Deadline): Promise<Response> =>
  session.request(COMMANDS.deactivatePayload, Buffer.of(...INSTANCE, 0, 0, 0, 0), deadline);

/** Returns how many characters the BMC takes in one packet. */
async function activate(session: Session, target: BmcTarget, deadline: Deadline): Promise<number> {
  const ask = (): Promise<Response> =>
    session.request(COMMANDS.activatePayload, Buffer.of(...INSTANCE, ENCRYPTED_AND_SIGNED, 0, 0, 0), deadline);
  let { completion, data } = await ask();
  // There is one port, and whoever had it, such as this server before a crash, may never give it back.
  if (completion === ACTIVATION.alreadyActive || completion === ACTIVATION.limitReached) {
    await deactivate(session, deadline);
    ({ completion, data } = await ask());
  }
  if (completion !== COMPLETION.ok) {
    const cause =
      completion === ACTIVATION.disabled
        ? 'it is disabled for this user, or while the machine is off. Enable it on the BMC'
        : describeCompletion(completion);
    throw new SerialRefused('upstream', `${nameOf(target)} refused Serial-over-LAN: ${cause}.`);
  }
  const room = (data.length >= 6 ? data.readUInt16LE(4) : 0) - FRAME_HEADER_BYTES;
  return room > 0 ? Math.min(room, MAX_CHUNK) : SAFE_CHUNK;
}

/** One activation, in a session of its own. Once it has ended it stays so. */
export class SerialLink {
  /** Resolves with the reason. */
  readonly ended: Promise<string>;
  readonly #target: BmcTarget;
  readonly #session: Session;
  readonly #options: SerialOptions;
  readonly #over = new AbortController();
  #chunk = SAFE_CHUNK;
  #received = { packet: 0, sequence: 0, length: 0 };
  #sequence = 0;
  #onAcknowledged: ((frame: Frame | undefined) => void) | undefined;
  #writes: Promise<void> = Promise.resolve();

  private constructor(target: BmcTarget, session: Session, options: SerialOptions) {
    this.#target = target;
    this.#session = session;
    this.#options = options;
    const { signal } = this.#over;
    this.ended = new Promise((resolve) => signal.addEventListener('abort', () => resolve(signal.reason)));
    session.onSerial((packet) => this.#guarded(() => this.#receive(packet)));
  }

  /** Call `close` on it, however it ends. */
  static async open(target: BmcTarget, options: SerialOptions): Promise<SerialLink> {
    const deadline = deadlineIn(options.timeoutMs, options.signal);
    let session: Session | undefined;
    try {
      ({ session } = await connect(target, deadline));
      // Before the activation, since output may overtake its answer.
      const link = new SerialLink(target, session, options);
      link.#chunk = await activate(session, target, deadline);
      link.#keepAlive().catch((error: unknown) => link.#fail(error));
      return link;
    } catch (error) {
      await session?.logOut();
      session?.abandon();
      options.signal?.throwIfAborted();
      throw error instanceof SerialRefused ? error : new BmcFailure(error, target, options.timeoutMs);
    }
  }

  /** Resolves when the BMC has taken it all, or cannot: the machine is off, or the link has ended. */
  write(data: Buffer): Promise<void> {
    return this.#inTurn(async () => {
      for (let rest = data; rest.length > 0; ) {
        const taken = await this.#deliver(rest.subarray(0, this.#chunk), 0);
        if (taken === undefined) return;
        rest = rest.subarray(taken);
        if (taken === 0) await sleep(FULL_PAUSE_MS);
      }
    });
  }

  sendBreak(): Promise<void> {
    return this.#inTurn(() => this.#deliver(Buffer.alloc(0), TO_BMC.break));
  }

  /** `handBack` frees the port at once. Without it the port is left alone, as it may be someone else's by now. */
  async close({ handBack }: { readonly handBack: boolean }): Promise<void> {
    const wasUp = !this.#over.signal.aborted;
    this.#end('The console was closed.');
    if (wasUp && handBack) await deactivate(this.#session, deadlineIn(300)).catch(() => {});
    await this.#session.logOut();
    this.#session.abandon();
  }

  #inTurn(work: () => Promise<unknown>): Promise<void> {
    this.#writes = this.#writes.then(work).then(
      () => {},
      (error: unknown) => this.#fail(error),
    );
    return this.#writes;
  }

  /** Sends one frame until it is acknowledged. Returns how much of it was taken, or `undefined` to give up. */
  async #deliver(data: Buffer, flags: number): Promise<number | undefined> {
    this.#sequence = nextSequence(this.#sequence);
    const giveUpAt = performance.now() + this.#options.timeoutMs;
    while (!this.#over.signal.aborted) {
      if (performance.now() > giveUpAt) throw new Silence('what was typed');
      this.#send({ sequence: this.#sequence, flags, data });
      const answer = await this.#acknowledgement();
      if (!answer) continue;
      if (answer.flags & FROM_BMC.unavailable) return undefined;
      // Some BMCs acknowledge everything with a count of 0.
      return answer.flags & FROM_BMC.refused ? answer.accepted : answer.accepted || data.length;
    }
    return undefined;
  }

  #acknowledgement(): Promise<Frame | undefined> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, RETRANSMIT_MS, undefined);
      this.#onAcknowledged = (frame): void => {
        clearTimeout(timer);
        resolve(frame);
      };
    });
  }

  #send(frame: Partial<Frame>): void {
    this.#options.signal?.throwIfAborted();
    this.#session.sendSerial(encodeFrame(frame));
  }

  #receive({ sequence: packet, payload }: Packet): void {
    const frame = decodeFrame(payload);
    if (!frame || this.#over.signal.aborted) return;
    const { sequence, acknowledges, flags, data } = frame;
    if (acknowledges !== 0 && acknowledges === this.#sequence) this.#onAcknowledged?.(frame);
    const last = this.#received;
    const overtaken = packet < last.packet && last.packet - packet <= REORDER_WINDOW;
    if (sequence !== 0 && !overtaken) {
      this.#send({ acknowledges: sequence, accepted: data.length });
      // A BMC that missed our acknowledgement sends the frame again, perhaps with more characters at its end.
      const seen = sequence === last.sequence ? last.length : 0;
      this.#received = { packet, sequence, length: Math.max(seen, data.length) };
      if (data.length > seen) this.#options.onData(data.subarray(seen));
    }
    if (flags & FROM_BMC.deactivating) this.#end(`${nameOf(this.#target)} ended Serial-over-LAN.`);
  }

  /** Asks who has the port. That keeps the session open, and shows a BMC that dropped the link without a word. */
  async #keepAlive(): Promise<void> {
    const { keepAliveMs, timeoutMs, signal } = this.#options;
    const holder = async (): Promise<string> => {
      const deadline = deadlineIn(timeoutMs, signal);
      const { completion, data } = await this.#session.request(
        COMMANDS.getPayloadInstance,
        Buffer.from(INSTANCE),
        deadline,
      );
      return completion === COMPLETION.ok ? data.toString('hex', 0, 4) : '';
    };
    for (let ours = await holder(); ; ) {
      await sleep(keepAliveMs, undefined, { signal: this.#over.signal });
      const now = await holder();
      ours ||= now;
      if (now && now !== ours)
        throw upstream(`${nameOf(this.#target)} ended Serial-over-LAN, or gave it to another program.`);
    }
  }

  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.#end(
      (error instanceof Problem ? error : new BmcFailure(error, this.#target, this.#options.timeoutMs)).message,
    );
  }

  #end(reason: string): void {
    this.#over.abort(reason);
    this.#onAcknowledged?.(undefined);
  }
}
