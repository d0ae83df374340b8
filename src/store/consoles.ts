/** What outlasts a console's process. It is a row of `facts`, so it goes with its node. */
import type { Node } from '../model/node.ts';
import type { Sealed } from '../model/secrets.ts';
import type { Timestamp } from '../model/time.ts';
import type { Reader, Tx } from './engine.ts';
import { nodes } from './tables.ts';

export interface ConsoleRecord {
  /** Who held the node when this output was printed. */
  readonly holders: string;
  /** The one running console that may add to it. Any other has been superseded. */
  readonly writer: string | null;
  /** For a console that was turned off: when the node had last changed its provision state. */
  readonly stopped: { readonly stateSince: Timestamp | null } | null;
  /** Where its TCP port is. */
  readonly listener: { readonly host: string; readonly port: number } | null;
  readonly output: Sealed | null;
}

export async function readConsole(db: Reader, nodeUuid: string): Promise<ConsoleRecord | undefined> {
  const row = await db.first<[string]>("select doc from facts where node_uuid = ? and kind = 'console'", [nodeUuid]);
  return row && JSON.parse(row[0]);
}

/** The unit must have read the node, which locks this too. */
export async function writeConsole(tx: Tx, nodeUuid: string, record: ConsoleRecord): Promise<void> {
  await tx.run(
    `insert into facts (node_uuid, kind, doc) values (?, 'console', ?)
     on conflict (node_uuid, kind) do update set doc = excluded.doc`,
    [nodeUuid, JSON.stringify(record)],
  );
}

export const nodesWithConsole = (db: Reader): Promise<Node[]> => nodes.list(db, { console_enabled: true });
