/** From the files that an operator names to one document for the server. Every mistake is reported, with its line. */

import type * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { check } from '../../model/parse.ts';
import { invalid, Problem } from '../../model/problem.ts';
import { MAX_IN_RANGE } from '../../model/ranges.ts';
import type { SiteNode } from '../../model/site.ts';
import { labelOfEntry, MAX_SITE_NODES, siteChassis, siteNode, siteShape, siteSwitch } from '../../model/site.ts';
import { offer } from '../../model/spelling.ts';
import { decodeText, MAX_TEXT_FILE, readNamedFile } from '../../platform/reading.ts';
import type { Path, Source } from './documents.ts';
import { parseDocuments } from './documents.ts';
import { expandEntry, resolver, withDefaults } from './entries.ts';
import { readSheet } from './sheets.ts';
import { sheetsOf } from './workbook.ts';

const MAX_FAULTS = 200;
const SECTIONS = ['defaults', ...Object.keys(siteShape.shape), '$schema'];

export interface SiteFiles {
  readonly site: JsonObject;
  /** By the names that a plan has for them. */
  readonly nodes: ReadonlyMap<string, SiteNode>;
  /** Where a node or a switch is defined. */
  originOf(subject: string): string | undefined;
  readonly remarks: readonly string[];
}

class Reading {
  readonly faults: string[] = [];
  readonly remarks: string[] = [];
  readonly nodes = new Map<string, SiteNode>();
  /** With their ranges worked out. */
  entries = 0;
  readonly origins = new Map<string, () => string>();

  readonly fault = (line: string): void => void this.faults.push(line);
  readonly remark = (line: string): void => void this.remarks.push(line);

  /** Runs something whose refusal is one mistake among others. */
  attempt<T>(work: () => T, origin?: () => string): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.fault(origin ? `${origin()}: ${error.message}` : error.message);
      return undefined;
    }
  }
}

const originIn = (source: Source, path: Path) => (): string => `${source.file} line ${source.lineOf(path)}`;

