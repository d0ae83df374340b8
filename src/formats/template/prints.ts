/** Finds a template's `{{ }}`, so that what each prints can be checked. The engine has no hook for that. */

export interface Print {
  readonly line: number;
  readonly expression: string;
}

const OPENING = /\{[{%#]/g;
const RAW = /\{%[-+]?\s*raw\s*[-+]?%\}/y;
const END_RAW = /\{%[-+]?\s*endraw\s*[-+]?%\}/g;

/** Where the tag that opens at `start` ends. Strings and mappings may hold what looks like its end. */
function endOfCode(source: string, start: number, closing: string): number {
  let depth = 0;
  let quote: string | undefined;
  for (let at = start + 2; at < source.length; at++) {
    const character = source[at];
    if (quote) {
      if (character === '\\') at++;
      else if (character === quote) quote = undefined;
    } else if (depth === 0 && source.startsWith(closing, at)) return at + 2;
    else if (character === '"' || character === "'") quote = character;
    else if (character === '{') depth++;
    else if (character === '}') depth--;
  }
  return source.length;
}

function matchEnd(pattern: RegExp, source: string, from: number): number | undefined {
  pattern.lastIndex = from;
  return pattern.test(source) ? pattern.lastIndex : undefined;
}

/** The `{{ }}` and `{% %}` that the engine would evaluate. An unfinished one runs to the end, and the engine refuses it. */
function* tagsIn(source: string): Generator<{ start: number; end: number }> {
  for (let at = matchEnd(OPENING, source, 0); at !== undefined; at = matchEnd(OPENING, source, at)) {
    const start = at - 2;
    if (source[start + 1] === '#') at = matchEnd(/#\}/g, source, at) ?? source.length;
    else if (matchEnd(RAW, source, start)) at = matchEnd(END_RAW, source, at) ?? source.length;
    else {
      at = endOfCode(source, start, source[start + 1] === '{' ? '}}' : '%}');
      yield { start, end: at };
    }
  }
}

/** Whether any expression may read one of these variables. */
export function mentions(source: string, names: readonly string[]): boolean {
  for (const { start, end } of tagsIn(source))
    if (
      source
        .slice(start, end)
        .match(/\w+/g)
        ?.some((word) => names.includes(word))
    )
      return true;
  return false;
}

/** The template with each `{{ }}` inside the filter `printed`, which is told its place in `prints`. Lines keep their numbers. */
export function guardPrints(source: string): { source: string; prints: Print[] } {
  const prints: Print[] = [];
  let [guarded, copied, line] = ['', 0, 1];
  for (const { start, end } of tagsIn(source)) {
    const tag = source.slice(start, end);
    if (!tag.startsWith('{{') || !tag.endsWith('}}')) continue;
    const before = source.slice(copied, start);
    line += before.split('\n').length - 1;
    const [left, right] = [tag.startsWith('{{-') ? '-' : '', tag.endsWith('-}}') ? '-' : ''];
    guarded += `${before}{%${left} filter printed(${prints.length}) %}${tag}{% endfilter ${right}%}`;
    prints.push({ line, expression: tag.slice(2 + left.length, -2 - right.length).trim() });
    line += tag.split('\n').length - 1;
    copied = end;
  }
  return { source: guarded + source.slice(copied), prints };
}
