/** The BMC's end of RMCP+: logins and sessions. What the commands do is someone else's business. */
import { randomInt } from 'node:crypto';
import type { Message } from '../protocols/ipmi/message.ts';
import { COMMANDS, COMPLETION, decodeMessage, encodeMessage, isCommand } from '../protocols/ipmi/message.ts';
import type { Packet } from '../protocols/ipmi/packet.ts';
import { decodePacket, encodePacket, PAYLOAD, sessionIdOf } from '../protocols/ipmi/packet.ts';
import type { CipherSuite, Handshake, SessionKeys } from '../protocols/ipmi/rakp.ts';
import {
  bmcProof,
  consoleProof,
  decodeAlgorithms,
  deriveKeys,
  encodeAlgorithms,
  keyProof,
  nonce,
  PRIVILEGES,
  proves,
  RAKP_STATUS,
  uint32,
} from '../protocols/ipmi/rakp.ts';

/** A session, as what runs inside it sees it. */
export interface SessionEnd {
  readonly id: number;
  sendSerial(payload: Buffer): void;
}

/** Sends a datagram to where another came from. */
type Push = (packet: Buffer) => void;

interface IpmiServerOptions {
  readonly username: string;
  readonly password: string;
  readonly guid: Buffer;
  readonly suites: readonly CipherSuite[];
  /** Returns the completion code, then the data. */
  command(request: Message, session: SessionEnd): readonly number[];
  /** The session has logged out. */
  closed?(id: number): void;
  serial?(payload: Buffer, session: SessionEnd): void;
}

interface Slot {
  readonly suite: CipherSuite;
  readonly consoleId: number;
  handshake?: Handshake;
  keys?: SessionKeys;
  end?: SessionEnd;
  sent: number;
}

const MAX_SESSIONS = 16;
const LAN_CHANNEL = 1;

export class IpmiServer {
  /** Completed logins, for tests of session reuse. */
  logins = 0;
  readonly #options: IpmiServerOptions;
  readonly #slots = new Map<number, Slot>();

  constructor(options: IpmiServerOptions) {
    this.#options = options;
  }

  get sessions(): number {
    return this.#slots.size;
  }

  /** As a restart of the BMC does. */
  forgetSessions(): void {
    this.#slots.clear();
  }

