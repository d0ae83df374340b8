/** The BMC's end of Serial-over-LAN. */
import type { Message } from '../protocols/ipmi/message.ts';
import { COMMANDS, COMPLETION, isCommand, uint16 } from '../protocols/ipmi/message.ts';
import { uint32 } from '../protocols/ipmi/rakp.ts';
import type { Frame } from '../protocols/ipmi/sol-frame.ts';
import {
  ACTIVATION,
  decodeFrame,
  encodeFrame,
  FRAME_HEADER_BYTES,
  FROM_BMC,
  nextSequence,
  TO_BMC,
} from '../protocols/ipmi/sol-frame.ts';
import type { SessionEnd } from './ipmi-server.ts';

const CHUNK = 200;
const RETRANSMIT_MS = 50;
const MAX_TRIES = 20;

export class SimulatedSerial {
  /** Gets what is typed. */
  onInput: (data: Buffer) => void = () => {};
  /** The most characters that it takes of one frame. */
  room: number = CHUNK;
  enabled = true;
  breaks = 0;
  activations = 0;
  readonly #port: number;
  #holder: SessionEnd | undefined;
  #output: Buffer = Buffer.alloc(0);
  #sequence = 0;
  #inFlight: { length: number; timer: NodeJS.Timeout } | undefined;
  #lastAnswer: Partial<Frame> = {};

  constructor(port: number) {
    this.#port = port;
  }

  get active(): boolean {
    return this.#holder !== undefined;
  }

  /** What the machine writes to its serial port. With nobody listening it is lost, as on a wire. */
  print(text: string | Buffer): void {
    if (!this.#holder) return;
    this.#output = Buffer.concat([this.#output, Buffer.from(text)]);
    if (!this.#inFlight) this.#sendNext();
  }

  /** Ends the activation without a word, as a restart of the BMC does, and with some BMCs a power cycle. */
  drop(): void {
    clearTimeout(this.#inFlight?.timer);
    this.#holder = this.#inFlight = undefined;
    this.#output = Buffer.alloc(0);
    this.#lastAnswer = {};
  }

  /** An activation ends with its session. */
  release(sessionId: number): void {
    if (this.#holder?.id === sessionId) this.drop();
  }

  /** `undefined` for a command that is not about this. */
  command(request: Message, session: SessionEnd): number[] | undefined {
    const { ok } = COMPLETION;
    if (isCommand(request, COMMANDS.getPayloadInstance))
      return [ok, ...uint32(this.#holder?.id ?? 0), ...Buffer.alloc(8)];
    if (isCommand(request, COMMANDS.deactivatePayload)) {
      if (!this.#holder) return [ACTIVATION.alreadyActive];
      if (this.#holder !== session) this.#holder.sendSerial(encodeFrame({ flags: FROM_BMC.deactivating }));
      this.drop();
      return [ok];
    }
    if (!isCommand(request, COMMANDS.activatePayload)) return undefined;
    if (!this.enabled) return [ACTIVATION.disabled];
    if (this.#holder) return [ACTIVATION.alreadyActive];
    this.#holder = session;
    this.activations++;
    const size = uint16(CHUNK + FRAME_HEADER_BYTES);
    return [ok, 0, 0, 0, 0, ...size, ...size, ...uint16(this.#port), 0xff, 0xff];
  }

  receive(payload: Buffer, session: SessionEnd): void {
    const frame = decodeFrame(payload);
    if (!frame || session !== this.#holder) return;
    if (this.#inFlight && frame.acknowledges === this.#sequence) this.#sendNext();
    if (frame.sequence === 0) return;
    const repeated = frame.sequence === this.#lastAnswer.acknowledges;
    const taken = frame.data.subarray(0, this.room);
    const flags = taken.length < frame.data.length ? FROM_BMC.refused : 0;
    if (!repeated) this.#lastAnswer = { acknowledges: frame.sequence, accepted: taken.length, flags };
    session.sendSerial(encodeFrame(this.#lastAnswer));
    if (repeated) return;
    if (frame.flags & TO_BMC.break) this.breaks++;
    if (taken.length > 0) this.onInput(taken);
  }

  #sendNext(): void {
    clearTimeout(this.#inFlight?.timer);
    this.#output = this.#output.subarray(this.#inFlight?.length ?? 0);
    this.#inFlight = undefined;
    if (this.#output.length === 0) return;
    this.#sequence = nextSequence(this.#sequence);
    const data = this.#output.subarray(0, CHUNK);
    const transmit = (tries: number): void => {
      const timer = setTimeout(() => (tries < MAX_TRIES ? transmit(tries + 1) : this.#sendNext()), RETRANSMIT_MS);
      this.#inFlight = { length: data.length, timer: timer.unref() };
      this.#holder?.sendSerial(encodeFrame({ sequence: this.#sequence, data }));
    };
    transmit(1);
  }
}
