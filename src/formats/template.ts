/** Jinja templates that strangers wrote, filled with values that other strangers chose. */
import type { Json, JsonObject } from '../model/json.ts';
import { isObject, own, printable, stringsIn } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { offer } from '../model/spelling.ts';
import { formatDuration } from '../model/time.ts';
import type { Print } from './template/prints.ts';
import { guardPrints, mentions } from './template/prints.ts';
import type { Limits } from './template/sandbox.ts';
import { inSandbox } from './template/sandbox.ts';

/** Of a template, and of what it renders to. */
export const MAX_TEMPLATE_BYTES: number = MiB;
const LIMITS: Limits = { timeMs: 10_000, memoryBytes: 128 * MiB };
/** Instructions of the engine. A template as large as may be needs a tenth of them. */
const FUEL = 5_000_000;

export interface Variables {
  /** Ours. They are printed as they are. */
  readonly trusted: JsonObject;
  /** What users supply. A template that reads any of these can print only plain words, and what `quote` made. */
  readonly supplied: JsonObject;
}

/** The engine keeps this private plane for characters that it has vetted. */
const unvetted = (text: string): string => text.replace(/[\u{f0000}-\u{fffff}]/gu, '\ufffd');

/** Names the first step of a dotted path that leads nowhere. */
function explainUndefined(expression: string, variables: JsonObject): string {
  const path = /^\w+(\.\w+)*/.exec(expression)?.[0].split('.') ?? [];
  let holder: Json | undefined = variables;
  for (const [depth, name] of path.entries()) {
    if (!isObject(holder)) break;
    const known = Object.keys(holder);
    holder = own(holder, name);
    if (holder === undefined) return `${path.slice(0, depth + 1).join('.')} is not defined. ${offer(name, known)}`;
  }
  return `${expression || 'a value'} is not defined.`;
}

const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^engine ran out of fuel/, 'it takes too many steps. Look for a loop that is far too long.'],
  [/^template not found/, 'a template cannot include, import or extend another.'],
  [/unexpected end of comment/, `"{#" starts a comment that never ends. Put shell code such as \${#x} in {% raw %}.`],
];

/** From the engine's message, which is a sentence and then an excerpt with the fault underlined. */
function explain(message: string, variables: JsonObject): string {
  const [, cause = message, line] = /^(.*) \(in template:(\d+)\)$/m.exec(message) ?? [];
  const [, code = '', indent = '', marks = ''] = /^ *\d+ > (.*)\n *i ( *)(\^+)/m.exec(message) ?? [];
  // The marks may begin in the middle of a dotted path.
  const head = /[\w.]*$/.exec(code.slice(Math.max(0, indent.length - 200), indent.length))?.[0] ?? '';
  const expression = head + code.slice(indent.length, indent.length + marks.length);
  const sentence = cause.startsWith('undefined value')
    ? explainUndefined(expression, variables)
    : (ADVICE.find(([pattern]) => pattern.test(cause))?.[1] ?? `${cause}.`);
  return `${line ? `, line ${line}` : ''}: ${printable(sentence, 400)}`;
}

function explainUnsafe(print: Print | undefined, character: string): string {
  const expression = printable(print?.expression ?? '', 80);
  const remedy = /[\p{Cc}\p{Zl}\p{Zp}]/u.test(character)
    ? `a line break or a control character. Write {{ ${expression} | b64encode }}, and decode it in a script`
    : `${JSON.stringify(character)}, which could end a word or start a command. Write {{ ${expression} | quote }}`;
  return `line ${print?.line}: {{ ${expression} }} would print ${remedy}.`;
}

/** Throws a Problem that starts with `name`, and that quotes no value. */
export async function renderTemplate(
  template: string,
  { trusted, supplied }: Variables,
  name: string,
  limits: Limits = LIMITS,
): Promise<string> {
  const largest = formatSize(MAX_TEMPLATE_BYTES);
  if (Buffer.byteLength(template) > MAX_TEMPLATE_BYTES)
    throw invalid(`${name} is larger than the limit of ${largest}.`);
  const text = unvetted(template).replace(/\r\n?/g, '\n');
  const reads = mentions(text, Object.keys(supplied));
  const { source, prints } = reads ? guardPrints(text) : { source: text, prints: [] };
  const variables: JsonObject = JSON.parse(unvetted(JSON.stringify({ ...supplied, ...trusted })));
  const job = { source, variables, trusted: stringsIn(trusted), fuel: FUEL, maxBytes: MAX_TEMPLATE_BYTES };
  const result = await inSandbox(job, limits);
  switch (result.kind) {
    case 'text':
      return result.text;
    case 'error':
      throw invalid(name + explain(result.message, variables));
    case 'unsafe': {
      const sentences = result.prints
        .slice(0, 10)
        .map(({ print, character }) => explainUnsafe(prints[print], character));
      throw invalid(`${name}, ${sentences.join(' Also ')}`);
    }
    case 'too-large':
      throw invalid(`${name} renders to more than the limit of ${largest}.`);
    case 'out-of-memory':
      throw invalid(`${name} needs more than the limit of ${formatSize(limits.memoryBytes)} of memory to render.`);
    case 'too-slow':
      throw invalid(`${name} takes longer than the limit of ${formatDuration(limits.timeMs)} to render.`);
  }
}