  /** The answer to one datagram, if it deserves any. `push` is for what its session sends unasked. */
  answer(bytes: Buffer, push: Push = () => {}): Buffer | undefined {
    const id = sessionIdOf(bytes);
    const slot = this.#slots.get(id);
    if (id !== 0 && !slot?.keys) return undefined;
    const packet = decodePacket(bytes, slot?.keys);
    if (!packet) return undefined;
    const end = slot && (slot.end ?? this.#endOf(slot, id, push));
    if (packet.type !== PAYLOAD.ipmi) {
      if (end && packet.type === PAYLOAD.serial) this.#options.serial?.(packet.payload, end);
      const payload = slot ? undefined : this.#login(packet);
      return payload && encodePacket({ type: packet.type + 1, sessionId: 0, sequence: 0, payload });
    }
    const request = decodeMessage(packet.payload);
    const data = request && (this.#describeChannel(request) ?? (end && this.#inSession(request, end)));
    if (!data) return undefined;
    const payload = encodeMessage({ ...request, netFn: request.netFn + 1, data: Buffer.from(data) });
    return encodePacket(
      { ...packet, sessionId: slot?.consoleId ?? 0, sequence: slot ? ++slot.sent : 0, payload },
      slot?.keys,
    );
  }

  #endOf(slot: Slot, id: number, push: Push): SessionEnd {
    const sendSerial = (payload: Buffer): void =>
      push(
        encodePacket({ type: PAYLOAD.serial, sessionId: slot.consoleId, sequence: ++slot.sent, payload }, slot.keys),
      );
    slot.end = { id, sendSerial };
    return slot.end;
  }

  #describeChannel(request: Message): number[] | undefined {
    if (isCommand(request, COMMANDS.getAuthCapabilities)) {
      // IPMI 2.0 only, with named users.
      return [COMPLETION.ok, LAN_CHANNEL, 0x80, 0x04, 0x02, 0, 0, 0, 0];
    }
    if (!isCommand(request, COMMANDS.getCipherSuites)) return undefined;
    const records = this.#options.suites.flatMap(({ id, algorithms: [auth, integrity, cipher] }) => [
      0xc0,
      id,
      auth,
      0x40 | integrity,
      0x80 | cipher,
    ]);
    const page = 16 * ((request.data[2] ?? 0) & 0x3f);
    return [COMPLETION.ok, LAN_CHANNEL, ...records.slice(page, page + 16)];
  }

  #inSession(request: Message, session: SessionEnd): readonly number[] {
    if (isCommand(request, COMMANDS.setPrivilege)) return [COMPLETION.ok, request.data[0] || PRIVILEGES.ADMINISTRATOR];
    if (!isCommand(request, COMMANDS.closeSession)) return this.#options.command(request, session);
    const id = request.data.length >= 4 ? request.data.readUInt32LE() : 0;
    if (!this.#slots.delete(id)) return [COMPLETION.invalidField];
    this.#options.closed?.(id);
    return [COMPLETION.ok];
  }

  #login({ type, payload }: Packet): Buffer | undefined {
    if (payload.length < 8) return undefined;
    const id = payload.readUInt32LE(4);
    const reply = (status: number, consoleId: number, ...rest: Buffer[]): Buffer =>
      Buffer.concat([
        Buffer.of(payload.readUInt8(0), status, type === PAYLOAD.openRequest ? PRIVILEGES.ADMINISTRATOR : 0, 0),
        uint32(consoleId),
        ...rest,
      ]);

    if (type === PAYLOAD.openRequest) {
      const suite = decodeAlgorithms(payload.subarray(8));
      if (!suite || !this.#options.suites.includes(suite)) return reply(RAKP_STATUS.noCipherSuite, id);
      return reply(RAKP_STATUS.ok, id, uint32(this.#open(suite, id)), encodeAlgorithms(suite));
    }
    const slot = this.#slots.get(id);
    const [status, ...rest] =
      (slot && (type === PAYLOAD.rakp1 ? this.#challenge(slot, id, payload) : this.#confirm(slot, payload))) ?? [];
    if (status !== RAKP_STATUS.ok) this.#slots.delete(id);
    return slot && status !== undefined ? reply(status, slot.consoleId, ...rest) : undefined;
  }

  /** Real BMCs time sessions out. This one drops the oldest when it is full. */
  #open(suite: CipherSuite, consoleId: number): number {
    const [oldest = 0] = this.#slots.keys();
    if (this.#slots.size >= MAX_SESSIONS) this.#slots.delete(oldest);
    const id = randomInt(1, 2 ** 32);
    this.#slots.set(id, { suite, consoleId, sent: 0 });
    return id;
  }

  #challenge(slot: Slot, bmcId: number, rakp1: Buffer): [number, ...Buffer[]] {
    const { guid, password } = this.#options;
    const username = rakp1.subarray(28, 28 + (rakp1[27] ?? 0));
    if (rakp1.length < 28 || String(username) !== this.#options.username) return [RAKP_STATUS.unauthorisedName];
    const { suite, consoleId } = slot;
    // A retransmission gets the same challenge, since the console may go on with either answer.
    slot.handshake ??= {
      suite,
      consoleId,
      bmcId,
      guid,
      username,
      consoleRandom: rakp1.subarray(8, 24),
      bmcRandom: nonce(),
      role: rakp1.readUInt8(24),
      password: Buffer.from(password),
    };
    return [RAKP_STATUS.ok, slot.handshake.bmcRandom, guid, bmcProof(slot.handshake)];
  }

  #confirm(slot: Slot, rakp3: Buffer): [number, ...Buffer[]] | undefined {
    if (!slot.handshake || rakp3[1] !== RAKP_STATUS.ok) return undefined;
    if (!proves(rakp3.subarray(8), consoleProof(slot.handshake))) return [RAKP_STATUS.invalidIntegrityCheck];
    if (!slot.keys) this.logins++;
    slot.keys = deriveKeys(slot.handshake);
    return [RAKP_STATUS.ok, keyProof(slot.handshake)];
  }
}
