import type { ClientRow } from '../model/dhcp-clients.ts';
import { BUILT_IN_CLIENTS, matchesAll } from '../model/dhcp-clients.ts';
import { own } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { invalid, problemsOf } from '../model/problem.ts';
import type { Setting } from './settings/declare.ts';
import { CLIENT_SETTINGS } from './settings/names.ts';
import { SUBNET_SETTINGS } from './settings/netboot.ts';
import type { Settings } from './settings.ts';
import { SETTINGS } from './settings.ts';
import type { LookUp, Variable } from './settings-variables.ts';
import { expand } from './settings-variables.ts';

/** One value for one setting, and where it was written. */
export interface Given {
  readonly section: string;
  readonly key: string;
  readonly value: string;
  /** Such as `rackwake.conf line 4` or `--listen`. */
  readonly origin: string;
  /** Its `$variables` are replaced. Only those in files are: a shell has had its turn at the others. */
  readonly expands?: boolean;
}

/** `RACKWAKE_API__PORT`, or OpenStack's `OS_API__PORT`, sets `port` in `[api]`. Ours wins. */
export function fromEnvironment(environment: NodeJS.ProcessEnv): Given[] {
  return ['OS', 'RACKWAKE'].flatMap((prefix) =>
    Object.entries(environment).flatMap(([origin, value = '']) => {
      const [, section, key] = new RegExp(`^${prefix}_(\\w+?)__(\\w+)$`).exec(origin) ?? [];
      return section && key ? [{ section, key, value, origin }] : [];
    }),
  );
}

const sectionName = (name: string): string => (name.toLowerCase() === 'default' ? 'DEFAULT' : name.toLowerCase());

const nameOf = (section: string, key: string): string => `[${sectionName(section)}] ${key.toLowerCase()}`;

/** Any key that was given can be a variable, even one with no effect of its own, such as `my_ip`. */
function variablesIn(values: readonly Given[]): LookUp {
  const known = new Map<string, Variable>();
  for (const [section, declared] of Object.entries(SETTINGS)) {
    for (const [key, { fallback }] of Object.entries(declared)) {
      if (fallback !== undefined) known.set(nameOf(section, key), { value: fallback, literal: true });
    }
  }
  for (const { section, key, value, expands } of values) known.set(nameOf(section, key), { value, literal: !expands });
  return (section, key) => known.get(nameOf(section, key));
}

type Read = (section: string, declared: Readonly<Record<string, Setting>>) => Record<string, unknown>;

/** The operator's own rows come first, in the order written. A section with a built-in row's name changes that row. */
function readClients(written: readonly string[], read: Read): ClientRow[] {
  const added = written.filter((name) => !own(BUILT_IN_CLIENTS, name));
  return [...added, ...Object.keys(BUILT_IN_CLIENTS)].flatMap((name) => {
    const preset: Readonly<Record<string, string>> = own(BUILT_IN_CLIENTS, name) ?? {};
    const declared = Object.entries(CLIENT_SETTINGS).map(([key, one]) => [
      key,
      { ...one, fallback: preset[key] ?? one.fallback },
    ]);
    const { enabled, ...row } = read(`client:${name}`, Object.fromEntries(declared));
    return enabled ? [{ name, ...row } as ClientRow] : [];
  });
}

export interface Resolved {
  readonly settings: Settings;
  /** Given, but meaning nothing here, as `[section] key`. */
  readonly unused: readonly string[];
}

/** Later values override earlier ones. Every bad value is reported, not just the first. */
export function resolveSettings(values: readonly Given[]): Resolved {
  const given = new Map(values.map((one) => [nameOf(one.section, one.key), one]));
  const lookUp = variablesIn(values);
  const problems: string[] = [];

  function read(section: string, declared: Readonly<Record<string, Setting>>): Record<string, unknown> {
    const resolved: Record<string, unknown> = {};
    for (const [key, { schema, fallback, aliases = [] }] of Object.entries(declared)) {
      const name = `[${section}] ${key}`;
      const written = [name, ...aliases].find((each) => given.has(each)) ?? name;
      const one = given.get(written);
      given.delete(written);
      const subject = `${one?.origin ?? 'default'}: ${written}`;
      const take = (): void => {
        const value = one?.expands ? expand(one, one.section, lookUp, subject) : (one?.value ?? fallback);
        if (value !== undefined && (value !== '' || fallback !== undefined))
          resolved[key] = parse(schema, value, subject);
      };
      problems.push(...problemsOf(take));
    }
    return resolved;
  }

  const sections = Object.entries(SETTINGS).map(([name, declared]) => [name, read(name, declared)]);
  const written = (kind: string): string[] =>
    [...new Set(values.map((one) => sectionName(one.section)))].filter((name) => name.startsWith(`${kind}:`));
  const subnets = written('subnet').map((name) => ({ name, ...read(name, SUBNET_SETTINGS) }));
  const clients = readClients(
    written('client').map((name) => name.slice('client:'.length)),
    read,
  );
  if (problems.length > 0) throw invalid(problems.join('\n'));
  const greedy = clients.find((row) => row.name !== 'fallback' && matchesAll(row));
  if (greedy) {
    throw invalid(
      `[client:${greedy.name}] would answer every client. Give it a vendor_class, user_class, architecture or asks_for, or call it [client:fallback].`,
    );
  }
  return { settings: { ...Object.fromEntries(sections), subnets, clients }, unused: [...given.keys()] };
}
