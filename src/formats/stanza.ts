/** xCAT's object definitions, as `lsdef -z` writes them and as plain `lsdef` shows them. */
import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';

export interface Stanza {
  readonly name: string;
  readonly line: number;
  readonly attributes: ReadonlyMap<string, string>;
}

const HEADER = /^(?:Object name:\s*(\S+)|([^\s=:]+)\s*:)$/i;
const ATTRIBUTE = /^([\w.-]+)\s*=\s*(.*)$/s;
/** The display form is usually copied from a terminal, with its prompt. */
const SKIPPED = /^(#|$|(\S[^\s@]{0,200}@\S.{0,400}[#$]|\$) *(lsdef\b|$))/;
/** Of all objects, each with the defaults that it inherits. */
const MAX_ATTRIBUTES = 1_000_000;

/** A `default-TYPE` stanza gives its values to the later objects of that type. */
export function parseStanzas(text: string, file: string): Stanza[] {
  const found: (Stanza & { attributes: Map<string, string> })[] = [];
  for (const [index, spaced] of text.split('\n').entries()) {
    const [line, content] = [index + 1, spaced.trim()];
    const [, shown, name = shown] = HEADER.exec(content) ?? [];
    const [, key, value = ''] = ATTRIBUTE.exec(content) ?? [];
    // A value such as P@ssword$ looks like a prompt.
    if (!key && SKIPPED.test(content)) continue;
    const last = found.at(-1);
    if (name) found.push({ name, line, attributes: new Map() });
    else if (!key || !last) {
      // The line is not quoted, since it may hold a password.
      throw invalid(`Line ${line} of ${file} is neither an object's name nor, below one, an attribute=value.`);
    } else if (last.attributes.has(key.toLowerCase())) {
      throw invalid(
        `Line ${line} of ${file} gives ${printable(last.name, 80)} its ${printable(key, 80)} a second time.`,
      );
    } else last.attributes.set(key.toLowerCase(), value.replace(/^["“](.*)["”]$/, '$1').trim());
  }
  const defaults = new Map<string, ReadonlyMap<string, string>>();
  let count = 0;
  return found.flatMap(({ name, line, attributes }) => {
    const inherited = defaults.get(`default-${attributes.get('objtype') ?? 'node'}`) ?? new Map();
    count += inherited.size + attributes.size;
    if (count > MAX_ATTRIBUTES)
      throw invalid(`${file} gives its objects more than ${MAX_ATTRIBUTES} attributes. Split it.`);
    if (!name.startsWith('default-')) return [{ name, line, attributes: new Map([...inherited, ...attributes]) }];
    defaults.set(name, attributes);
    return [];
  });
}

export function formatStanzas(stanzas: readonly Omit<Stanza, 'line'>[]): string {
  const guarded = (value: string): string => (/^["“].*["”]$/.test(value) ? `"${value}"` : value);
  const blocks = stanzas.map(({ name, attributes }) =>
    [`${name}:`, ...[...attributes].map(([key, value]) => `    ${key}=${guarded(value)}`)].join('\n'),
  );
  return `${['# <xCAT data object stanza file>', ...blocks].join('\n\n')}\n`;
}
