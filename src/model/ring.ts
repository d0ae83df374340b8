/** Which conductor looks after which node. Pure, so every process that knows the same members agrees. */
import type { Node } from './node.ts';

/** What the ring needs to know of a conductor. */
export interface Capability {
  readonly hostname: string;
  /** `null` serves every group. */
  readonly group: string | null;
  readonly drivers: readonly string[];
}

export type Placement = Pick<Node, 'uuid' | 'driver' | 'conductor_group'>;

/** With this many points each, conductors' shares are within about a tenth of even. */
const POINTS = 512;

/** FNV-1a, then MurmurHash3's finish: UUIDs that clients choose often differ in one digit. */
function hash(text: string): number {
  let h = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) h = Math.imul(h ^ text.charCodeAt(at), 0x01000193);
  h = Math.imul(h ^ (h >>> 16), 0x85ebca6b);
  h = Math.imul(h ^ (h >>> 13), 0xc2b2ae35);
  return (h ^ (h >>> 16)) >>> 0;
}

type Point<Member> = { readonly at: number; readonly member: Member };

/** Releases that share a database must place nodes alike, so neither the hash nor `POINTS` may change. */
export class Ring<Member extends Capability> {
  readonly #members: readonly Member[];
  readonly #points = new Map<string, readonly Point<Member>[]>();

  constructor(members: readonly Member[]) {
    this.#members = members;
  }

  ownerOf({ uuid, driver, conductor_group }: Placement): Member | undefined {
    const able = this.#members.filter(
      ({ group, drivers }) => (group ?? conductor_group) === conductor_group && drivers.includes(driver),
    );
    if (able.length < 2) return able[0];
    const points = this.#pointsOf(able);
    const wanted = hash(uuid);
    let [low, high] = [0, points.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((points[middle]?.at ?? 0) < wanted) low = middle + 1;
      else high = middle;
    }
    return points[low % points.length]?.member;
  }

  #pointsOf(members: readonly Member[]): readonly Point<Member>[] {
    const key = members.map(({ hostname }) => hostname).join(' ');
    const points =
      this.#points.get(key) ??
      members
        .flatMap((member) =>
          Array.from({ length: POINTS }, (_, index) => ({ at: hash(`${member.hostname} ${index}`), member })),
        )
        .sort((a, b) => a.at - b.at || (a.member.hostname < b.member.hostname ? -1 : 1));
    this.#points.set(key, points);
    return points;
  }
}
