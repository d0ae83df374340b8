import { sha256 } from '../../platform/hash.ts';
import type { IpmiClient } from '../../protocols/ipmi/client.ts';
import type { SensorRecord } from '../../protocols/ipmi/sdr.ts';
import { decodeRecord } from '../../protocols/ipmi/sdr.ts';
import { readRepository, readSensor, repositoryVersion } from '../../protocols/ipmi/sensors.ts';
import type { Call, Sensor } from '../interfaces.ts';
import { askerFor, clientOf } from './bmc.ts';

type Records = readonly SensorRecord[];

/** Reading a repository takes hundreds of calls, so it is kept for as long as the pool keeps the BMC's client. */
const repositories = new WeakMap<IpmiClient, { readonly version: string; readonly records: Promise<Records> }>();

/** A fleet has few models of machine, and those of one model share one copy. */
const byContent = new Map<string, WeakRef<Records>>();
const forgetting = new FinalizationRegistry((key: string) => byContent.get(key)?.deref() ?? byContent.delete(key));

function decodeShared(repository: readonly Buffer[]): Records {
  const key = sha256(Buffer.concat(repository));
  const known = byContent.get(key)?.deref();
  if (known) return known;
  const records = repository.flatMap(decodeRecord);
  byContent.set(key, new WeakRef(records));
  forgetting.register(records, key);
  return records;
}

export async function sensorRecords(call: Call): Promise<Records> {
  const [client, ask] = [clientOf(call), askerFor(call)];
  const version = await repositoryVersion(ask);
  if (version === undefined) return [];
  const kept = repositories.get(client);
  if (kept?.version === version) return kept.records;
  const records = readRepository(ask).then(decodeShared);
  repositories.set(client, { version, records });
  records.catch(() => repositories.delete(client));
  return records;
}

const KIND_BY_TYPE: readonly Sensor['kind'][] = ['other', 'temperature', 'voltage', 'current', 'fan'];
const POWER_SUPPLY = 0x08;

/** The unit goes first, since vendors file watts under current, power supply or "other" as they please. */
function kindOf({ unit, sensorType }: SensorRecord): Sensor['kind'] {
  if (unit === 'watts') return 'power';
  return KIND_BY_TYPE[sensorType] ?? (sensorType === POWER_SUPPLY ? 'power' : 'other');
}

export async function readSensors(call: Call): Promise<Sensor[]> {
  const ask = askerFor(call);
  const sensors: Sensor[] = [];
  for (const record of await sensorRecords(call)) {
    if (record.eventOnly) continue;
    const { value, health } = await readSensor(ask, record);
    sensors.push({ name: record.name, kind: kindOf(record), value, unit: record.unit, health });
  }
  return sensors;
}
