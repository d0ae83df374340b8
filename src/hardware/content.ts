/** The stored library. Each process keeps a copy, and one small read tells whether that is still good. */
import type { Closable, Kit } from '../drivers/interfaces.ts';
import { keyOf } from '../model/hardware/content.ts';
import type { Entry } from '../model/hardware/library.ts';
import { Library } from '../model/hardware/library.ts';
import { newUuid } from '../model/uuid.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { hardwareContent } from '../store/hardware.ts';
import { readMeta, takeTurn, writeMeta } from '../store/meta.ts';

class Copy implements Closable {
  library = new Library([]);

  async close(): Promise<void> {}
}

export async function libraryOf(db: Reader, kit: Kit): Promise<Library> {
  const copy = kit.shared(Copy);
  const revision = (await readMeta(db, 'hardware content')) ?? '';
  if (revision === copy.library.revision) return copy.library;
  const stored = await hardwareContent.list(db);
  copy.library = new Library(
    stored.map(({ pack, body }) => ({ pack, item: JSON.parse(kit.vault.open(body)) })),
    revision,
  );
  return copy.library;
}

type Revised = Readonly<Record<'created' | 'updated' | 'deleted', string[]>>;

/** Stores the entries that `revise` makes of the library, and says which differ. */
export async function reviseLibrary(tx: Tx, kit: Kit, revise: (library: Library) => Entry[]): Promise<Revised> {
  await takeTurn(tx, 'hardware content');
  const library = await libraryOf(tx, kit);
  const entries = revise(library);
  const before = new Map(library.entries.map(({ item }) => [keyOf(item), JSON.stringify(item)]));
  const revised: Revised = { created: [], updated: [], deleted: [] };
  for (const { item, pack } of entries) {
    const [name, text] = [keyOf(item), JSON.stringify(item)];
    const old = before.get(name);
    before.delete(name);
    if (old === text) continue;
    await hardwareContent.delete(tx, { name });
    await hardwareContent.insert(tx, { name, pack, body: kit.vault.seal(text) });
    revised[old ? 'updated' : 'created'].push(name);
  }
  for (const name of before.keys()) {
    await hardwareContent.delete(tx, { name });
    revised.deleted.push(name);
  }
  if (Object.values(revised).flat().length > 0) await writeMeta(tx, 'hardware content', newUuid());
  return revised;
}
