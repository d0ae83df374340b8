/** What the built-in DNS server knows, forward and reverse. Pure. */
import { isWithin } from '../model/domain.ts';
import type { Names } from '../model/hosts.ts';
import { OWN_NAMES } from '../model/hosts.ts';
import type { Cidr, Ip } from '../model/ip.ts';
import { cidrOf, sameFamily } from '../model/ip.ts';
import type { DnsRecord, Message, Question } from '../protocols/dns/message.ts';
import { TYPE } from '../protocols/dns/message.ts';
import { addressRecord, nameRecord, soaRecord } from '../protocols/dns/records.ts';
import { parseReverseName, reverseName } from '../protocols/dns/reverse.ts';

interface ZoneSettings {
  readonly zone: string;
  readonly ttl: number;
  /** Ours, on the interface that the question came in on. */
  readonly address: Ip;
  readonly servesOnie: boolean;
  /** Those in which an address that no host has is known to have no name. */
  readonly networks: readonly Cidr[];
}

export type Finding = Pick<Message, 'rcode' | 'answers' | 'authorities'>;

/** A name that is ours to answer for. Without `records` it does not exist. */
interface Place {
  readonly apex: string;
  readonly records: readonly DnsRecord[] | undefined;
}

const holds = (outer: Cidr, inner: Cidr): boolean =>
  sameFamily(outer.network, inner.network) &&
  outer.prefix <= inner.prefix &&
  cidrOf(inner.network, outer.prefix).network === outer.network;

export class Zone {
  readonly #settings: ZoneSettings;
  readonly #server: string;
  readonly #addresses: Map<string, readonly Ip[]>;
  readonly #names = new Map<Ip, string>();

  constructor(settings: ZoneSettings, names: Names) {
    const { zone, address, servesOnie } = settings;
    this.#settings = settings;
    this.#server = `${OWN_NAMES.server}.${zone}`;
    this.#addresses = new Map(names.addresses).set(this.#server, [address]);
    for (const [name, own] of this.#addresses) {
      for (const each of own) this.#names.set(each, name);
      // A resolver that is told that rack1.ZONE does not exist takes it that a.rack1.ZONE does not either (RFC 8020).
      for (let above = name; above !== zone; ) {
        above = above.slice(above.indexOf('.') + 1);
        if (!this.#addresses.has(above) && above !== zone) this.#addresses.set(above, []);
      }
    }
    if (servesOnie) this.#addresses.set(`${OWN_NAMES.onie}.${zone}`, [address]);
  }

  /** `undefined` if the name is not ours. */
  find(question: Question): Finding | undefined {
    const { zone, ttl } = this.#settings;
    const name = question.name.toLowerCase();
    const place = isWithin(zone, name) ? this.#forward(name) : this.#reverse(name);
    if (!place) return undefined;
    const soa = soaRecord(place.apex, ttl, this.#server);
    const records = name === place.apex ? [soa, nameRecord(name, ttl, 'NS', this.#server)] : place.records;
    const answers = (records ?? [])
      .filter(({ type }) => question.type === type || question.type === TYPE.ANY)
      .map((record) => ({ ...record, name: question.name }));
    return { rcode: records ? 'NOERROR' : 'NXDOMAIN', answers, authorities: answers.length > 0 ? [] : [soa] };
  }

  #forward(name: string): Place {
    const { zone, ttl } = this.#settings;
    return { apex: zone, records: this.#addresses.get(name)?.map((address) => addressRecord(name, ttl, address)) };
  }

  #reverse(name: string): Place | undefined {
    const asked = parseReverseName(name);
    if (!asked) return undefined;
    const isWhole = name === reverseName(asked.network);
    const host = isWhole ? this.#names.get(asked.network) : undefined;
    const network = this.#settings.networks.find((cidr) => holds(cidr, asked));
    if (!network && !host) return undefined;
    const records = host ? [nameRecord(name, this.#settings.ttl, 'PTR', host)] : isWhole ? undefined : [];
    return { apex: reverseName(asked.network, (network ?? asked).prefix), records };
  }
}
