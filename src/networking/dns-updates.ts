/** Keeps the fleet's names on the site's own name server. It takes back only what it put there. */
import type { NameRecord } from '../model/hosts.ts';
import { namesOf, recordsOf } from '../model/hosts.ts';
import { formatIp } from '../model/ip.ts';
import { invalid, Problem } from '../model/problem.ts';
import { readTextFile } from '../platform/reading.ts';
import type { Settings } from '../platform/settings.ts';
import type { DnsRecord } from '../protocols/dns/message.ts';
import { addressRecord, nameRecord } from '../protocols/dns/records.ts';
import { reverseName } from '../protocols/dns/reverse.ts';
import { parseKeyFile } from '../protocols/dns/tsig.ts';
import { CHANGES_PER_UPDATE, Primary } from '../protocols/dns/update.ts';
import type { Store } from '../store/engine.ts';
import { takeTurn } from '../store/meta.ts';
import { publishedNames, readHosts } from '../store/names.ts';

/** Adding a record twice does nothing, so everything is sent again now and then, in case the server has lost some. */
const REFRESH_MS = 3600_000;

/** `undefined` if no updates are wanted. The key is read each time, so that it can be changed with no restart. */
export async function primaryOf({ dns }: Settings): Promise<Primary | undefined> {
  const { zone, update_server, update_key_file, remote_port } = dns;
  if (update_server === undefined) return undefined;
  if (!zone || !update_key_file) throw invalid('[dns] update_server needs zone and update_key_file too.');
  const key = parseKeyFile(await readTextFile(update_key_file), update_key_file);
  return new Primary({ address: formatIp(update_server), port: remote_port }, key);
}

const onWire = ({ direction, name, address }: NameRecord, ttl: number): DnsRecord =>
  direction === 'forward' ? addressRecord(name, ttl, address) : nameRecord(reverseName(address), ttl, 'PTR', name);

/** Records are grouped by the name above their own, and those of a group are taken to share a zone. */
function* batchesOf(records: readonly NameRecord[]): Generator<[above: string, batch: NameRecord[]]> {
  const groups = new Map<string, NameRecord[]>();
  for (const record of records) {
    const above = onWire(record, 0).name.replace(/^[^.]+\./, '');
    if (!groups.get(above)?.push(record)) groups.set(above, [record]);
  }
  for (const [above, group] of groups)
    for (let at = 0; at < group.length; at += CHANGES_PER_UPDATE)
      yield [above, group.slice(at, at + CHANGES_PER_UPDATE)];
}

export class NamePublisher {
  readonly #store: Store;
  readonly #settings: Settings;
  /** Keys of the records that the server has taken from this process. */
  readonly #confirmed = new Set<string>();
  #refreshAt = 0;

  constructor(store: Store, settings: Settings) {
    this.#store = store;
    this.#settings = settings;
  }

  /** For when another process may be changing the records. */
  forget(): void {
    this.#confirmed.clear();
    this.#refreshAt = Date.now() + REFRESH_MS;
  }

  /** A zone that the server lacks or refuses does not hold up the others. The error then names them all. */
  async publish(signal: AbortSignal): Promise<void> {
    const [store, { zone, ttl }] = [this.#store, this.#settings.dns];
    const primary = await primaryOf(this.#settings);
    if (!primary) return;
    if (Date.now() >= this.#refreshAt) this.forget();
    const wanted = recordsOf(namesOf(await readHosts(store.read, Date.now()), zone));
    const keys = new Set(wanted.map(({ key }) => key));
    const stale = (await publishedNames.list(store.read)).filter(({ key }) => !keys.has(key));
    const among = (batch: readonly NameRecord[]): { key: { oneOf: string[] } } => ({
      key: { oneOf: batch.map(({ key }) => key) },
    });

    const faults = new Set<string>();
    const zoneOf = async (above: string): Promise<string | undefined> => {
      signal.throwIfAborted();
      return primary.zoneOf(above);
    };
    const send = async (action: 'add' | 'remove', within: string, batch: readonly NameRecord[]): Promise<boolean> => {
      const refusal = await primary.update(
        within,
        action,
        batch.map((record) => onWire(record, ttl)),
      );
      if (refusal) faults.add(`it answered ${refusal} for the zone ${within}`);
      return !refusal;
    };

    for (const [above, batch] of batchesOf(stale)) {
      for (const { key } of batch) this.#confirmed.delete(key);
      const within = await zoneOf(above);
      // A zone that is missing may only be loading, so its records stay noted.
      if (within && (await send('remove', within, batch)))
        await store.write((tx) => publishedNames.delete(tx, among(batch)));
    }
    for (const [above, batch] of batchesOf(wanted.filter(({ key }) => !this.#confirmed.has(key)))) {
      const within = await zoneOf(above);
      if (!within) {
        faults.add(`it has no zone for ${above}`);
        continue;
      }
      await store.write(async (tx) => {
        await takeTurn(tx, 'names');
        const known = new Set((await publishedNames.list(tx, among(batch))).map(({ key }) => key));
        for (const record of batch) if (!known.has(record.key)) await publishedNames.insert(tx, record);
      });
      if (await send('add', within, batch)) for (const { key } of batch) this.#confirmed.add(key);
    }
    if (faults.size > 0)
      throw new Problem(
        'upstream',
        `The name server lacks some of the fleet's names: ${[...faults].slice(0, 10).join('; ')}.`,
      );
  }
}
