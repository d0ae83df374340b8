/**
 * YAML within limits. The library has none on size or depth, and takes quadratic time to find repeated keys, to find
 * anchors and to quote the lines of mistakes. Those three are done here.
 */

import type { Document, DocumentOptions, Node, ParseOptions, SchemaOptions, YAMLError, YAMLMap } from 'yaml';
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

function repeatedKeys({ items }: YAMLMap): YAMLParseError[] {
  const seen = new Set<unknown>();
  return items.flatMap(({ key }) => {
    if (!isScalar(key) || seen.size < seen.add(key.value).size) return [];
    const [at = 0] = key.range ?? [];
    return new YAMLParseError([at, at + 1], 'DUPLICATE_KEY', 'Map keys must be unique');
  });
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
    if (uniqueKeys && isMap(node)) for (const error of repeatedKeys(node)) document.errors.push(error);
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
  const composer = new Composer({ merge: true, logLevel: 'error', ...options, uniqueKeys: false });
  let size = 0;
  return Array.from(composer.compose(tokensIn(text, file, lineCounter), true, text.length), (document) => {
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

export const mistakeIn = ({ message, linePos }: YAMLError): string =>
  `${printable(message, 200)} at line ${linePos?.[0].line}, column ${linePos?.[0].col}`;
