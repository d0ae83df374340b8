import { isIP, isIPv6 } from 'node:net';
import { Problem } from '../model/problem.ts';
import { sha256 } from '../platform/hash.ts';
import { BoundedMap } from './bounded-map.ts';

export const MAX_ADDRESSES = 10_000;

/** A listener on `::` sees IPv4 clients in this form. */
const unmapped = (address: string): string => address.replace(/^::ffff:(?=\d+\.)/i, '');

/** The nearest address that is not a proxy of ours. What lies beyond it in the header is the client's own claim. */
export function clientAddress(peer: string, forwardedFor: string | undefined, proxies: readonly string[]): string {
  const hops = forwardedFor?.split(',') ?? [];
  let address = unmapped(peer);
  while (proxies.includes(address)) {
    const next = unmapped(hops.pop()?.trim() ?? '');
    if (!isIP(next)) break;
    address = next;
  }
  return address;
}

/** One IPv6 host usually has a whole /64 to choose from. */
function networkOf(address: string): string {
  if (!isIPv6(address)) return address;
  const [head = [], tail = []] = address.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return groups
    .slice(0, 4)
    .map((group) => Number.parseInt(group, 16))
    .join(':');
}

/**
 * Limits guessing. It counts different wrong credentials, so that a forgotten script which repeats one old password
 * does not shut out everyone else at its address.
 */
export class FailedLogins {
  readonly #limit: number;
  readonly #windowMs: number;
  readonly #byNetwork = new BoundedMap<string, { readonly until: number; readonly tried: Set<string> }>(MAX_ADDRESSES);

  constructor(limit: number, windowSeconds: number) {
    this.#limit = limit;
    this.#windowMs = windowSeconds * 1000;
  }

  assertMayTry(address: string, now: number): void {
    const failures = this.#byNetwork.get(networkOf(address));
    if (!failures || failures.until <= now || failures.tried.size < this.#limit) return;
    const retryAfterSeconds = Math.ceil((failures.until - now) / 1000);
    const message = `There have been ${this.#limit} failed logins from ${address}. Try again in ${retryAfterSeconds} s.`;
    throw new Problem('too-many', message, { retryAfterSeconds });
  }

  /** Says whether this failure is the one that reached the limit. */
  record(address: string, credentials: string, now: number): boolean {
    const network = networkOf(address);
    const known = this.#byNetwork.get(network);
    const failures = known && known.until > now ? known : { until: now + this.#windowMs, tried: new Set<string>() };
    if (failures.tried.size === this.#limit) return false;
    this.#byNetwork.set(network, failures);
    return failures.tried.add(sha256(credentials)).size === this.#limit;
  }
}
