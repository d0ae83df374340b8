/** The latest machines that asked to boot with a MAC that no node has. One may be a node that was enrolled with a wrong one. */
import type { Mac } from '../model/mac.ts';
import type { Reader, Tx } from './engine.ts';
import { readMeta, takeTurn, writeMeta } from './meta.ts';

export interface Stranger {
  readonly mac: Mac;
  /** Its firmware's UUID in the form of `guidKey`, if it gave one. */
  readonly guid: string | null;
  readonly at: number;
}

/** Anyone can add to them. A rack's worth may boot at once. */
const KEPT = 200;

export const readStrangers = async (db: Reader): Promise<Stranger[]> =>
  JSON.parse((await readMeta(db, 'strangers')) ?? '[]');

export async function addStrangers(tx: Tx, latest: readonly Stranger[]): Promise<void> {
  await takeTurn(tx, 'strangers');
  const earlier = (await readStrangers(tx)).filter(({ mac }) => !latest.some((each) => each.mac === mac));
  await writeMeta(tx, 'strangers', JSON.stringify([...earlier, ...latest].slice(-KEPT)));
}
