import type { Ip, Range } from '../model/ip.ts';
import { isIpv4, nextIp } from '../model/ip.ts';
import type { Reader } from './engine.ts';

/** Neither database has 128-bit numbers, so the gap is looked for here. */
async function firstGap(db: Reader, { first, last }: Range): Promise<Ip | undefined> {
  const sql = 'select address from addresses6 where address between ? and ? order by address';
  let free = first;
  for (const [address] of await db.all<[Ip]>(sql, [first, last])) if (address === free) free = nextIp(free);
  return free <= last ? free : undefined;
}

/** The lowest address of a range that has no assignment at all. */
export async function firstUnassigned(db: Reader, { first, last }: Range): Promise<Ip | undefined> {
  if (first > last) return undefined;
  if (!isIpv4(first)) return firstGap(db, { first, last });
  if (!(await db.first('select id from addresses where address = ?', [first]))) return first;
  const row = await db.first<[number]>(
    `select address + 1 from addresses taken where address >= ? and address < ?
     and not exists (select 1 from addresses where address = taken.address + 1) order by address limit 1`,
    [first, last],
  );
  return row?.[0];
}

/** When each assignment of a range lapses, or `null` if it never does. */
export async function expiriesIn(db: Reader, { first, last }: Range): Promise<Map<Ip, number | null>> {
  const sql = `select address, expires_at from ${isIpv4(first) ? 'addresses' : 'addresses6'} where address between ? and ?`;
  return new Map(await db.all<[Ip, number | null]>(sql, [first, last]));
}
