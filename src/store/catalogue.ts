/** What a database says of its own tables, so that work on all of them needs no list to keep up to date. */
import type { Dialect, Reader } from './engine.ts';

export interface TableShape {
  readonly name: string;
  /** Without those that the database computes. */
  readonly columns: readonly string[];
  readonly textColumns: readonly string[];
  readonly primaryKey: readonly string[];
}

const TABLES: Record<Dialect, string> = {
  sqlite: "select name from sqlite_master where type = 'table' and name not like 'sqlite!_%' escape '!' order by rowid",
  postgres: `select relname::text from pg_class where relkind = 'r' and relnamespace =
    (select oid from pg_namespace where nspname = current_schema()) order by oid`,
};

const COLUMNS: Record<Dialect, string> = {
  sqlite: 'select name, lower(type), pk from pragma_table_info(?) order by cid',
  postgres: `select attname::text, format_type(atttypid, null), coalesce(array_position(indkey::int2[], attnum) + 1, 0)
    from pg_attribute left join pg_index on indrelid = attrelid and indisprimary
    where attrelid = quote_ident(?)::regclass and attnum > 0 and not attisdropped and attgenerated = '' order by attnum`,
};

export const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export const listed = (names: readonly string[]): string => names.map(quoted).join(', ');

/** In the order in which they were made. */
export const tableNames = async (db: Reader): Promise<string[]> => (await db.all<[string]>(TABLES[db.dialect])).flat();

export async function tableShapes(db: Reader): Promise<TableShape[]> {
  const shapes: TableShape[] = [];
  for (const name of await tableNames(db)) {
    const found = await db.all<[column: string, type: string, placeInKey: number]>(COLUMNS[db.dialect], [name]);
    const namesOf = (some: typeof found): string[] => some.map(([column]) => column);
    shapes.push({
      name,
      columns: namesOf(found),
      textColumns: namesOf(found.filter(([, type]) => /text|char|json/.test(type))),
      primaryKey: namesOf(found.filter(([, , place]) => place > 0).sort((a, b) => a[2] - b[2])),
    });
  }
  return shapes;
}
