import type { Channel, Deadline } from './channel.ts';
import type { Command } from './message.ts';
import { COMMANDS, decodeMessage, encodeMessage } from './message.ts';
import { decodePacket, encodePacket, PAYLOAD } from './packet.ts';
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
    const payload = encodeMessage({ ...command, sequence, data });
    return this.#channel.exchange(
      command.name,
      // A retransmission takes a new packet number, or the BMC would drop it as a replay.
      () =>
        encodePacket(
          { type: PAYLOAD.ipmi, sessionId: this.#bmcId, sequence: ++this.#packetsSent, payload },
          this.#keys,
        ),
      (bytes) => {
        const packet = decodePacket(bytes, this.#keys);
        return packet?.type === PAYLOAD.ipmi ? responseTo(command, sequence, packet.payload) : undefined;
      },
      deadline,
    );
  }

  /** BMCs have few session slots. One that misses this frees the slot itself after a minute. */
  async close(): Promise<void> {
    const soon = { at: performance.now() + 300, signal: undefined };
    await this.request(COMMANDS.closeSession, uint32(this.#bmcId), soon).catch(() => {});
  }
}
