/** Defining switches, one at a time or as a plan. Both go through the same checks. */
import { isDeepStrictEqual } from 'node:util';
import { subnetHolding } from '../model/address.ts';
import { newEntity } from '../model/entity.ts';
import { inRange } from '../model/ip.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { stringsIn } from '../model/json.ts';
import { groupBy } from '../model/lists.ts';
import type { Change, Finding, Plan } from '../model/plan.ts';
import { change } from '../model/plan.ts';
import { conflict, invalid } from '../model/problem.ts';
import { MASK, restoreSecrets } from '../model/secrets.ts';
import type { Switch, SwitchAccess, SwitchDefinition } from '../model/switch.ts';
import { historyWith, SWITCH_DEFAULTS, showSwitch } from '../model/switch.ts';
import { reserveAddress } from '../networking/addresses.ts';
import { sealPlan } from '../platform/seal-plan.ts';
import type { Services } from '../provisioning/services.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { switches } from '../store/switches.ts';
import { addresses, revise } from '../store/tables.ts';
import { lookAgain, takeDiscoveryTurn } from './sightings.ts';

type Kit = Pick<Services, 'vault' | 'subnets'>;

interface Edit {
  readonly before: Switch | undefined;
  readonly after: Switch;
  /** The names of the inputs that differ. */
  readonly fields: readonly string[];
}

function edit({ vault }: Kit, before: Switch | undefined, { snmp, ssh, ...given }: SwitchDefinition): Edit {
  const base: Switch = before ?? { ...SWITCH_DEFAULTS, ...newEntity(), name: given.name };
  const stored = vault.unveil(base.access);
  const sent = { snmp: snmp === undefined ? stored.snmp : snmp, ssh: ssh === undefined ? stored.ssh : ssh };
  const access = restoreSecrets(sent, stored) as SwitchAccess;
  if (stringsIn(access).includes(MASK))
    throw invalid(`Switch ${given.name} has no stored secret for ${MASK} to stand for.`);
  const was: Record<string, unknown> = { ...base, ...stored };
  const fields = Object.entries({ ...given, ...access })
    .filter(([field, value]) => !isDeepStrictEqual(value, was[field]))
    .map(([field]) => field);
  // It never got as far as a key, and this asks for another try.
  if (given.host_key === null && base.host_key === null && base.secure_failures > 0) fields.push('host_key');
  return { before, after: { ...base, ...(given as Partial<Switch>), access: vault.veil(access) }, fields };
}

const UNIQUE: Readonly<Record<string, (each: Switch) => string | null>> = {
  address: ({ address }) => (address === null ? null : formatIpv4(address)),
  MAC: ({ mac }) => mac,
  port: ({ parent, parent_port }) => parent && parent_port && `${parent} ${parent_port}`,
};

/** The values that one of the edited records shares with another. */
export function clashes<T extends { readonly name: string }>(
  noun: string,
  all: readonly T[],
  unique: Readonly<Record<string, (each: T) => string | null>>,
  edited: readonly { readonly name: string }[],
): Finding[] {
  const names = new Set(edited.map(({ name }) => name));
  return Object.entries(unique).flatMap(([what, keyOf]) =>
    [...groupBy(all, (each) => keyOf(each) ?? '')]
      .filter(([value, group]) => value && group.length > 1)
      .flatMap(([value, group]) =>
        group.map(({ name }, at) => ({
          subject: name,
          kind: `repeated ${what}`,
          message: `${noun} ${group[at === 0 ? 1 : 0]?.name} has the ${what} ${value} too.`,
        })),
      )
      .filter(({ subject }) => names.has(subject)),
  );
}

type Addressed = Pick<Switch, 'address' | 'mac'>;

/** Why an address cannot be planned for a device. */
export async function addressFault(db: Reader, kit: Kit, { address, mac }: Addressed): Promise<string | undefined> {
  if (address === null) return undefined;
  const holder = await addresses.find(db, { address, kind: 'reserved' });
  if (holder && holder.mac !== mac) return `${formatIpv4(address)} is reserved for ${holder.mac}.`;
  // Until its MAC is known, nothing would keep the address from being leased to another machine.
  const range = mac ? undefined : subnetHolding(kit.subnets, address)?.range;
  return range && inRange(range, address)
    ? `${formatIpv4(address)} is in the DHCP range. Plan one outside.`
    : undefined;
}

async function faultOf(db: Reader, kit: Kit, { before, after }: Edit): Promise<string | undefined> {
  const { name, parent, parent_port, address } = after;
  if ((parent === null) !== (parent_port === null)) return 'A parent and a port on it go together.';
  if (parent === name) return 'A switch cannot be its own parent.';
  return address === before?.address ? undefined : addressFault(db, kit, after);
}

function changeOf({ before, after, fields }: Edit): Change {
  const part = (whole: Switch): JsonObject =>
    Object.fromEntries(Object.entries(showSwitch(whole)).filter(([key]) => fields.includes(key)) as [string, Json][]);
  const place = after.parent ? ` on ${after.parent} port ${after.parent_port}` : '';
  return change({
    subject: after.name,
    kind: 'switch',
    action: before ? 'update' : 'create',
    summary: before ? `change ${fields.join(', ')}` : `define${place}`,
    before: before ? part(before) : null,
    after: part(after),
  });
}

