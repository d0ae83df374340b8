import type { Deadline } from '../deadline.ts';
import { deadlineIn } from '../deadline.ts';
import type { Channel } from './channel.ts';
import type { Command } from './message.ts';
import { COMMANDS, decodeMessage, encodeMessage } from './message.ts';
import type { Packet } from './packet.ts';
import { decodePacket, encodePacket, PAYLOAD, payloadTypeOf } from './packet.ts';
import type { Handshake, SessionKeys } from './rakp.ts';
import { deriveKeys, uint32 } from './rakp.ts';

export interface Response {
  readonly completion: number;
  readonly data: Buffer;
}

/** The response in a payload, if it answers this request. */
export function responseTo(command: Command, sequence: number, payload: Buffer): Response | undefined {
  const message = decodeMessage(payload);
  const matches =
    message?.netFn === command.netFn + 1 && message.code === command.code && message.sequence === sequence;
  const completion = message?.data[0];
  return matches && completion !== undefined ? { completion, data: message.data.subarray(1) } : undefined;
}

/** An established, encrypted session. */
export class Session {
  readonly #channel: Channel;
  readonly #keys: SessionKeys;
  readonly #bmcId: number;
  #packetsSent = 0;
  #requestsSent = 0;

  constructor(channel: Channel, handshake: Handshake) {
    this.#channel = channel;
    this.#keys = deriveKeys(handshake);
    this.#bmcId = handshake.bmcId;
  }

  request(command: Command, data: Buffer, deadline: Deadline): Promise<Response> {
    const sequence = ++this.#requestsSent % 64;
    const { netFn, code, lun, name, once } = command;
    const payload = encodeMessage({ netFn, code, lun, sequence, data });
    return this.#channel.exchange(
      {
        doing: name,
        once,
        request: () => this.#seal(PAYLOAD.ipmi, payload),
        accept: (bytes) => {
          const packet = this.#open(PAYLOAD.ipmi, bytes);
          return packet && responseTo(command, sequence, packet.payload);
        },
      },
      deadline,
    );
  }

  sendSerial(payload: Buffer): void {
    this.#channel.send(this.#seal(PAYLOAD.serial, payload));
  }

  onSerial(listener: (packet: Packet) => void): void {
    this.#channel.listener = (bytes): void => {
      const packet = this.#open(PAYLOAD.serial, bytes);
      if (packet) listener(packet);
    };
  }

  /** BMCs have few session slots. One that misses this frees the slot itself after a minute. */
  async logOut(): Promise<void> {
    await this.request(COMMANDS.closeSession, uint32(this.#bmcId), deadlineIn(300)).catch(() => {});
  }

  /** Stops listening, without a word to the BMC. */
  abandon(): void {
    this.#channel.close();
  }

  /** A retransmission takes a new packet number too, or the BMC would drop it as a replay. */
  #seal(type: number, payload: Buffer): Buffer {
    return encodePacket({ type, sessionId: this.#bmcId, sequence: ++this.#packetsSent, payload }, this.#keys);
  }

  #open(type: number, bytes: Buffer): Packet | undefined {
    return payloadTypeOf(bytes) === type ? decodePacket(bytes, this.#keys) : undefined;
  }
}
