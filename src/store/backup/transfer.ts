/** Takes a whole database apart into pieces that suit either kind, and puts them together again. */
import { conflict, invalid } from '../../model/problem.ts';
import type { TableShape } from '../catalogue.ts';
import { listed, quoted, tableNames, tableShapes } from '../catalogue.ts';
import type { Param } from '../engine.ts';
import { cannotOpen, dialectAt, noDatabaseAt, shownLocation } from '../location.ts';
import { lockSchema, SCHEMA, upgrade } from '../migrations.ts';
import type { Access, Link } from './link.ts';

interface TableHead {
  readonly table: string;
  readonly columns: readonly string[];
  readonly last_id?: number | undefined;
}

/** A table's head, or some of the rows that follow it. */
type Piece = TableHead | Param[][];

/** These tell of processes, and none of those is running where the copy goes. */
const OF_PROCESSES = ['leases', 'conductors'];
/** PostgreSQL's events that have committed and have no number yet. The copy has them as events. */
const OUTBOX = 'event_outbox';

/** SQLite takes 32,766 in a statement. */
const MAX_PARAMS = 10_000;

export async function withLink<T>(location: string, access: Access, work: (link: Link) => Promise<T>): Promise<T> {
  let link: Link | undefined;
  try {
    try {
      link =
        dialectAt(location) === 'postgres'
          ? await (await import('./postgres-link.ts')).linkToPostgres(location, access)
          : await (await import('./sqlite-link.ts')).linkToSqlite(location, access);
      if (access === 'read' && !(await tableNames(link)).includes('meta')) throw noDatabaseAt(location);
    } catch (error) {
      throw cannotOpen(location, error);
    }
    return await work(link);
  } finally {
    await link?.close();
  }
}

function outboxAs({ columns }: TableShape): string {
  const id = '(select coalesce(max(id), 0) from events) + row_number() over (order by id)';
  return `select ${columns.map((column) => (column === 'id' ? id : quoted(column)))} from ${OUTBOX} order by id`;
}

export async function* dump(link: Link): AsyncGenerator<Piece> {
  for (const shape of await tableShapes(link)) {
    const { name, columns, primaryKey } = shape;
    if (name === OUTBOX || OF_PROCESSES.includes(name)) continue;
    yield { table: name, columns, last_id: await link.lastId(name) };
    const order = primaryKey.length > 0 ? `order by ${listed(primaryKey)}` : '';
    yield* link.pages(`select ${listed(columns)} from ${quoted(name)} ${order}`);
    if (name === 'events' && link.dialect === 'postgres') yield* link.pages(outboxAs(shape));
  }
}

async function insert(link: Link, { table, columns }: TableHead, rows: readonly Param[][]): Promise<void> {
  const ownIds = link.dialect === 'postgres' ? 'overriding system value' : '';
  const head = `insert into ${quoted(table)} (${listed(columns)}) ${ownIds} values`;
  const marks = `(${columns.map(() => '?')})`;
  const most = Math.floor(MAX_PARAMS / columns.length);
  for (let at = 0; at < rows.length; ) {
    // Only powers of two, so that there are few statements to prepare and keep.
    const count = 2 ** Math.floor(Math.log2(Math.min(most, rows.length - at)));
    await link.run(`${head} ${Array(count).fill(marks)}`, rows.slice(at, at + count).flat());
    at += count;
  }
}

function assertFits({ table, columns }: TableHead, shapes: readonly TableShape[], format: number): void {
  const known = shapes.find(({ name }) => name === table)?.columns;
  const stranger = known ? columns.find((column) => !known.includes(column)) : '';
  if (stranger === undefined) return;
  throw invalid(
    `The backup has ${stranger ? `the column ${table}.${stranger}` : `the table ${table}`}, which is no part of format ${format}. Drop it from the database that was backed up, and back that up again.`,
  );
}

/** Also keeps a server that starts meanwhile from making tables of its own. */
export async function claimEmpty(link: Link, location: string): Promise<void> {
  await lockSchema(link);
  if ((await tableNames(link)).length === 0) return;
  const remedy = link.dialect === 'sqlite' ? 'Name a new folder with --data' : 'Create a new database';
  throw conflict(`${shownLocation(location)} is not empty, and a restore replaces nothing. ${remedy}.`);
}

/** Makes the tables of the pieces' format, fills them, and then migrates them like any others. */
export async function load(link: Link, format: number, pieces: AsyncIterable<Piece>): Promise<void> {
  await upgrade(link, { migrations: SCHEMA.migrations.slice(0, format), oldest: format });
  const shapes = await tableShapes(link);
  await link.withoutRules(async () => {
    for (const { name } of shapes) await link.run(`delete from ${quoted(name)}`);
    let head: TableHead | undefined;
    for await (const piece of pieces) {
      if (Array.isArray(piece)) {
        if (head) await insert(link, head, piece);
        continue;
      }
      head = piece;
      assertFits(head, shapes, format);
      if (head.last_id) await link.setLastId(head.table, head.last_id);
    }
  });
  await upgrade(link, SCHEMA);
}