/** Switches that are not named stay as they are. */
export async function planSwitches(
  db: Reader,
  kit: Kit,
  wanted: readonly SwitchDefinition[],
): Promise<{ plan: Plan; edits: Edit[] }> {
  const all = new Map((await switches.list(db)).map((each) => [each.name, each]));
  const edits = wanted
    .map((definition) => edit(kit, all.get(definition.name), definition))
    .filter(({ before, fields }) => !before || fields.length > 0);
  for (const { after } of edits) all.set(after.name, after);

  const problems = clashes(
    'Switch',
    [...all.values()],
    UNIQUE,
    edits.map(({ after }) => after),
  );
  for (const [subject, group] of groupBy(wanted, ({ name }) => name))
    if (group.length > 1) problems.push({ subject, kind: 'repeated name', message: 'It is defined twice.' });
  for (const each of edits) {
    const message = await faultOf(db, kit, each);
    if (message) problems.push({ subject: each.after.name, kind: 'bad definition', message });
  }
  const warnings = edits
    .filter(({ after: { parent } }) => parent && !all.has(parent))
    .map(({ after: { name, parent } }) => ({
      subject: name,
      kind: 'unknown parent',
      message: `It cannot be discovered until its parent ${parent} is defined.`,
    }));
  return { plan: sealPlan({ changes: edits.map(changeOf), problems, warnings }), edits };
}

/** Keeps a device's DHCP reservation in step with its address and MAC. */
export async function publish(tx: Tx, kit: Kit, before: Addressed | undefined, after?: Addressed): Promise<void> {
  if (before?.address === after?.address && before?.mac === after?.mac) return;
  if (before?.address && before.mac)
    await addresses.delete(tx, { address: before.address, mac: before.mac, kind: 'reserved' });
  if (after?.address && after.mac && subnetHolding(kit.subnets, after.address))
    await reserveAddress(tx, kit.subnets, after.address, after.mac);
}

export async function saveSwitch(tx: Tx, kit: Kit, before: Switch | undefined, after: Switch): Promise<Switch> {
  await publish(tx, kit, before, after);
  if (before) return revise(tx, switches, before, after);
  await switches.insert(tx, after);
  return after;
}

/** `agree` sees the plan as it is in this transaction, and throws if it is not to be applied. */
export async function defineSwitches(
  tx: Tx,
  kit: Kit,
  wanted: readonly SwitchDefinition[],
  agree: (plan: Plan) => void,
): Promise<number> {
  await takeDiscoveryTurn(tx);
  const { plan, edits } = await planSwitches(tx, kit, wanted);
  agree(plan);
  for (const { before, after, fields } of edits) {
    const history = historyWith(after, before ? `Changed: ${fields.join(', ')}` : 'Defined');
    const wasSecured = after.state === 'configured' || after.secure_failures > 0;
    const again = wasSecured && fields.some((field) => ['snmp', 'ssh', 'host_key'].includes(field));
    await saveSwitch(tx, kit, before, {
      ...after,
      history,
      ...(again && { secure_at: Date.now(), secure_failures: 0 }),
    });
  }
  if (edits.length > 0) await lookAgain(tx, 'switches');
  return edits.length;
}

/** Every unit that changes a switch starts here, or with `defineSwitches`. */
export async function lockSwitch(tx: Tx, name: string): Promise<Switch | undefined> {
  await takeDiscoveryTurn(tx);
  return switches.get(tx, name);
}

/** Stores what `decide` makes of a switch as it is now, unless another device has taken its place since it was seen. */
export function reviseSwitch(
  kit: Services,
  seen: Switch,
  decide: (now: Switch) => Partial<Switch> | undefined,
): Promise<Switch | undefined> {
  return kit.store.write(async (tx) => {
    const now = await lockSwitch(tx, seen.name);
    const change = now?.uuid === seen.uuid && now.mac === seen.mac && decide(now);
    return now && change ? saveSwitch(tx, kit, now, { ...now, ...change }) : undefined;
  });
}

export async function defineSwitch(tx: Tx, kit: Kit, wanted: SwitchDefinition, as: 'new' | 'known'): Promise<Switch> {
  const exists = Boolean(await lockSwitch(tx, wanted.name));
  if (exists && as === 'new') throw conflict(`A switch with name ${wanted.name} already exists.`);
  if (!exists && as === 'known') throw switches.missing(wanted.name);
  await defineSwitches(tx, kit, [wanted], ({ problems }) => {
    if (problems.length > 0) throw invalid(problems.map(({ message }) => message).join(' '));
  });
  return switches.require(tx, wanted.name);
}

export async function deleteSwitch(tx: Tx, kit: Kit, name: string): Promise<void> {
  const doomed = await lockSwitch(tx, name);
  if (!doomed) throw switches.missing(name);
  const child = await switches.find(tx, { parent: name });
  if (child) throw conflict(`Switch ${name} is the parent of ${child.name}. Delete or move its children first.`);
  await publish(tx, kit, doomed);
  await switches.delete(tx, { name });
}
