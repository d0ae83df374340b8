/** From the files that an operator names to one document for the server. Every mistake is reported, with its line. */
import { createReadStream } from 'node:fs';
import type * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { check } from '../../model/parse.ts';
import { codeOf, invalid, messageOf, Problem } from '../../model/problem.ts';
import type { SiteNode } from '../../model/site.ts';
import { labelOfEntry, MAX_SITE_NODES, siteChassis, siteNode, siteShape, siteSwitch } from '../../model/site.ts';
import { MiB } from '../../model/size.ts';
import { offer } from '../../model/spelling.ts';
import { decodeText } from '../../platform/files.ts';
import { readBody } from '../../protocols/http.ts';
import type { Path, Source } from './documents.ts';
import { parseDocuments } from './documents.ts';
import { expandEntry, resolver, withDefaults } from './entries.ts';
import { readSheet, sheetsOf } from './sheets.ts';

const MAX_FILE = 16 * MiB;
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
  const bytes = await readBody(path === '-' ? process.stdin : createReadStream(path), MAX_FILE).catch(
    (error: unknown) => {
      throw invalid(
        `Cannot read ${file}: ${codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error).replace('the body', 'it')}.`,
      );
    },
  );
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
    (!/\.[ct]sv$/i.test(path) && /^\s*[{[]|^"?(nodes|chassis|switches|networks|profiles|defaults)"?:/m.test(text));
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
  for (const key of Object.keys(value).filter((each) => !SECTIONS.includes(each)))
    reading.fault(`${originIn(source, [key])()}: There is no section "${printable(key, 80)}". ${offer(key, SECTIONS)}`);
  return value;
}

type Entry<T> = { readonly given: JsonObject; readonly parsed: T; readonly path: Path };

/** Those of a list's entries that are sound, with their ranges and references worked out. */
function entriesAt<T>(
  source: Source,
  path: Path,
  list: Json | undefined,
  schema: z.ZodType<T>,
  prepare: (entry: JsonObject) => Json,
  reading: Reading,
): Entry<T>[] {
  if (list === undefined || list === null) return [];
  if (!Array.isArray(list)) reading.fault(`${originIn(source, path)()}: ${String(path.at(-1))} must be a list.`);
  return (Array.isArray(list) ? list : []).flatMap((written, at) => {
    const here = [...path, at];
    const all = reading.attempt(
      () => expandEntry(written).map((entry) => (isObject(entry) ? prepare(entry) : entry)),
      originIn(source, here),
    );
    return (all ?? []).flatMap((given) => {
      const { data, issues } = check(schema, given);
      for (const issue of reading.faults.length > MAX_FAULTS ? [] : issues)
        reading.fault(
          `${originIn(source, [...here, ...issue.at])()}: ${printable(`${issue.path.join('.') || 'The entry'} ${issue.message}.`)}`,
        );
      return data === undefined ? [] : [{ given: given as JsonObject, parsed: data, path: here }];
    });
  });
}

function gather(sources: readonly Source[], environment: NodeJS.ProcessEnv, reading: Reading): JsonObject {
  const files = sources.map((source) => ({
    source,
    sections: sectionsOf(source, reading),
    resolve: resolver(source.file, environment),
  }));
  const whole = (name: string, { source, sections, resolve }: (typeof files)[number]): Json | undefined =>
    reading.attempt(() => resolve(sections[name] ?? null), originIn(source, [name])) ?? undefined;

  let defaults: JsonObject = {};
  for (const file of files) {
    const given = whole('defaults', file);
    const [sound] =
      given === undefined
        ? []
        : entriesAt(
            { ...file.source, lineOf: ([, , ...rest]) => file.source.lineOf(['defaults', ...rest]) },
            ['defaults'],
            [given],
            siteNode,
            (entry) => entry,
            reading,
          );
    defaults = withDefaults(defaults, sound?.given ?? {});
  }

  const site: Record<string, Json[]> & JsonObject = {};
  for (const file of files) {
    const { source, sections, resolve } = file;
    const add = (name: string, items: readonly Json[]): void => {
      if (name in sections) site[name] = [...(site[name] ?? []), ...items];
    };
    const nodesAt = (path: Path, list: Json | undefined): JsonObject[] =>
      entriesAt(
        source,
        path,
        list,
        siteNode,
        (entry) => withDefaults(defaults, resolve(entry) as JsonObject),
        reading,
      ).map(({ given, parsed, path: at }) => {
        reading.nodes.set(labelOfEntry(parsed), parsed);
        reading.origins.set(labelOfEntry(parsed), originIn(source, at));
        return given;
      });
    const switches = entriesAt(source, ['switches'], sections.switches, siteSwitch, resolve, reading);
    for (const { parsed, path } of switches) reading.origins.set(parsed.name, originIn(source, path));
    add(
      'switches',
      switches.map(({ given }) => given),
    );
    add('nodes', nodesAt(['nodes'], sections.nodes));
    const chassis = entriesAt(
      source,
      ['chassis'],
      sections.chassis,
      siteChassis,
      ({ nodes: _, ...own }) => own,
      reading,
    );
    const nodesOf = (path: Path): Json | undefined => (sections.chassis as JsonObject[])[Number(path[1])]?.nodes;
    add(
      'chassis',
      chassis.map(({ given, path }) => ({ ...given, nodes: nodesAt([...path, 'nodes'], nodesOf(path)) })),
    );
    add('profiles', [whole('profiles', file) ?? []].flat());
    const networks = whole('networks', file);
    if (networks !== undefined && 'networks' in site)
      reading.fault(`${originIn(source, ['networks'])()}: The networks are described twice.`);
    if (networks !== undefined) Object.assign(site, { networks });
  }
  return site;
}

export async function readSiteFiles(paths: readonly string[], environment: NodeJS.ProcessEnv): Promise<SiteFiles> {
  const reading = new Reading();
  const sources: Source[] = [];
  for (const path of paths) {
    await sourcesIn(path, reading).then(
      (found) => sources.push(...found),
      (error: unknown) =>
        reading.attempt(() => {
          throw error;
        }),
    );
  }
  const site = gather(sources, environment, reading);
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
