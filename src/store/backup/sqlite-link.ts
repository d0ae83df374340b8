import { existsSync, rmSync } from 'node:fs';
import type Database from 'libsql';
import { invalid } from '../../model/problem.ts';
import { giveToFolderOwner } from '../../platform/files.ts';
import { quoted, tableNames } from '../catalogue.ts';
import type { Param } from '../engine.ts';
import { noDatabaseAt } from '../location.ts';
import { Connection, diskProblem, takeLock } from '../sqlite.ts';
import type { Access, Link } from './link.ts';
import { noEffects, ROWS_PER_PAGE } from './link.ts';

const BEGIN: Record<Access, string> = {
  read: 'pragma query_only = on; begin',
  write: 'pragma synchronous = full; pragma foreign_keys = off; begin immediate',
};

class SqliteLink extends Connection implements Link {
  readonly afterCommit = noEffects;
  readonly #path: string;
  readonly #lock: Database.Database | undefined;
  /** The file is of our making, and holds nothing yet. */
  #disposable: boolean;

  constructor(path: string, access: Access, lock: Database.Database | undefined) {
    const isNew = !existsSync(path);
    super(path, BEGIN[access]);
    this.#path = path;
    this.#lock = lock;
    this.#disposable = isNew;
  }

  async *pages(sql: string): AsyncGenerator<Param[][]> {
    const page: Param[][] = [];
    for (const row of this.database.prepare(sql).raw(true).iterate([])) {
      if (page.push(row as Param[]) === ROWS_PER_PAGE) yield page.splice(0);
    }
    if (page.length > 0) yield page;
  }

  async lastId(table: string): Promise<number | undefined> {
    return (await this.all<[number]>('select seq from sqlite_sequence where name = ?', [table]))[0]?.[0];
  }

  async setLastId(table: string, id: number): Promise<void> {
    await this.run('delete from sqlite_sequence where name = ?', [table]);
    await this.run('insert into sqlite_sequence values (?, cast(? as integer))', [table, id]);
  }

  async withoutRules(load: () => Promise<void>): Promise<void> {
    const triggers = await this.all<[string, string]>("select name, sql from sqlite_master where type = 'trigger'");
    for (const [name] of triggers) await this.run(`drop trigger ${quoted(name)}`);
    await load();
    for (const [, definition] of triggers) await this.run(definition);
    for (const table of await tableNames(this)) {
      const [broken] = await this.all<[string]>('select parent from pragma_foreign_key_check(?) limit 1', [table]);
      if (broken) throw invalid(`A row of ${table} refers to a row of ${broken[0]} that is not there.`);
    }
  }

  async commit(): Promise<void> {
    try {
      this.database.exec('commit');
    } catch (error) {
      throw diskProblem(error, this.#path) ?? error;
    }
    this.#disposable = false;
  }

  async close(): Promise<void> {
    try {
      if (this.database.inTransaction) this.database.exec('rollback');
      this.database.close();
      if (this.#disposable) for (const end of ['', '-journal']) rmSync(this.#path + end, { force: true });
    } finally {
      this.#lock?.close();
    }
  }
}

export async function linkToSqlite(path: string, access: Access): Promise<Link> {
  if (access === 'read' && !existsSync(path)) throw noDatabaseAt(path);
  const lock = access === 'write' ? takeLock(path) : undefined;
  try {
    const link = new SqliteLink(path, access, lock);
    if (lock) for (const made of [path, `${path}-lock`]) await giveToFolderOwner(made);
    return link;
  } catch (error) {
    lock?.close();
    throw diskProblem(error, path) ?? error;
  }
}
