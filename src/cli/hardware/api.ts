import { Client } from '../../client/client.ts';
import type { ConnectionOptions } from '../../client/connection.ts';
import { findConnection } from '../../client/connection.ts';
import { assertFilledIn } from '../../model/hardware/selector.ts';
import { inParallel } from '../../platform/parallel.ts';

export type Common = ConnectionOptions & { readonly json?: boolean };

export const connect = async (options: Common): Promise<Client> =>
  new Client(await findConnection(options, process.env));

export const hardwareOf = (node: string): string => `/api/nodes/${encodeURIComponent(node)}/hardware`;

/** A query separates terms with spaces, so one inside a term becomes a wildcard. */
export function selecting(terms: readonly string[]): string[] {
  assertFilledIn(terms);
  return terms.map((term) => term.trim().replace(/\s+/g, '*'));
}

export const query = (terms: readonly string[], more: Record<string, string> = {}): string =>
  String(new URLSearchParams({ select: selecting(terms).join(' '), ...more }));

export interface Selected {
  readonly uuid: string;
  readonly name: string;
  readonly ready: boolean;
  readonly watched: boolean;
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
