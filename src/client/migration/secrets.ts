/** Puts what Ironic's database has in the place of what its API has masked. */
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, stringsIn } from '../../model/json.ts';
import { MASK } from '../../model/secrets.ts';
import type { SecretKind } from '../../store/ironic-database.ts';
import { readIronicSecrets } from '../../store/ironic-database.ts';

const isMasked = (value: Json | undefined): boolean => stringsIn(value ?? null).some((text) => text.includes(MASK));

/** A password from an old dump, or from another record, must not be taken for this one's. */
function agrees(shown: Json | undefined, stored: Json | undefined): boolean {
  if (typeof shown === 'string' && shown.includes(MASK)) return stored !== undefined;
  if (Array.isArray(shown) && Array.isArray(stored))
    return shown.length === stored.length && shown.every((item, at) => agrees(item, stored[at]));
  if (!isObject(shown) || !isObject(stored)) return shown === stored;
  return Object.keys({ ...shown, ...stored }).every((key) => agrees(shown[key], stored[key]));
}

/** Each gives the record with its secrets, or nothing if what is stored is not what was shown. */
type Mender = (record: JsonObject, stored: readonly JsonObject[]) => JsonObject | undefined;

const fields =
  (...names: string[]): Mender =>
  (record, stored) =>
    names.every((name, at) => agrees(record[name] ?? {}, stored[at]))
      ? { ...record, ...Object.fromEntries(names.map((name, at) => [name, stored[at] ?? {}])) }
      : undefined;

const steps: Mender = (record, stored) => {
  const left = [...stored];
  const mended = [record.steps ?? []].flat().map((step) => {
    const at = isObject(step) ? left.findIndex((args) => agrees(step.args, args)) : -1;
    return isObject(step) && at >= 0 ? { ...step, args: left.splice(at, 1)[0] ?? {} } : null;
  });
  return mended.includes(null) ? undefined : { ...record, steps: mended };
};

const KINDS: Readonly<Record<SecretKind, readonly [masked: string[], Mender]>> = {
  nodes: [['driver_info', 'instance_info'], fields('driver_info', 'instance_info')],
  targets: [['properties'], fields('properties')],
  deploy_templates: [['steps'], steps],
  runbooks: [['steps'], steps],
};

/** Returns a function that gives one of these records with its secrets, or else the reason why it cannot. */
export async function unmasker(
  database: string | undefined,
  kind: SecretKind,
  records: readonly JsonObject[],
): Promise<(record: JsonObject) => JsonObject | string> {
  const [names, mend] = KINDS[kind];
  const lacksSecrets = (record: JsonObject): boolean => names.some((name) => isMasked(record[name]));
  const uuids = records.filter(lacksSecrets).map(({ uuid }) => String(uuid));
  const stored = database === undefined ? undefined : await readIronicSecrets(database, kind, uuids);
  return (record) => {
    if (!lacksSecrets(record)) return record;
    if (!stored) return "Ironic's API masks its secrets. Give --ironic-database or IRONIC_DATABASE.";
    return (
      mend(record, stored.get(String(record.uuid)) ?? []) ??
      "Ironic's database does not have what its API shows. It has changed just now, or that database is another one."
    );
  };
}
