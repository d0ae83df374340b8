import type { Ipv4, Range } from '../model/ipv4.ts';
import type { Reader } from './engine.ts';

/** The lowest address of a range that has no assignment at all. */
export async function firstUnassigned(db: Reader, { first, last }: Range): Promise<Ipv4 | undefined> {
  if (first > last) return undefined;
  if (!(await db.first('select id from addresses where address = ?', [first]))) return first;
  const row = await db.first<[number]>(
    `select address + 1 from addresses taken where address >= ? and address < ?
     and not exists (select 1 from addresses where address = taken.address + 1) order by address limit 1`,
    [first, last],
  );
  return row?.[0];
}
