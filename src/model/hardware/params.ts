/** Which profiles a machine has, and what each parameter comes to. */
import { holds } from '../inspection/conditions.ts';
import type { Scope } from '../inspection/template.ts';
import type { Json, JsonObject } from '../json.ts';
import { isObject, own } from '../json.ts';
import { problemsOf } from '../problem.ts';
import type { Profile } from './content.ts';
import type { Library } from './library.ts';
import type { ParameterName, ValueOf } from './parameters.ts';
import { slug } from './schemas.ts';

export type Identity = { readonly vendor: string; readonly model: string; readonly serial: string | null };

/** A change to how the BMC is reached, written down before the BMC hears of it. */
export type Pending = {
  readonly driver_info: JsonObject;
  readonly outputs: JsonObject;
  /** Of a BMC that moves. Another one may answer at the new address, and to the same password. */
  readonly mac?: string | null;
};

/** What is kept for each node. */
export type NodeHardware = {
  /** Differs after each change to `profiles` or `values`. */
  readonly revision: string;
  readonly profiles: string[];
  readonly values: JsonObject;
  readonly identity: Identity | null;
  readonly pending: Pending | null;
  /** The rollout whose pipeline last ran to its end. */
  readonly finished: string | null;
};

export const NO_HARDWARE: NodeHardware = {
  revision: '',
  profiles: [],
  values: {},
  identity: null,
  pending: null,
  finished: null,
};

/** `null` removes a value. */
export const withValues = (record: NodeHardware, changes: JsonObject): NodeHardware => ({
  ...record,
  values: Object.fromEntries(Object.entries({ ...record.values, ...changes }).filter(([, value]) => value !== null)),
});

interface Attached {
  readonly profile: Profile;
  readonly reason: string;
}

/** Objects merge at every depth and lists join, with the earlier layer first. */
function compose(upper: Json, lower: Json): Json {
  if (Array.isArray(upper) && Array.isArray(lower)) return [...upper, ...lower];
  if (!isObject(upper) || !isObject(lower)) return upper;
  const merged = Object.entries(upper).map(([key, value]) => [key, compose(value, own(lower, key) ?? null)]);
  return { ...lower, ...Object.fromEntries(merged) };
}

interface Effective {
  readonly value: Json;
  /** `node`, `profile NAME` or `default`. Several if it is composed. */
  readonly sources: readonly string[];
}

export class Params {
  readonly attached: readonly Attached[];
  readonly #library: Library;
  readonly #layers: readonly (readonly [source: string, values: JsonObject])[];

  constructor(library: Library, values: JsonObject, attached: readonly Attached[]) {
    this.attached = attached;
    this.#library = library;
    this.#layers = [
      ['node', values],
      ...attached.map(({ profile }) => [`profile ${profile.name}`, profile.params] as const),
    ];
  }

  get<Name extends ParameterName>(name: Name): ValueOf<Name> {
    return this.find(name)?.value as ValueOf<Name>;
  }

  find(name: string): Effective | undefined {
    const fallback = this.#library.definition(name)?.fallback;
    const found = [...this.#layers, ['default', fallback === undefined ? {} : { [name]: fallback }] as const].flatMap(
      ([source, values]) => (Object.hasOwn(values, name) ? [{ source, value: values[name] ?? null }] : []),
    );
    const used = found.length > 1 && this.#isComposed(name) ? found : found.slice(0, 1);
    if (used.length === 0) return undefined;
    return { value: used.map(({ value }) => value).reduce(compose), sources: used.map(({ source }) => source) };
  }

  /** Those that some layer sets. */
  get names(): string[] {
    return [...new Set(this.#layers.flatMap(([, values]) => Object.keys(values)))].sort();
  }

  #isComposed(name: string): boolean {
    if (name === 'universal/compose') return true;
    if (name === 'bios-target-configuration' && this.get('bios-target-configuration-compose')) return true;
    return this.get('universal/compose').includes(name);
  }
}

/** Digital Rebar's names in its order, the most specific first, and then those for a BOM or a vendor alone. */
function classNames(params: Params, identity: Identity | null): string[] {
  const [bom, app] = [params.get('rack/bom'), params.get('universal/application')];
  const hardware =
    params.get('universal/hardware') ?? (identity ? `${identity.vendor}-${slug(identity.model)}` : undefined);
  const classes = [
    [bom, hardware, app],
    [hardware, app],
    [bom, hardware],
    [hardware],
    [app],
    [bom],
    [identity?.vendor],
  ];
  return [
    ...(app ? [`universal-application-${app}`] : []),
    ...classes
      .filter((parts) => parts.every(Boolean))
      .flatMap((parts) => [`universal-bom-${parts.join('-')}`, `universal-hw-${parts.join('-')}`]),
  ];
}

/** A rule that cannot be judged on this machine, such as a loop over something absent, does not hold. */
function matches({ match }: Profile, scope: Scope): boolean {
  let result = false;
  problemsOf(() => {
    result = match?.every((condition) => holds(condition, scope)) ?? false;
  });
  return result;
}

/** In order of precedence: the node's own values and profiles, those whose rules hold, those of its class, `global`. */
export function resolve(library: Library, record: NodeHardware, scope: Scope): Params {
  const layered = (wanted: readonly (readonly [name: string, reason: string])[]): Params => {
    const attached: Attached[] = [];
    const attach = (name: string, reason: string): void => {
      const profile = library.find('profile', name);
      if (!profile || attached.some((each) => each.profile === profile)) return;
      attached.push({ profile, reason });
      for (const inner of profile.profiles) attach(inner, `part of ${name}`);
    };
    for (const [name, reason] of wanted) attach(name, reason);
    attach('global', 'on every machine');
    return new Params(library, record.values, attached);
  };
  const ruled = library.all('profile').filter((profile) => matches(profile, scope));
  const chosen = [
    ...record.profiles.map((name) => [name, 'attached'] as const),
    ...ruled.map(({ name }) => [name, 'its rules hold'] as const),
  ];
  const classes = classNames(layered(chosen), record.identity);
  return layered([...chosen, ...classes.map((name) => [name, 'by its name'] as const)]);
}
