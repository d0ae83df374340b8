/** Changes records on a primary server (RFC 2136). */
import { randomInt } from 'node:crypto';
import { messageOf, Problem } from '../../model/problem.ts';
import { hostPort } from '../../platform/hosts.ts';
import type { DnsRecord, Message } from './message.ts';
import { CLASS, decodeDns, FLAG, OPCODE, TYPE } from './message.ts';
import type { Peer } from './transport.ts';
import { exchange } from './transport.ts';
import type { TsigKey } from './tsig.ts';
import { sign, signatureFault } from './tsig.ts';

const TIMEOUT_MS = 10_000;
/** So many of the longest records still fit in one message. */
export const CHANGES_PER_UPDATE = 150;

export class Primary {
  readonly #peer: Peer;
  readonly #key: TsigKey;

  constructor(peer: Peer, key: TsigKey) {
    this.#peer = peer;
    this.#key = key;
  }

  /** The zone that holds a name, if this server has one. */
  async zoneOf(name: string): Promise<string | undefined> {
    const { flags, answers, authorities } = await this.#ask(OPCODE.query, name, []);
    const soa = [...answers, ...authorities].find(({ type }) => type === TYPE.SOA);
    return flags & FLAG.authoritative ? soa?.name.toLowerCase() : undefined;
  }

  /** All of it or nothing. Other records of the same names stay. Returns the refusal, if there is one. */
  async update(zone: string, action: 'add' | 'remove', records: readonly DnsRecord[]): Promise<string | undefined> {
    const changes = action === 'add' ? records : records.map((record) => ({ ...record, class: CLASS.NONE, ttl: 0 }));
    const { rcode } = await this.#ask(OPCODE.update, zone, changes);
    return rcode === 'NOERROR' ? undefined : rcode;
  }

  /** Questions are signed too, since the key may be what chooses the server's view. */
  async #ask(opcode: number, name: string, authorities: readonly DnsRecord[]): Promise<Required<Message>> {
    const fail = (what: string): Problem =>
      new Problem('upstream', `The name server ${hostPort(this.#peer.address, this.#peer.port)} ${what}.`);
    const questions = [{ name, type: TYPE.SOA, class: CLASS.IN }];
    const message: Message = { id: randomInt(0x10000), opcode, flags: 0, rcode: 'NOERROR', questions, authorities };
    const { bytes, mac } = sign(message, this.#key, Date.now());
    const reply = await exchange(this.#peer, 'tcp', bytes, AbortSignal.timeout(TIMEOUT_MS)).catch((error: unknown) => {
      throw fail(`did not answer (${messageOf(error)})`);
    });
    const answer = decodeDns(reply);
    if (!answer) throw fail('sent a malformed answer');
    const fault = signatureFault(reply, answer, this.#key, mac);
    if (fault) throw fail(`${fault}. Ours is ${this.#key.name}, hmac-${this.#key.hash}`);
    return answer;
  }
}
