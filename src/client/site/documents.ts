/** A YAML or JSON file as values, each of which can say on which line it stands. */

import type { Document } from 'yaml';
import { isAlias, isNode, isScalar, LineCounter, visit } from 'yaml';
import type { Json } from '../../model/json.ts';
import { isObject, printable, tryParseJson } from '../../model/json.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { valueAsWritten, yamlDocuments } from '../../platform/yaml.ts';

export type Path = readonly PropertyKey[];

export interface Source {
  readonly file: string;
  readonly value: Json;
  /** Of the deepest part of the path that is written there. */
  lineOf(path: Path): number;
}

/** A bare password that starts with `!`, `*` or `&` is markup to YAML. It must be neither lost nor quoted in a message. */
function mistakesIn(document: Document.Parsed): { at: number; message: string }[] {
  const mistakes = document.errors.map(({ pos: [at], message }) => ({
    at,
    message: printable(message.replace(/: .*/s, ''), 200),
  }));
  const markup = (at: number, sign: string, what: string): void =>
    void mistakes.push({ at, message: `YAML takes a value that starts with ${sign} for ${what}. Put it in quotes` });
  for (const { code, pos } of document.warnings) if (code === 'TAG_RESOLVE_FAILED') markup(pos[0], '!', 'a tag');
  const anchors = new Set<string | undefined>();
  visit(document, {
    Node(_, node): void {
      const [at = 0] = node.range ?? [];
      if (isAlias(node)) {
        if (!anchors.has(node.source)) markup(at, '*', 'an alias');
      } else if (node.anchor && isScalar(node) && node.source === '') markup(at, '&', 'an anchor');
      else anchors.add(node.anchor);
    },
  });
  return mistakes.sort((a, b) => a.at - b.at);
}

function parseYaml(text: string, file: string): Source[] {
  const lineCounter = new LineCounter();
  const documents = yamlDocuments(text, file, { lineCounter });
  const lines = documents
    .flatMap(mistakesIn)
    .slice(0, 20)
    .map(({ at, message }) => `${file} line ${lineCounter.linePos(at).line}: ${message}.`);
  if (lines.length > 0) throw invalid([...new Set(lines)].join('\n'));
  return documents.map((document) => ({
    file,
    value: valueAsWritten(document, file),
    lineOf(path): number {
      const nodes = path.map((_, at) => document.getIn(path.slice(0, at + 1), true));
      return lineCounter.linePos(([document.contents, ...nodes].findLast(isNode)?.range ?? [0])[0]).line;
    },
  }));
}

/** The parser would blame something else for these. */
const SLIPS: readonly (readonly [RegExp, string])[] = [
  [
    /^[ -]*\w[\w-]*:\u00a0|^ *\u00a0[\u00a0 -]*\w[\w-]*:/,
    'It has a no-break space, as text from a web page may. Type a plain one',
  ],
  [/^\s*(\/\/|\/\*) /, 'Neither JSON nor YAML has such comments. Start the line with #'],
];

function slipsIn(text: string, file: string): string[] {
  return text
    .split('\n')
    .flatMap((line, at) =>
      SLIPS.flatMap(([slip, words]) => (slip.test(line) ? `${file} line ${at + 1}: ${words}.` : [])),
    )
    .slice(0, 20);
}

/** Slips are looked for only in a file that makes no sense, since a block of text may hold anything. */
function parseWritten(text: string, file: string, parse: () => Source[]): Source[] {
  let sources: Source[] = [];
  const problems = problemsOf(() => {
    sources = parse().filter(({ value }) => value !== null);
  });
  const slips = problems.length > 0 || !sources.every(({ value }) => isObject(value)) ? slipsIn(text, file) : [];
  if (slips.length + problems.length > 0) throw invalid((slips.length > 0 ? slips : problems).join('\n'));
  return sources;
}

/** JSON's own parser is far faster, so the other is asked only where a line is needed. */
export function parseDocuments(text: string, file: string): Source[] {
  const isJson = /^\s*[{[]/.test(text);
  const asYaml = (): Source[] => parseYaml(isJson ? text.replaceAll('\t', ' ') : text, file);
  const value = isJson ? tryParseJson(text) : undefined;
  if (value === undefined) return parseWritten(text, file, asYaml);
  let located: Source[] | undefined;
  return [
    {
      file,
      value,
      lineOf(path): number {
        located ??= asYaml();
        return located[0]?.lineOf(path) ?? 1;
      },
    },
  ];
}
