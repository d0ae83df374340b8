import { merged } from '../model/json.ts';
import { conflict, notFound } from '../model/problem.ts';
import { documentOf } from './document.ts';
import type { Param, Reader, Tx } from './engine.ts';
import { Duplicate } from './engine.ts';

type Scalar = Param | boolean;
export type ScalarField<T> = { [Key in keyof T]: T[Key] extends Scalar ? Key : never }[keyof T] & string;

export type Condition =
  | Scalar
  | { readonly not: null }
  | { readonly oneOf: readonly Scalar[] }
  | { readonly between: readonly [Param, Param] }
  | { readonly contains: string };

/** A piece of a `where` clause, for what conditions on single fields cannot say. Only this folder makes them. */
export interface Clause {
  readonly sql: string;
  readonly params: readonly Param[];
}

/** All of it must hold. A condition that is `undefined` is no condition. */
export type Where<T> = { readonly [Field in ScalarField<T>]?: Condition | undefined } & {
  readonly and?: readonly Clause[];
  readonly anyOf?: readonly Where<T>[];
};

export const allOf = <T>(...and: Clause[]): Where<T> => ({ and }) as Where<unknown> as Where<T>;

export interface Page<T> {
  readonly limit?: number;
  /** The key of the last record of the page before. */
  readonly after?: Param | undefined;
  /** Ties, and everything when this is absent, go in the order of insertion. */
  readonly sortBy?: ScalarField<T> | undefined;
  readonly descending?: boolean;
}

interface Shape<T> {
  readonly name: string;
  /** What messages call one record. */
  readonly noun: string;
  readonly key: ScalarField<T>;
  /** The other fields that have a column of their own. Booleans need one to be filtered on. */
  readonly columns: readonly ScalarField<T>[];
  /** For fields that a stored record lacks: those added since, and empty ones. An empty default must stay as it is. */
  readonly defaults?: Partial<T>;
}

const toParam = (value: unknown): Param => (typeof value === 'boolean' ? Number(value) : (value as Param));

type Emptiness = 'null' | 'list' | 'object' | undefined;

function emptinessOf(value: unknown): Emptiness {
  if (typeof value !== 'object') return undefined;
  if (value === null) return 'null';
  for (const _ in value) return undefined;
  return Array.isArray(value) ? 'list' : 'object';
}

/**
 * Records kept as JSON documents, with a few fields repeated in columns.
 *
 * A new field therefore needs no migration, and a release that does not know a field leaves it in place.
 */
export class Table<T extends object> {
  readonly name: string;
  readonly noun: string;
  readonly key: ScalarField<T>;
  readonly #columns: readonly ScalarField<T>[];
  readonly #blank: object;
  readonly #insertion: string;
  readonly #emptyByDefault: ReadonlyMap<string, Emptiness>;

  constructor(shape: Shape<T>) {
    this.name = shape.name;
    this.noun = shape.noun;
    this.key = shape.key;
    this.#columns = [shape.key, ...shape.columns];
    this.#insertion = `insert into ${this.name} (${this.#columns}, doc) values (${'?, '.repeat(this.#columns.length)}?)`;
    const defaults = Object.entries(shape.defaults ?? {});
    this.#blank = Object.fromEntries(defaults);
    this.#emptyByDefault = new Map(defaults.map(([field, value]) => [field, emptinessOf(value)]));
  }

  /** Inside a unit, this and `find` also lock the record until the unit ends. */
  get(db: Reader, key: Param): Promise<T | undefined> {
    return this.#first(db, this.keyIs(key));
  }

  async require(db: Reader, key: Param): Promise<T> {
    const record = await this.get(db, key);
    if (!record) throw this.missing(key);
    return record;
  }

  keyIs(key: Param): Clause {
    return { sql: `${this.key} = ?`, params: [key] };
  }

  keyOf(record: T): Param {
    return toParam(record[this.key]);
  }

  missing(ident: Param): Error {
    return notFound(`${this.noun} ${ident} could not be found.`);
  }

  find(db: Reader, where: Where<T>): Promise<T | undefined> {
    return this.#first(db, this.clause(where));
  }

