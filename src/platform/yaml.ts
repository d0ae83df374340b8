/**
 * YAML within limits. The library has none on size or depth, and takes quadratic time to find repeated keys, to find
 * anchors and to quote the lines of mistakes. Those three are done here.
 */

import type { CST, Document, DocumentOptions, Node, ParseOptions, SchemaOptions, YAMLError, YAMLMap } from 'yaml';
import {
  Alias,
  Composer,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  Lexer,
  LineCounter,
  Parser,
  visit,
  YAMLParseError,
} from 'yaml';
import type { Json } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';

/** A line such as `name: n1` has eight, so this is more than 16 MiB of such lines has. */
const MAX_TOKENS = 6_000_000;
const MAX_DEPTH = 100;
/** With each alias written out, and `VALUE_BYTES` for each value beside its text. */
const MAX_EXPANDED = 64 * MiB;
const VALUE_BYTES = 8;
const MAX_DOCUMENTS = 50_000;
/** Of each kind. No message names so many, and each takes a KiB. */
const MAX_MISTAKES = 100;

type Options = DocumentOptions & SchemaOptions & Pick<ParseOptions, 'lineCounter'> & { readonly uniqueKeys?: boolean };

const tooDeep = (file: string): Error => invalid(`${file} is nested more than ${MAX_DEPTH} levels deep.`);

/** Counting them takes no memory, and parsing them a great deal. A character makes at most three. */
function assertFewTokens(text: string, file: string): void {
  if (3 * text.length <= MAX_TOKENS) return;
  let count = 0;
  for (const _ of new Lexer().lex(text))
    if (++count > MAX_TOKENS) throw invalid(`${file} has more than ${MAX_TOKENS} tokens of YAML. Split it.`);
}

function* tokensIn(text: string, file: string, lines: LineCounter): ReturnType<Parser['parse']> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH) throw tooDeep(file);
  }
  yield* parser.end();
}

function* withFewErrors(tokens: Iterable<CST.Token>): Generator<CST.Token> {
  let errors = 0;
  for (const token of tokens) if (token.type !== 'error' || ++errors <= MAX_MISTAKES) yield token;
}

/** The library has no option for how many mistakes it keeps, so this wraps the handler that its parts report to. */
function forgetful(composer: Composer): Composer {
  const inner = composer as unknown as { onError(at: unknown, code: string, ...rest: unknown[]): void };
  const { onError } = inner;
  const counts = new Map<string, number>();
  inner.onError = (at, code, ...rest) => {
    const count = (counts.get(code) ?? 0) + 1;
    counts.set(code, count);
    if (count <= MAX_MISTAKES) onError(at, code, ...rest);
  };
  return composer;
}

function repeatedKeys({ items }: YAMLMap): YAMLParseError[] {
  const seen = new Set<unknown>();
  return items
    .flatMap(({ key }) => (isScalar(key) && seen.size === seen.add(key.value).size ? (key.range?.[0] ?? 0) : []))
    .slice(0, MAX_MISTAKES)
    .map((at) => new YAMLParseError([at, at + 1], 'DUPLICATE_KEY', 'Map keys must be unique'));
}

/** The library looks for the anchor among the nodes that the context lists. */
function tie(alias: Alias, anchor: Node | undefined): void {
  alias.resolve = (document, context) =>
    Alias.prototype.resolve.call(
      alias,
      document,
      context && { ...context, maxAliasCount: -1, aliasResolveCache: anchor ? [anchor] : [] },
    );
}

/** Ties each alias to its anchor and notes repeated keys. Returns how large the document is with its aliases written out. */
function survey(document: Document.Parsed, file: string, uniqueKeys: boolean): number {
  type Extent = { size: number; depth: number };
  const anchors = new Map<string, Node>();
  const finished = new Map<Node, Extent>();

  function extentOf(node: unknown): Extent {
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (anchor && !finished.has(anchor)) throw invalid(`${file} has an alias that holds itself.`);
      tie(node, anchor);
      return (anchor && finished.get(anchor)) ?? { size: 0, depth: 0 };
    }
    if (isNode(node) && node.anchor) anchors.set(node.anchor, node);
    if (uniqueKeys && isMap(node) && document.errors.length < MAX_MISTAKES) document.errors.push(...repeatedKeys(node));
    const extent = { size: VALUE_BYTES + (isScalar(node) ? (node.source?.length ?? 0) : 0), depth: 0 };
    for (const item of isCollection(node) ? node.items : []) {
      for (const { size, depth } of isPair(item) ? [extentOf(item.key), extentOf(item.value)] : [extentOf(item)]) {
        extent.size += size;
        extent.depth = Math.max(extent.depth, depth + 1);
      }
    }
    if (extent.depth > MAX_DEPTH) throw tooDeep(file);
    if (isNode(node) && node.anchor) finished.set(node, extent);
    return extent;
  }
  return extentOf(document.contents).size;
}

/** At least one. Mistakes are left in each one's `errors` and `warnings`, with their `linePos`. */
export function yamlDocuments(text: string, file: string, options: Options = {}): Document.Parsed[] {
  const { lineCounter = new LineCounter(), uniqueKeys = true } = options;
  assertFewTokens(text, file);
  const composer = forgetful(new Composer({ merge: true, logLevel: 'error', ...options, uniqueKeys: false }));
  let size = 0;
  const tokens = withFewErrors(tokensIn(text, file, lineCounter));
  return Array.from(composer.compose(tokens, true, text.length), (document, at) => {
    if (at === MAX_DOCUMENTS) throw invalid(`${file} has more than ${MAX_DOCUMENTS} documents. Split it.`);
    size += survey(document, file, uniqueKeys);
    if (size > MAX_EXPANDED)
      throw invalid(`${file} comes to more than ${formatSize(MAX_EXPANDED)} with its aliases written out.`);
    document.errors.sort((a, b) => a.pos[0] - b.pos[0]);
    for (const each of [...document.errors, ...document.warnings]) each.linePos = [lineCounter.linePos(each.pos[0])];
    return document;
  });
}

/** For a file that has one. A second is among the first one's `errors`. */
export function yamlDocument(text: string, file: string, options: Options = {}): Document.Parsed {
  const lineCounter = new LineCounter();
  const [first, second] = yamlDocuments(text, file, { ...options, lineCounter }) as [Document.Parsed, Document.Parsed?];
  if (second) {
    const [at] = second.range;
    const error = new YAMLParseError([at, at + 1], 'MULTIPLE_DOCS', 'A second document starts here');
    error.linePos = [lineCounter.linePos(at)];
    first.errors.push(error);
  }
  return first;
}

export function yamlValue<Value = Json>(document: Document.Parsed, file: string, { mapAsMap = false } = {}): Value {
  try {
    return document.toJS({ mapAsMap });
  } catch {
    // The library's message names the alias, which may be a password that starts with a star.
    throw invalid(
      `${file} has an alias with no anchor above it, or merges what is no mapping. Put a value that starts with * in quotes.`,
    );
  }
}

/** A serial such as 007, a version such as 2.10 and a MAC such as 5254001e3456 would not survive as numbers. */
export function valueAsWritten(document: Document.Parsed, file: string): Json {
  visit(document, {
    Scalar(_, scalar): void {
      if (typeof scalar.value === 'number' && String(scalar.value) !== scalar.source) scalar.value = scalar.source;
    },
  });
  return yamlValue(document, file);
}

export const mistakeIn = ({ message, linePos }: YAMLError): string =>
  `${printable(message, 200)} at line ${linePos?.[0].line}, column ${linePos?.[0].col}`;
