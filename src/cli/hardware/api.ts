import { nativePath } from '../../client/api.ts';
import type { Client } from '../../client/client.ts';
import type { ConnectionOptions } from '../../client/connection.ts';
import { assertFilledIn } from '../../model/selector.ts';
import { inParallel } from '../../platform/parallel.ts';

export type Common = ConnectionOptions & { readonly json?: boolean };

export const hardwareOf = (node: string): string => `${nativePath(node)}/hardware`;

/** A query separates terms with spaces, so one inside a term becomes a wildcard. */
export function selecting(terms: readonly string[]): string[] {
  assertFilledIn(terms);
  return terms.map((term) => term.trim().replace(/\s+/g, '*'));
}

export const query = (terms: readonly string[], more: Record<string, string> = {}): string =>
  String(new URLSearchParams({ select: selecting(terms).join(' '), ...more }));

interface Selected {
  readonly uuid: string;
  readonly name: string;
  readonly ready: boolean;
  readonly watched: boolean;
  /** Its vendor and model are known. */
  readonly identified: boolean;
}

export const selected = async (client: Client, terms: readonly string[]): Promise<Selected[]> =>
  (await client.request<{ nodes: Selected[] }>('GET', `/api/hardware/nodes?${query(terms)}`)).nodes;

const PACE = { width: 128, slowMs: 10_000 };

/** Many at once. After a failure no more start, and it is thrown. */
export async function forEach<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const errors: unknown[] = [];
  async function* queue(): AsyncGenerator<T> {
    for (const item of items) if (errors.length === 0) yield item;
  }
  await inParallel(queue(), PACE, (item) =>
    work(item).then(
      () => {},
      (error: unknown) => void errors.push(error),
    ),
  );
  if (errors.length > 0) throw errors[0];
}

/** Each request goes to the conductor that has that node's BMC. */
export const check = (client: Client, nodes: readonly Selected[], search: string): Promise<void> =>
  forEach(nodes, ({ uuid }) => client.request('GET', `${hardwareOf(uuid)}/check?${search}`));

/** A check is what tells a machine's vendor and model, and so its profiles. So those terms narrow only afterwards. */
const needsCheck = (term: string): boolean => /^(vendor|model|profile)=/.test(term);

export const candidates = (client: Client, terms: readonly string[]): Promise<Selected[]> =>
  selected(client, terms.every(needsCheck) ? ['all'] : terms.filter((term) => !needsCheck(term)));

/** Keeps a selector from passing over the machines that have never been asked what they are. */
export async function identify(client: Client, terms: readonly string[]): Promise<void> {
  if (!terms.some(needsCheck)) return;
  const unknown = (await candidates(client, terms)).filter(({ identified }) => !identified);
  await check(client, unknown, 'pipeline=universal-hardware');
}
