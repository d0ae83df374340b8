import type { Entry, Life } from './syntax.ts';
import { COMMANDS, SECTIONS } from './syntax.ts';
import type { KickstartVersion } from './versions.ts';
import { hasReached } from './versions.ts';

export interface OptionSyntax {
  /** Its own name, which its aliases stand for. */
  readonly name: string;
  readonly takes: 'nothing' | 'text' | 'maybe-text' | 'integer' | 'list' | 'boolean';
  readonly choices: readonly string[] | undefined;
  readonly anyCase: boolean;
  readonly required: boolean;
  /** What to tell its user, if it is deprecated. */
  readonly warning: string | undefined;
}

/** A command or section, as one version has it. */
export interface Syntax {
  readonly name: string;
  readonly words: { readonly usage: string; readonly min: number; readonly max: number };
  /** Under every name and alias. */
  readonly options: ReadonlyMap<string, OptionSyntax>;
  /** For each option that only other versions have, what to tell its user. */
  readonly absent: ReadonlyMap<string, string>;
  readonly notAfter: readonly string[];
  readonly unchecked: boolean;
  /** Anaconda skips it, whatever follows its name. */
  readonly ignored: boolean;
  readonly warning: string | undefined;
}

export interface Dialect {
  /** Commands and sections, under every name and alias. */
  readonly syntaxes: ReadonlyMap<string, Syntax>;
  readonly absent: ReadonlyMap<string, string>;
}

const OPTION = /^(?<names>[^=]+)(?<equals>=)?(?<type>[A-Z?]*)(?<anyCase>~)?(?:\{(?<choices>.*)\})?(?<required>!)?$/;
const TYPES: Readonly<Record<string, OptionSyntax['takes']>> = {
  INT: 'integer',
  LIST: 'list',
  BOOL: 'boolean',
  '?': 'maybe-text',
};

const adviceOn = ({ instead }: Life): string => (instead ? `Use ${instead} instead.` : 'Remove it.');

function whyAbsent(what: string, life: Life, version: KickstartVersion): string | undefined {
  if (hasReached(version, life.removed)) return `${version} no longer has ${what}. ${adviceOn(life)}`;
  if (!life.since || hasReached(version, life.since)) return undefined;
  const first = life.since.replace(' ', ' and ');
  return `${version} does not have ${what}, which is there from ${first}. Remove it, or check the version.`;
}

const warningOn = (what: string, life: Life, version: KickstartVersion): string | undefined =>
  hasReached(version, life.deprecated) ? `${version} deprecates ${what}. ${adviceOn(life)}` : undefined;

function wordsOf(usage: string): Syntax['words'] {
  const words = usage.match(/\S+/g) ?? [];
  const min = words.filter((word) => !word.startsWith('[')).length;
  return { usage, min, max: usage.includes('...') ? Number.POSITIVE_INFINITY : words.length };
}

function optionsOf(owner: string, entry: Entry, version: KickstartVersion): Pick<Syntax, 'options' | 'absent'> {
  const options = new Map<string, OptionSyntax>();
  const absent = new Map<string, string>();
  for (const [notation, life] of Object.entries<Life>({ [entry.options ?? '']: {}, ...entry.dated })) {
    for (const each of notation.match(/\S+/g) ?? []) {
      const { names = '', equals, type = '', anyCase, choices, required } = OPTION.exec(each)?.groups ?? {};
      const [name = '', ...aliases] = names.split('/');
      const why = whyAbsent(`${owner} ${name}`, life, version);
      const option: OptionSyntax = {
        name,
        takes: equals ? (TYPES[type] ?? 'text') : 'nothing',
        choices: choices?.split(','),
        anyCase: Boolean(anyCase),
        required: Boolean(required),
        warning: warningOn(`${owner} ${name}`, life, version),
      };
      for (const spelling of [name, ...aliases]) why ? absent.set(spelling, why) : options.set(spelling, option);
    }
  }
  return { options, absent };
}

function rivalsOf({ notAfter = [], notAfterSince }: Entry, version: KickstartVersion): string[] {
  if (notAfterSince && !hasReached(version, notAfterSince)) return [];
  return notAfter.filter((name) => !whyAbsent(name, COMMANDS[name] ?? {}, version));
}

function resolve(version: KickstartVersion): Dialect {
  const syntaxes = new Map<string, Syntax>();
  const absent = new Map<string, string>();
  for (const [name, entry] of Object.entries({ ...COMMANDS, ...SECTIONS })) {
    for (const spelling of [name, ...(entry.aliases ?? [])]) {
      const isSection = name in SECTIONS;
      const what = `the ${spelling} ${isSection ? 'section' : 'command'}`;
      const why = whyAbsent(what, entry, version);
      const warning = warningOn(what, entry, version);
      if (why) absent.set(spelling, why);
      else
        syntaxes.set(spelling, {
          name,
          words: wordsOf(entry.words ?? ''),
          ...optionsOf(spelling, entry, version),
          notAfter: rivalsOf(entry, version),
          unchecked: Boolean(entry.unchecked),
          ignored: Boolean(warning) && !isSection,
          warning,
        });
    }
  }
  return { syntaxes, absent };
}

const resolved = new Map<KickstartVersion, Dialect>();

/** The table in `syntax.ts`, as one version sees it. */
export function dialectOf(version: KickstartVersion): Dialect {
  const dialect = resolved.get(version) ?? resolve(version);
  resolved.set(version, dialect);
  return dialect;
}
