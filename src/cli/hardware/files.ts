/** Content as people keep it: YAML files, and folders of them. */

import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import type { Document } from 'yaml';
import type { Json } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { readTextFile } from '../../platform/reading.ts';
import { mistakeIn, valueAsWritten, yamlDocuments } from '../../platform/yaml.ts';

const MAX_BYTES = 8 * MiB;
const FOLDERS: Readonly<Record<string, string>> = {
  profiles: 'profile',
  tasks: 'task',
  params: 'param',
  releases: 'release',
};

function plainValue(document: Document.Parsed, source: string): Json {
  const [error] = document.errors;
  if (error) throw invalid(`${source} is not valid YAML: ${mistakeIn(error)}.`);
  // The parser would drop the tag and go on, and a BMC would get the rest, such as a vault's ciphertext, for a password.
  const tag = document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (tag)
    throw invalid(
      `${source} has a YAML tag on line ${tag.linePos?.[0].line}. Put a value that starts with ! in quotes.`,
    );
  return valueAsWritten(document, source);
}

export const parseYaml = (text: string, source: string): Json[] =>
  yamlDocuments(text, source).map((document) => plainValue(document, source));

/** An item takes its kind from its folder and its name from its file, unless it says otherwise. */
async function itemsIn(path: string, folder: string): Promise<Json[]> {
  const items = parseYaml(await readTextFile(path, MAX_BYTES), path)
    .flat()
    .filter((item) => item !== null);
  return items.map((item) => {
    if (!isObject(item)) throw invalid(`${path} must hold objects, each with a name and its fields.`);
    const has = (field: string): boolean => Object.keys(item).some((key) => key.toLowerCase() === field);
    return {
      ...(!has('kind') && { kind: Object.hasOwn(FOLDERS, folder) ? String(FOLDERS[folder]) : 'profile' }),
      ...(!has('name') && items.length === 1 && { name: basename(path).replace(/\.\w+$/, '') }),
      ...item,
    };
  });
}

export async function readContent(path: string): Promise<{ items: Json[]; pack: string | null }> {
  const root = resolve(path);
  const isPack = (await stat(root).catch(() => undefined))?.isDirectory();
  const items: Json[] = isPack ? [] : await itemsIn(path, basename(dirname(root)));
  for (const name of isPack ? (await readdir(root, { recursive: true })).sort() : []) {
    const parts = name.split(sep);
    if (!/\.(ya?ml|json)$/i.test(name) || parts.some((part) => part.startsWith('.'))) continue;
    items.push(...(await itemsIn(join(path, name), parts[0] ?? '')));
  }
  if (items.length === 0) throw invalid(`${path} has nothing to import.`);
  return { items, pack: isPack ? basename(root) : null };
}
