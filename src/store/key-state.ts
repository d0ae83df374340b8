import type { Reader, Tx } from './engine.ts';
import { clearMeta, takeTurn, writeMeta } from './meta.ts';

/** Which keys a database's secrets are sealed with, by their ids. */
export interface KeyState {
  /** What every process seals with. */
  readonly current: string;
  /** A rotation is about to switch to this one. Nothing is sealed with it yet. */
  readonly next?: string;
  /** The hosts that have said that they do not have `next`. */
  readonly lacking?: readonly string[];
  /** A rotation has switched, and some values may still be sealed with this one. */
  readonly previous?: string;
}

/** The keys without which some secret would not open. */
export const neededKeys = ({ current, previous }: KeyState): string[] => (previous ? [current, previous] : [current]);

/** `undefined` until a server has started on the database. One statement, so that both rows are of one moment. */
export async function readKeyState(db: Reader): Promise<KeyState | undefined> {
  const sql = "select name, value from meta where name in ('secrets key', 'key rotation')";
  const rows = new Map(await db.all<[string, string]>(sql));
  const current = rows.get('secrets key');
  return current ? { current, ...JSON.parse(rows.get('key rotation') ?? '{}') } : undefined;
}

/** Returns the state as `change` has made it. */
export async function changeKeyState(tx: Tx, change: (state: KeyState | undefined) => KeyState): Promise<KeyState> {
  await takeTurn(tx, 'secrets key');
  const before = await readKeyState(tx);
  const after = change(before);
  if (after === before) return after;
  const { current, ...rotation } = after;
  await writeMeta(tx, 'secrets key', current);
  if (Object.keys(rotation).length > 0) await writeMeta(tx, 'key rotation', JSON.stringify(rotation));
  else await clearMeta(tx, 'key rotation');
  return after;
}