async function sourcesIn(path: string, reading: Reading): Promise<Source[]> {
  const file = path === '-' ? 'The input' : path;
  const bytes = await readNamedFile(file, MAX_TEXT_FILE, path === '-' ? process.stdin : undefined);
  const noMachines = invalid(
    `${file} lists no machine. A sheet needs a header with "name" or "serial", and rows below it.`,
  );
  if (bytes[0] === 0xd0 && bytes[1] === 0xcf)
    throw invalid(`${file} is an old or encrypted workbook. Save it as XLSX or CSV.`);
  if (bytes.subarray(0, 4).toString('latin1') === 'PK\x03\x04') {
    const sheets = await sheetsOf(bytes, file);
    const found = sheets.flatMap(
      ({ name, text }) => readSheet(text, sheets.length > 1 ? `${file} (${printable(name, 40)})` : file, reading) ?? [],
    );
    if (found.length === 0) throw noMachines;
    return found;
  }
  const text = decodeText(bytes).replace(/\r\n?/g, '\n');
  if (text.trim() === '') throw invalid(`${file} is empty.`);
  const isDocument =
    /\.(ya?ml|json)$/i.test(path) ||
    (!/\.[ct]sv$/i.test(path) && /^[ \t]*[{[]|^"?(nodes|chassis|switches|networks|profiles|defaults)"?:/m.test(text));
  if (isDocument) return parseDocuments(text, file);
  const sheet = readSheet(text, file, reading);
  if (!sheet) throw noMachines;
  return [sheet];
}

function sectionsOf(source: Source, reading: Reading): JsonObject {
  const { value } = source;
  if (!isObject(value)) {
    reading.fault(`${originIn(source, [])()}: It must have sections, such as nodes: and switches:.`);
    return {};
  }
  for (const key of Object.keys(value)
    .filter((each) => !SECTIONS.includes(each))
    .slice(0, MAX_FAULTS + 1))
    reading.fault(`${originIn(source, [key])()}: There is no section "${printable(key, 80)}". ${offer(key, SECTIONS)}`);
  return value;
}

interface SiteFile {
  readonly source: Source;
  readonly sections: JsonObject;
  /** Puts secrets in the place of their references. */
  resolve(value: Json): Json;
  readonly reading: Reading;
}

interface Entry<T> {
  /** As it goes to the server. */
  readonly given: JsonObject;
  readonly parsed: T;
  readonly path: Path;
}

/** None if it is not sound. */
function checked<T>({ source, reading }: SiteFile, path: Path, given: Json, schema: z.ZodType<T>): Entry<T>[] {
  const { data, issues } = check(schema, given);
  for (const issue of reading.faults.length > MAX_FAULTS ? [] : issues) {
    const words = printable(`${issue.path.join('.') || 'The entry'} ${issue.message}.`);
    reading.fault(`${originIn(source, [...path, ...issue.at])()}: ${words}`);
  }
  return data === undefined ? [] : [{ given: given as JsonObject, parsed: data, path }];
}

/** Those of a list's entries that are sound, with their ranges worked out. */
function entriesAt<T>(
  file: SiteFile,
  path: Path,
  list: Json | undefined,
  schema: z.ZodType<T>,
  prepare: (entry: JsonObject) => Json,
): Entry<T>[] {
  const { source, reading } = file;
  if (list === undefined || list === null) return [];
  if (!Array.isArray(list)) {
    reading.fault(`${originIn(source, path)()}: ${String(path.at(-1))} must be a list.`);
    return [];
  }
  return list.flatMap((written, at) => {
    const here = [...path, at];
    const expand = (): Json[] => expandEntry(written).map((entry) => (isObject(entry) ? prepare(entry) : entry));
    const all = reading.attempt(expand, originIn(source, here)) ?? [];
    reading.entries += all.length;
    if (reading.entries > MAX_IN_RANGE)
      throw invalid(`${originIn(source, here)()}: The files stand for more than ${MAX_IN_RANGE} entries. Split them.`);
    return all.flatMap((given) => checked(file, here, given, schema));
  });
}

const wholeSection = ({ source, sections, resolve, reading }: SiteFile, name: string): Json | undefined =>
  reading.attempt(() => resolve(sections[name] ?? null), originIn(source, [name])) ?? undefined;

const defaultsIn = (file: SiteFile): JsonObject =>
  checked(file, ['defaults'], wholeSection(file, 'defaults') ?? {}, siteNode)[0]?.given ?? {};

function nodesAt(file: SiteFile, path: Path, list: Json | undefined, defaults: JsonObject): JsonObject[] {
  const { source, resolve, reading } = file;
  const entries = entriesAt(file, path, list, siteNode, (entry) =>
    withDefaults(defaults, resolve(entry) as JsonObject),
  );
  for (const entry of entries) {
    reading.nodes.set(labelOfEntry(entry.parsed), entry.parsed);
    reading.origins.set(labelOfEntry(entry.parsed), originIn(source, entry.path));
  }
  return entries.map(({ given }) => given);
}

function switchesIn(file: SiteFile): JsonObject[] {
  const entries = entriesAt(file, ['switches'], file.sections.switches, siteSwitch, file.resolve);
  for (const { parsed, path } of entries) file.reading.origins.set(parsed.name, originIn(file.source, path));
  return entries.map(({ given }) => given);
}

function chassisIn(file: SiteFile, defaults: JsonObject): JsonObject[] {
  const written = file.sections.chassis as JsonObject[];
  return entriesAt(file, ['chassis'], written, siteChassis, ({ nodes: _, ...own }) => own).map(({ given, path }) => ({
    ...given,
    nodes: nodesAt(file, [...path, 'nodes'], written[Number(path[1])]?.nodes, defaults),
  }));
}

function gather(files: readonly SiteFile[]): JsonObject {
  const defaults = files.map(defaultsIn).reduce(withDefaults, {});
  const lists: Record<string, Json[]> = {};
  let networks: Json | undefined;
  for (const file of files) {
    const found = {
      switches: switchesIn(file),
      nodes: nodesAt(file, ['nodes'], file.sections.nodes, defaults),
      chassis: chassisIn(file, defaults),
      profiles: [wholeSection(file, 'profiles') ?? []].flat(),
    };
    // A heading with nothing below it, as a template that failed leaves, is no list of all that should remain.
    for (const [name, items] of Object.entries(found))
      if (file.sections[name]) lists[name] = [...(lists[name] ?? []), ...items];
    const described = wholeSection(file, 'networks');
    if (described !== undefined && networks !== undefined)
      file.reading.fault(`${originIn(file.source, ['networks'])()}: The networks are described twice.`);
    networks ??= described;
  }
  return { ...lists, ...(networks !== undefined && { networks }) };
}

export async function readSiteFiles(paths: readonly string[], environment: NodeJS.ProcessEnv): Promise<SiteFiles> {
  const reading = new Reading();
  const sources: Source[] = [];
  for (const path of paths) {
    try {
      sources.push(...(await sourcesIn(path, reading)));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      reading.fault(error.message);
    }
  }
  const site = gather(
    sources.map((source) => ({
      source,
      sections: sectionsOf(source, reading),
      resolve: resolver(source.file, environment),
      reading,
    })),
  );
  if (reading.nodes.size > MAX_SITE_NODES)
    reading.fault(`One apply takes at most ${MAX_SITE_NODES} nodes. Split the file.`);
  const faults = [...new Set(reading.faults)];
  if (faults.length > 0)
    throw invalid(
      [...faults, ...(reading.faults.length > MAX_FAULTS ? ['There may be more.'] : []), 'Nothing was changed.'].join(
        '\n',
      ),
    );
  const { nodes, remarks, origins } = reading;
  return { site, nodes, remarks, originOf: (subject) => origins.get(subject)?.() };
}
