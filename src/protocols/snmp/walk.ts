/** Walks tables over SNMP v2c or v3. It only reads. */
import type { Session, Varbind } from 'net-snmp';
import { printable } from '../../model/json.ts';
import { upstream } from '../../model/problem.ts';
import type { SnmpAccess } from '../../model/switch.ts';
import { formatDuration } from '../../model/time.ts';

/** The values below an OID, by the rest of theirs. Cisco keeps some tables apart for each VLAN. */
export type Walk = (oid: string, vlan?: number) => Promise<Map<string, unknown>>;

interface SnmpTarget {
  readonly host: string;
  readonly access: SnmpAccess;
  /** For each request, which is sent twice. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
}

/** Few enough for an answer to fit one frame. */
const ROWS_AT_ONCE = 40;
const MAX_ROWS = 200_000;
const MAX_MS = 60_000;

type Library = typeof import('net-snmp').default;

function open(snmp: Library, { host, access, timeoutMs }: SnmpTarget, vlan: number | undefined): Session {
  const options = { port: access.port, timeout: timeoutMs, retries: 1 };
  if (access.version === '2c') {
    const community = vlan ? `${access.community}@${vlan}` : access.community;
    return snmp.createSession(host, community, { ...options, version: snmp.Version2c });
  }
  const { username, auth, password, privacy_password } = access;
  const user = {
    name: username,
    level: privacy_password ? snmp.SecurityLevel.authPriv : snmp.SecurityLevel.authNoPriv,
    authProtocol: snmp.AuthProtocols[auth],
    authKey: password,
    ...(privacy_password && { privProtocol: snmp.PrivProtocols.aes, privKey: privacy_password }),
  };
  return snmp.createV3Session(host, user, { ...options, context: vlan ? `vlan-${vlan}` : '' });
}

function explain({ host, access }: SnmpTarget, { name, message }: Error): Error {
  const secret = access.version === '2c' ? 'community' : 'user and passwords';
  if (name === 'RequestTimedOutError')
    return upstream(`${host} did not answer SNMP on port ${access.port}. Check its address and the ${secret}.`);
  // The library's own messages may quote a community or a digest.
  const cause = /community|digest/i.test(message) ? 'the credentials do not fit' : printable(message, 200);
  return upstream(`${host} refused SNMP (${cause}). Check the ${secret}.`);
}

export async function withSnmp<T>(target: SnmpTarget, work: (walk: Walk) => Promise<T>): Promise<T> {
  // Most processes never need it.
  const snmp = (await import('net-snmp')).default;
  const sessions = new Map<number | undefined, Session>();
  const deadline = performance.now() + MAX_MS;

  function rowsAfter(oid: string, vlan: number | undefined): Promise<Varbind[]> {
    target.signal?.throwIfAborted();
    if (performance.now() > deadline) throw upstream(`${target.host} took over ${formatDuration(MAX_MS)} to read.`);
    // An answer that cannot be parsed is a lost one.
    const session = sessions.get(vlan) ?? open(snmp, target, vlan).on('error', () => {});
    sessions.set(vlan, session);
    return new Promise((resolve, reject) =>
      session.getBulk([oid], 0, ROWS_AT_ONCE, (error, columns) =>
        error ? reject(explain(target, error)) : resolve(columns?.[0] ?? []),
      ),
    );
  }

  const walk: Walk = async (table, vlan) => {
    const found = new Map<string, unknown>();
    for (let last = table; found.size < MAX_ROWS; ) {
      const rows = await rowsAfter(last, vlan);
      if (rows.length === 0) return found;
      for (const row of rows) {
        if (snmp.isVarbindError(row) || !row.oid.startsWith(`${table}.`)) return found;
        const index = row.oid.slice(table.length + 1);
        if (found.has(index)) throw upstream(`${target.host} goes round in a circle in its table ${table}.`);
        found.set(index, row.value);
        last = row.oid;
      }
    }
    throw upstream(`${target.host} has more than ${MAX_ROWS} rows in its table ${table}.`);
  };

  try {
    return await work(walk);
  } finally {
    for (const session of sessions.values()) session.close();
  }
}
