/** Changing the library. Nothing changes unless all of it is in order afterwards. */
import type { Json, JsonObject } from '../json.ts';
import { isObject, printable } from '../json.ts';
import { parse } from '../parse.ts';
import { invalid, problemsOf } from '../problem.ts';
import { MASK } from '../secrets.ts';
import type { Item } from './content.ts';
import { inOurSpelling, KINDS, keyOf, SCHEMAS } from './content.ts';
import type { Entry } from './library.ts';
import { Library, refuseAll } from './library.ts';

function parseItem(given: JsonObject, library: Library): Item {
  const kind = KINDS.find((each) => each === given.kind);
  if (!kind) throw invalid(`Its kind must be one of: ${KINDS.join(', ')}.`);
  const item = parse<Item>(SCHEMAS[kind], given, kind);
  const stored = library.find(kind, item.name);
  if (item.kind === 'profile')
    return { ...item, params: library.unmasked(item.params, stored?.kind === 'profile' ? stored.params : {}) };
  if (stored && JSON.stringify(library.shown(stored)) === JSON.stringify(item)) return stored;
  if (JSON.stringify({ ...item, script: null }).includes(MASK)) throw invalid(`It has ${MASK} where its secret was.`);
  return item;
}

function settled(entries: readonly Entry[], problems: readonly string[] = []): Entry[] {
  const library = new Library(entries);
  const found = entries.flatMap(({ item }) => library.problemsWith(item).map((line) => `${keyOf(item)}: ${line}`));
  refuseAll([...problems, ...found]);
  return entries.map(({ item, pack }) => ({
    pack,
    item: item.kind === 'profile' ? { ...item, params: library.checkValues(item.params, 'profile').values } : item,
  }));
}

/** Adds or replaces items. A pack is replaced whole, and its items are its own. */
export function withItems(library: Library, given: readonly Json[], pack: string | null): Entry[] {
  const added = new Map<string, Entry>();
  const problems = given.flatMap((raw, at) => {
    const fields = inOurSpelling(raw);
    if (!isObject(fields)) return [`Item ${at + 1} must be an object.`];
    const title = typeof fields.name === 'string' ? printable(`${fields.kind} ${fields.name}`, 150) : `Item ${at + 1}`;
    return problemsOf(() => {
      const item = parseItem(fields, library);
      const holder = library.entries.find((entry) => keyOf(entry.item) === keyOf(item));
      if (added.has(keyOf(item))) throw invalid('It is defined twice.');
      added.set(keyOf(item), { item, pack });
      if (holder && holder.pack !== pack)
        throw invalid(
          holder.pack ? `It belongs to the pack ${holder.pack}.` : 'It exists outside the pack. Delete it first.',
        );
    }).map((line) => `${title}: ${line}`);
  });
  const kept = library.entries.filter((entry) => !added.has(keyOf(entry.item)) && !(pack && entry.pack === pack));
  return settled([...kept, ...added.values()], problems);
}

export const without = (library: Library, gone: (entry: Entry) => boolean): Entry[] =>
  settled(library.entries.filter((entry) => !gone(entry)));
