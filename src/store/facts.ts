import type { Facts } from '../model/facts.ts';
import type { Reader, Tx } from './engine.ts';

export async function readFacts<Kind extends keyof Facts>(
  db: Reader,
  nodeUuid: string,
  kind: Kind,
): Promise<Facts[Kind] | undefined> {
  const row = await db.first<[string]>('select doc from facts where node_uuid = ? and kind = ?', [nodeUuid, kind]);
  return row && JSON.parse(row[0]);
}

/** The unit must have read the node, which locks its facts. */
export async function writeFacts<Kind extends keyof Facts>(
  tx: Tx,
  nodeUuid: string,
  kind: Kind,
  facts: Facts[Kind],
): Promise<void> {
  await tx.run(
    `insert into facts (node_uuid, kind, doc) values (?, ?, ?)
     on conflict (node_uuid, kind) do update set doc = excluded.doc`,
    [nodeUuid, kind, JSON.stringify(facts)],
  );
}
