import type { Param, Tx } from '../engine.ts';

export type Access = 'read' | 'write';

/**
 * One transaction on a connection of its own. Unlike a store's unit, it may last for minutes and wait for a file.
 * One that reads sees the database as it was at one moment, and holds up no writer.
 */
export interface Link extends Tx {
  /** Every row of a query, a few at a time. */
  pages(sql: string): AsyncIterable<Param[][]>;
  /** The highest id that a table has ever given out, if it gives out any. Its row may be gone. */
  lastId(table: string): Promise<number | undefined>;
  setLastId(table: string, id: number): Promise<void>;
  /** Has `load` insert rows, in any order and with no trigger firing. References are checked once it has ended. */
  withoutRules(load: () => Promise<void>): Promise<void>;
  commit(): Promise<void>;
  /** Undoes whatever was not committed. */
  close(): Promise<void>;
}

export const ROWS_PER_PAGE = 200;

export function noEffects(): never {
  throw new Error('Nothing waits for the commit of a link.');
}