  async list(db: Reader, where: Where<T> = {}, page: Page<T> = {}): Promise<T[]> {
    const { limit, after, sortBy, descending = false } = page;
    const resume = after === undefined ? [] : [await this.#after(db, after, sortBy, descending)];
    const { sql, params } = this.clause({ ...where, and: [...(where.and ?? []), ...resume] });
    const byField = sortBy ? `${this.#expression(sortBy)} ${descending ? 'desc nulls last' : 'nulls first'}, ` : '';
    const rows = await db.all<[string]>(
      `select doc from ${this.name} where ${sql} order by ${byField}id${descending ? ' desc' : ''} limit ?`,
      [...params, limit ?? Number.MAX_SAFE_INTEGER],
    );
    return rows.map(([doc]) => this.#decode(doc));
  }

  /** Every record that matches, a page at a time. Unlike `after`, it is not thrown by records that go meanwhile. */
  async *scan(db: Reader, where: Where<T>, pageSize: number): AsyncGenerator<T[]> {
    const { sql, params } = this.clause(where);
    const query = `select id, doc from ${this.name} where ${sql} and id > ? order by id limit ?`;
    for (let after: number | undefined = 0; after !== undefined; ) {
      const rows: [number, string][] = await db.all(query, [...params, after, pageSize]);
      yield rows.map(([, doc]) => this.#decode(doc));
      after = rows[pageSize - 1]?.[0];
    }
  }

  async count(db: Reader, where: Where<T> = {}): Promise<number> {
    const { sql, params } = this.clause(where);
    return (await db.first<[number]>(`select count(*) from ${this.name} where ${sql}`, params))?.[0] ?? 0;
  }

  insert(tx: Tx, record: T): Promise<void> {
    return this.#write(tx, this.#insertion, record, this.#columns);
  }

  /** In one statement, so give it hundreds and not thousands. A duplicate is not explained. */
  async insertAll(tx: Tx, records: readonly T[]): Promise<void> {
    if (records.length === 0) return;
    const row = `(${'?, '.repeat(this.#columns.length)}?)`;
    const params = records.flatMap((record) => [
      ...this.#columns.map((column) => toParam(record[column])),
      this.#encode(record),
    ]);
    await tx.run(`insert into ${this.name} (${this.#columns}, doc) values ${records.map(() => row)}`, params);
  }

  /** `before` is the record as this unit read it. Columns that did not change, and their indexes, are left alone. */
  update(tx: Tx, before: T, after: T): Promise<void> {
    const changed = this.#columns.filter((column) => before[column] !== after[column]);
    const sql = `update ${this.name} set ${changed.map((column) => `${column} = ?, `).join('')}doc = ? where ${this.key} = ?`;
    return this.#write(tx, sql, after, changed, this.keyOf(before));
  }

  /** Returns how many records went. */
  delete(tx: Tx, where: Where<T>): Promise<number> {
    const { sql, params } = this.clause(where);
    if (sql === 'true') throw new Error(`Refusing to delete from ${this.name} with no condition.`);
    return tx.run(`delete from ${this.name} where ${sql}`, params);
  }

  async #write(tx: Tx, sql: string, record: T, columns: readonly ScalarField<T>[], ...rest: Param[]): Promise<void> {
    try {
      await tx.run(sql, [...columns.map((column) => toParam(record[column])), this.#encode(record), ...rest]);
    } catch (error) {
      if (!(error instanceof Duplicate)) throw error;
      const value = record[error.column as keyof T];
      throw conflict(`A ${this.noun.toLowerCase()} with ${error.column} ${value} already exists.`);
    }
  }

  async #first(db: Reader, { sql, params }: Clause): Promise<T | undefined> {
    const row = await db.first<[string]>(`select doc from ${this.name} where ${sql} limit 1${db.lock}`, params);
    return row && this.#decode(row[0]);
  }

  /** Most of a node's fields are empty. Leaving those out more than halves what is written, synced and parsed. */
  #encode(record: T): string {
    const kept: Partial<T> = {};
    for (const field in record) {
      const emptiness = emptinessOf(record[field]);
      if (!emptiness || emptiness !== this.#emptyByDefault.get(field)) kept[field] = record[field];
    }
    return documentOf(kept);
  }

  #decode(doc: string): T {
    return merged(this.#blank, JSON.parse(doc) as T) as T;
  }

  #expression(field: string): string {
    if (!/^\w+$/.test(field)) throw new Error(`"${field}" cannot be a field of ${this.name}.`);
    return this.#columns.includes(field as ScalarField<T>) ? field : `(doc ->> '${field}')`;
  }

  clause({ and = [], anyOf, ...conditions }: Where<T>): Clause {
    const clauses: Clause[] = [];
    for (const [field, condition] of Object.entries(conditions as Record<string, Condition | undefined>))
      if (condition !== undefined) clauses.push(test(this.#expression(field), condition));
    const alternatives = anyOf?.map((where) => this.clause(where));
    return join(clauses.concat(and, alternatives ? join(alternatives, 'or') : []), 'and');
  }

  /** Everything that sorts after one record. Unlike an offset, this costs the same on every page and skips nothing. */
  async #after(db: Reader, key: Param, sortBy: string | undefined, descending: boolean): Promise<Clause> {
    const field = sortBy ? this.#expression(sortBy) : 'id';
    const row = await db.first<[number, Param]>(`select id, ${field} from ${this.name} where ${this.key} = ?`, [key]);
    if (!row) throw this.missing(key);
    const [id, value] = row;
    const beyond = descending ? '<' : '>';
    if (!sortBy) return { sql: `id ${beyond} ?`, params: [id] };
    if (value === null) {
      return {
        sql: `${field} is null and id ${beyond} ?${descending ? '' : ` or ${field} is not null`}`,
        params: [id],
      };
    }
    const sql = `${field} ${beyond} ? or ${field} = ? and id ${beyond} ?${descending ? ` or ${field} is null` : ''}`;
    return { sql, params: [value, value, id] };
  }
}

const join = (clauses: readonly Clause[], operator: 'and' | 'or'): Clause => ({
  sql: clauses.map(({ sql }) => `(${sql})`).join(` ${operator} `) || String(operator === 'and'),
  params: ([] as Param[]).concat(...clauses.map(({ params }) => params)),
});

function test(field: string, condition: Condition): Clause {
  if (condition === null) return { sql: `${field} is null`, params: [] };
  // In the text, or the planner could not tell that a partial index applies.
  if (typeof condition === 'boolean') return { sql: `${field} = ${Number(condition)}`, params: [] };
  if (typeof condition !== 'object') return { sql: `${field} = ?`, params: [toParam(condition)] };
  if ('not' in condition) return { sql: `${field} is not null`, params: [] };
  if ('between' in condition) return { sql: `${field} between ? and ?`, params: condition.between };
  if ('contains' in condition) {
    const pattern = `%${condition.contains.replace(/[!%_]/g, '!$&')}%`;
    return { sql: `lower(${field}) like lower(?) escape '!'`, params: [pattern] };
  }
  const params = condition.oneOf.map(toParam);
  return { sql: params.length > 0 ? `${field} in (${params.map(() => '?')})` : 'false', params };
}
