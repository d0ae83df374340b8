/** Reads from Ironic's own database what its API masks. Nothing is ever written there. */
import { existsSync, readFileSync } from 'node:fs';
import type { JsonObject } from '../model/json.ts';
import { isObject, tryParseJson } from '../model/json.ts';
import { invalid, messageOf, upstream } from '../model/problem.ts';
import { Connection } from './sqlite.ts';

/** Each gives a record's UUID, and then objects as JSON. */
const QUERIES = {
  nodes: 'select uuid, driver_info, instance_info from nodes r',
  targets: 'select uuid, properties from volume_targets r',
  deploy_templates:
    'select r.uuid, s.args from deploy_template_steps s join deploy_templates r on r.id = s.deploy_template_id',
  runbooks: 'select r.uuid, s.args from runbook_steps s join runbooks r on r.id = s.runbook_id',
} as const;
export type SecretKind = keyof typeof QUERIES;

const PER_QUERY = 200;
const TIMEOUT_MS = 30_000;

interface Link {
  rows(sql: string, params: string[]): Promise<unknown[][]>;
  close(): unknown;
}

function sqlite(path: string): Link {
  // Opening would make one.
  if (!existsSync(path)) throw new Error('there is no such file');
  const connection = new Connection(path, 'pragma query_only = 1');
  return { rows: (sql, params) => connection.all(sql, params), close: () => connection.database.close() };
}

async function mariadb({ hostname, port, username, password, pathname, searchParams }: URL): Promise<Link> {
  const { default: mysql } = await import('mysql2/promise');
  const [socketPath, ca] = [searchParams.get('unix_socket'), searchParams.get('ssl_ca')];
  // SQLAlchemy takes a lone percent sign as it is.
  const decoded = (text: string): string => decodeURIComponent(text.replace(/%(?![0-9a-f]{2})/gi, '%25'));
  const connection = await mysql.createConnection({
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port || 3306),
    user: decoded(username),
    password: decoded(password),
    database: pathname.slice(1),
    connectTimeout: TIMEOUT_MS,
    ...(socketPath && { socketPath }),
    ...(ca && { ssl: { ca: readFileSync(ca) } }),
  });
  return {
    rows: async (sql, values) =>
      (await connection.query({ sql, values, rowsAsArray: true, timeout: TIMEOUT_MS }))[0] as unknown[][],
    close: () => connection.destroy(),
  };
}

/** `location` is a path, or a URL as `[database] connection` in ironic.conf has it. */
function placeOf(location: string): { shown: string; open(): Link | Promise<Link> } {
  const path = location.includes('://') ? /^sqlite[+\w]*:\/\/\/([^?]+)/.exec(location)?.[1] : location;
  if (path) return { shown: path, open: () => sqlite(path) };
  if (!/^(mysql|mariadb)[+\w]*:/.test(location) || !URL.canParse(location))
    throw invalid(
      "Ironic's database must be a SQLite file, or mysql://USER:PASSWORD@HOST/NAME with any / ? # in the password written as %2F %3F %23.",
    );
  const url = new URL(location);
  return { shown: url.host + url.pathname, open: () => mariadb(url) };
}

function objectIn(text: unknown): JsonObject {
  const value = typeof text === 'string' ? tryParseJson(text) : undefined;
  return isObject(value) ? value : {};
}

/** By UUID, the objects of all of a record's rows. With no UUIDs, the table need not exist. */
export async function readIronicSecrets(
  location: string,
  kind: SecretKind,
  uuids: readonly string[],
): Promise<Map<string, JsonObject[]>> {
  const { shown, open } = placeOf(location);
  const found = new Map<string, JsonObject[]>();
  const order = QUERIES[kind].includes(' join ') ? 's.id' : 'r.id';
  let link: Link | undefined;
  try {
    for (let at = 0; at < uuids.length; at += PER_QUERY) {
      link ??= await open();
      const some = uuids.slice(at, at + PER_QUERY);
      const sql = `${QUERIES[kind]} where r.uuid in (${some.map(() => '?')}) order by ${order}`;
      for (const [uuid, ...texts] of await link.rows(sql, some))
        found.set(String(uuid), [...(found.get(String(uuid)) ?? []), ...texts.map(objectIn)]);
    }
    return found;
  } catch (error) {
    throw upstream(`Cannot read Ironic's database at ${shown}: ${messageOf(error)}.`);
  } finally {
    link?.close();
  }
}
