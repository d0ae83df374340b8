/** Shares free space among those that may grow into it. */
import { sum } from '../lists.ts';

export interface Claim {
  readonly least: number;
  /** The same as `least` for one that does not grow. */
  readonly most: number;
}

/** In proportion to their least sizes, as in Anaconda, and in whole units. What one cannot take goes to the others. */
export function share(claims: readonly Claim[], room: number): number[] {
  const shares = claims.map(({ least, most }) => ({ size: least, most, weight: Math.max(least, 1) }));
  for (let free = room - sum(claims.map(({ least }) => least)); free > 0; ) {
    const growing = shares.filter(({ size, most }) => size < most);
    if (growing.length === 0) break;
    const perWeight = free / sum(growing.map(({ weight }) => weight));
    for (const each of growing) {
      const more = Math.min(each.most - each.size, free, Math.max(1, Math.floor(perWeight * each.weight)));
      each.size += more;
      free -= more;
    }
  }
  return shares.map(({ size }) => size);
}
