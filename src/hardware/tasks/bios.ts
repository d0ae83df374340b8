/** BIOS settings, in as many passes as they take. */
import { applySettings } from '../../drivers/redfish/bios.ts';
import { isUnique } from '../../model/hardware/baseline.ts';
import type { Difference } from '../../model/hardware/check.ts';
import type { JsonObject } from '../../model/json.ts';
import { isObject, own } from '../../model/json.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { MASK } from '../../model/secrets.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { attributesOf, readBios, readRegistry } from '../../protocols/redfish/bios.ts';
import type { BiosValue, CheckedSetting, Registry } from '../../protocols/redfish/bios-registry.ts';
import { checkSettings, describeSettings, isSecret, stemOf } from '../../protocols/redfish/bios-registry.ts';
import type { BuiltIn, Subject, Work } from '../subject.ts';
import { argsOf, begin, carryOn, debug, leave, redfishOf, setOutputs } from '../subject.ts';

/** Two settings could undo each other for ever. */
const MAX_PASSES = 8;

export async function currentBios(subject: Subject): Promise<JsonObject> {
  const attributes = attributesOf(await readBios(redfishOf(subject, 'bios')));
  const shown = Object.entries(attributes).map(([name, value]) => [
    name,
    typeof value === 'string' && value && isSecret(name, undefined) ? MASK : value,
  ]);
  return Object.fromEntries(shown);
}

/** What can be set, and is not this machine's alone. */
export async function biosBaseline(subject: Subject): Promise<JsonObject> {
  const machine = redfishOf(subject, 'bios');
  const bios = await readBios(machine);
  const [attributes, registry] = [attributesOf(bios), await readRegistry(machine, bios)];
  const stems = Object.keys(attributes).map(stemOf);
  const kept = describeSettings(attributes, registry).filter(({ name, value, read_only, unique }) => {
    const rule = registry.get(name);
    if (!value || typeof attributes[name] === 'object' || read_only || unique || isSecret(name, rule)) return false;
    return !rule?.entry.flag('Immutable') && !isUnique(name, value, subject.record.identity?.serial);
  });
  const portable = (name: string): string =>
    stems.indexOf(stemOf(name)) === stems.lastIndexOf(stemOf(name)) ? stemOf(name) : name;
  return Object.fromEntries(kept.map(({ name }) => [portable(name), attributes[name] ?? null]));
}

interface Review {
  readonly due: readonly CheckedSetting[];
  readonly now: JsonObject;
}

async function review(subject: Subject): Promise<Review> {
  const { params } = subject;
  const target = Object.entries(params.get('bios-target-configuration'));
  if (target.length === 0) return { due: [], now: {} };
  const nested = target.filter(([, value]) => typeof value === 'object').map(([name]) => name);
  if (nested.length > 0)
    throw invalid(`These BIOS settings must be text, a number or a boolean: ${nested.join(', ')}.`);
  const request = target.map(([name, value]) => ({ name, value: value as BiosValue }));
  const machine = redfishOf(subject, 'bios');
  const bios = await readBios(machine);
  const now = attributesOf(bios);
  const sent = params.get('bios-applied-passwords') ?? {};
  const dueBy = (registry: Registry): CheckedSetting[] =>
    checkSettings(request, now, registry).filter(({ name, value, secret }) => value !== own(secret ? sent : now, name));
  // A registry can have megabytes, and a machine that is in step has no need of it.
  const differs = problemsOf(() => {
    if (dueBy(new Map()).length > 0) throw invalid('It differs.');
  });
  return { now, due: differs.length > 0 ? dueBy(await readRegistry(machine, bios)) : [] };
}

const attemptOf = (due: readonly CheckedSetting[]): JsonObject =>
  Object.fromEntries(due.map(({ name, value, secret }) => [name, secret ? MASK : value]));

function isStuck({ due }: Review, { params }: Subject): boolean {
  const last = params.get('bios-last-attempted-configuration');
  return due.length === Object.keys(last).length && due.every(({ name, value }) => own(last, name) === value);
}

const naming = ({ due, now }: Review): string =>
  due
    .map(({ name, value, secret }) => (secret ? name : `${name} is ${own(now, name) ?? 'absent'}, not ${value}`))
    .join('; ');

type Pass = { settings: { name: string; value: BiosValue }[]; attempt: JsonObject; passwords: JsonObject };

/** A setting that does not take may do so once the others have, so only the next review judges it. */
const onePass: typeof applySettings = {
  ...applySettings,
  changes: (...given) => applySettings.changes(...given).map((change) => ({ ...change, mayNotShow: true })),
};

type Memory = { passes: number; work: Work | null };

export const biosConfigure: BuiltIn<Memory> = {
  async compare(subject): Promise<Difference[]> {
    const found = await review(subject);
    const held = isStuck(found, subject) ? 'it did not take last time. universal-maintenance tries again' : undefined;
    return found.due.map(({ name, value, secret }) => {
      const have = own(found.now, name) ?? null;
      const values = secret
        ? { have: 'unknown', want: MASK, unseen: true }
        : { have: isObject(have) ? null : have, want: value };
      return { kind: 'BIOS setting', name, ...values, reboots: true, held };
    });
  },

  async run(turn): Promise<Outcome<Memory>> {
    const { memory = { passes: 0, work: null }, params, permit, planned } = turn;
    const { passes, work } = memory;
    if (work) {
      const outcome = await carryOn(onePass, turn, memory, work);
      if (outcome) return outcome;
      const { attempt, passwords } = argsOf<Pass>(turn, work);
      const applied = { ...params.get('bios-applied-passwords'), ...passwords };
      setOutputs(turn, {
        'bios-last-attempted-configuration': attempt,
        'bios-applied-passwords': Object.keys(applied).length > 0 ? applied : null,
        'bios-current-configuration': await currentBios(turn),
      });
      return { kind: 'again', memory: { passes: passes + 1, work: null } };
    }

    const found = await review(turn);
    debug(turn, () => `after ${passes} passes: ${naming(found) || 'nothing differs'}`);
    if (found.due.length === 0) {
      setOutputs(turn, { 'bios-last-attempted-configuration': null });
      return DONE;
    }
    if (!permit.reboot) return leave(turn, `${naming(found)}. That needs a reboot`);
    if (isStuck(found, turn) || passes === MAX_PASSES) {
      if (passes === 0 && planned) return leave(turn, `${naming(found)}. That did not take last time`);
      return { kind: 'failed', error: `Progress stopped on these settings: ${naming(found)}.` };
    }
    const ready = found.due.filter(({ later }) => !later);
    const pass: Pass = {
      settings: ready.map(({ name, value }) => ({ name, value })),
      attempt: attemptOf(found.due),
      passwords: Object.fromEntries(ready.filter(({ secret }) => secret).map(({ name, value }) => [name, value])),
    };
    return { kind: 'again', memory: { passes, work: begin(turn, pass) } };
  },
};
