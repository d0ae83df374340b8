/** A node's own parameters and profiles, and what they come to with the library's. */
import type { Kit } from '../drivers/interfaces.ts';
import { refuseAll } from '../model/hardware/library.ts';
import { ALIASES } from '../model/hardware/parameters.ts';
import type { Identity, NodeHardware } from '../model/hardware/params.ts';
import { NO_HARDWARE, resolve, withValues } from '../model/hardware/params.ts';
import { vendorName } from '../model/hardware/schemas.ts';
import type { Declared } from '../model/hardware/tasks.ts';
import { wordOf } from '../model/inspection/inventory.ts';
import { nodeForRules } from '../model/inspection/writable.ts';
import type { JsonObject } from '../model/json.ts';
import { own } from '../model/json.ts';
import { objectOf } from '../model/loose-json.ts';
import type { Node } from '../model/node.ts';
import { problemsOf } from '../model/problem.ts';
import { newUuid } from '../model/uuid.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { readFacts, writeFacts } from '../store/facts.ts';
import { libraryOf } from './content.ts';

export async function recordOf(db: Reader, { vault }: Kit, uuid: string): Promise<NodeHardware> {
  const stored = await readFacts(db, uuid, 'hardware');
  return stored ? { ...NO_HARDWARE, ...JSON.parse(vault.open(stored.sealed)) } : NO_HARDWARE;
}

/** The unit must have read the node. */
export async function updateRecord(
  tx: Tx,
  kit: Kit,
  uuid: string,
  change: (record: NodeHardware) => NodeHardware,
): Promise<undefined> {
  const before = await recordOf(tx, kit, uuid);
  const after = change(before);
  const inputsOf = ({ profiles, values }: NodeHardware): string => JSON.stringify([profiles, values]);
  const revision = inputsOf(before) === inputsOf(after) ? before.revision : newUuid();
  await writeFacts(tx, uuid, 'hardware', { sealed: kit.vault.seal(JSON.stringify({ ...after, revision })) });
}

export const identityOf = (manufacturer?: string, model?: string, serial?: string): Identity | null =>
  manufacturer && model ? { vendor: vendorName(manufacturer), model, serial: serial ?? null } : null;

/** `amend` shows what it would be after a change that is not stored. */
export async function declaredFor(
  db: Reader,
  kit: Kit,
  node: Node,
  amend: (record: NodeHardware) => NodeHardware = (record) => record,
): Promise<Declared> {
  const library = await libraryOf(db, kit);
  const stored = amend(await recordOf(db, kit, node.uuid));
  const profiles = library.all('profile');
  // An inventory is bulky, so it is read only if classification has a use for it.
  const wanted = profiles.some(({ match }) => match) || (profiles.length > 0 && !stored.identity);
  const { inventory = {}, plugin_data = {} } = (wanted && (await readFacts(db, node.uuid, 'inventory'))) || {};
  const { manufacturer, product_name, serial_number } = objectOf(inventory.system_vendor);
  const identity = stored.identity ?? identityOf(wordOf(manufacturer), wordOf(product_name), wordOf(serial_number));
  const record = { ...stored, identity };
  return { library, record, params: resolve(library, record, { node: nodeForRules(node), inventory, plugin_data }) };
}

/** Differs once anything that is declared for the node does. */
export const premiseOf = ({ library, record, params }: Declared): string =>
  [library.revision, record.revision, ...params.attached.map(({ profile }) => profile.name)].join(' ');

interface Amendment {
  /** `null` removes one. */
  readonly params: JsonObject;
  readonly attach: readonly string[];
  readonly detach: readonly string[];
}

/** Refuses it whole, naming all that is wrong. */
export async function amendNode(tx: Tx, kit: Kit, node: Node, { params, attach, detach }: Amendment): Promise<void> {
  const library = await libraryOf(tx, kit);
  await updateRecord(tx, kit, node.uuid, (record) => {
    const given = Object.entries(library.unmasked(params, record.values));
    const removed = given.filter(([, value]) => value === null).map(([name]) => own(ALIASES, name) ?? name);
    const set = Object.fromEntries(given.filter(([, value]) => value !== null));
    const { values, problems } = library.checkValues(set, 'node');
    refuseAll([
      ...problems,
      ...removed.flatMap((name) => (name in record.values ? [] : problemsOf(() => library.nameOf(name)))),
      ...[...attach, ...detach.filter((name) => !record.profiles.includes(name))].flatMap((name) =>
        library.missing('profile', name),
      ),
    ]);
    const profiles = [...new Set([...record.profiles, ...attach])].filter((name) => !detach.includes(name));
    return withValues(
      { ...record, profiles },
      { ...Object.fromEntries(removed.map((name) => [name, null])), ...values },
    );
  });
}

interface ShownParameters {
  readonly identity: Identity | null;
  /** In order of precedence. */
  readonly profiles: readonly { readonly name: string; readonly reason: string }[];
  readonly parameters: readonly {
    readonly name: string;
    readonly value: unknown;
    readonly sources: readonly string[];
  }[];
}

export function showParameters(
  { library, record, params }: Declared,
  { defaults, secrets }: { readonly defaults?: boolean; readonly secrets?: boolean },
): ShownParameters {
  const names = [...new Set([...params.names, ...(defaults ? library.parameterNames : [])])].sort();
  const gone = record.profiles.filter((name) => !library.find('profile', name));
  return {
    identity: record.identity,
    profiles: [
      ...params.attached.map(({ profile: { name }, reason }) => ({ name, reason })),
      ...gone.map((name) => ({ name, reason: 'attached, but it has been deleted' })),
    ],
    parameters: names.flatMap((name) => {
      const found = params.find(name);
      return found
        ? [{ name, value: secrets ? found.value : library.masked(name, found.value), sources: found.sources }]
        : [];
    }),
  };
}
