/** The part of a switch's configuration that no served script may hold. Every step of it can be repeated. */
import { randomBytes } from 'node:crypto';
import type { SwitchSession } from '../drivers/switches/ssh.ts';
import { sshPlaceOf, withSwitch } from '../drivers/switches/ssh.ts';
import { printable } from '../model/json.ts';
import { isOutage, Problem, upstream } from '../model/problem.ts';
import { secretsIn, withoutSecrets } from '../model/secrets.ts';
import { shellWord } from '../model/shell.ts';
import type { SnmpAccess, Switch } from '../model/switch.ts';
import { historyWith, OWN_SNMP_USER } from '../model/switch.ts';
import { SshError } from '../protocols/ssh/client.ts';
import { scanHostKey } from '../protocols/ssh/first-contact.ts';
import { fingerprintOf } from '../protocols/ssh/known-hosts.ts';
import type { Services } from '../provisioning/services.ts';
import { switches } from '../store/switches.ts';
import { reviseSwitch } from './definitions.ts';
import { forEachDevice } from './surveying.ts';

const SCAN_MS = 15_000;
const MAX_FAILURES = 7;
const LATER_MS = 600_000;

/** scripts/configure.sh makes it, empty, and has snmpd read it. */
const ACCESS_FILE = '/etc/snmp/rackwake-access.conf';

/** The secrets come on standard input. snmpd is restarted unless it has started with these. */
const INSTALL = `set -e; umask 077; file=${ACCESS_FILE}; cat >$file.new
if cmp -s $file.new $file; then rm $file.new; else touch $file.stale; mv $file.new $file; fi
if [ -e $file.stale ]; then systemctl restart snmpd; rm $file.stale; fi`;

const READ_ALL = `group rackwake v2c rackwake
view rackwake included .1
access rackwake "" any noauth exact rackwake none none
`;

const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;

function snmpdLines(access: SnmpAccess): string {
  // Not `rocommunity`, which parses its words twice and so breaks on quotes.
  if (access.version === '2c') return `com2sec rackwake default ${quoted(access.community)}\n${READ_ALL}`;
  const { username, auth, password, privacy_password } = access;
  const hash = auth.toUpperCase().replace(/^SHA(?=\d)/, 'SHA-');
  const privacy = privacy_password ? ` AES ${quoted(privacy_password)}` : '';
  return `createUser ${quoted(username)} ${hash} ${quoted(password)}${privacy}\nrouser ${quoted(username)} ${privacy ? 'priv' : 'auth'}\n`;
}

function newSnmpAccess(): SnmpAccess {
  const secret = (): string => randomBytes(16).toString('hex');
  return {
    version: '3',
    port: 161,
    username: OWN_SNMP_USER,
    auth: 'sha',
    password: secret(),
    privacy_password: secret(),
  };
}

/** Stores a change, unless the switch has been replaced, redefined or has started over since it was read. */
const advance = (kit: Services, seen: Switch, change: Partial<Switch>, message?: string): Promise<Switch | undefined> =>
  reviseSwitch(kit, seen, (now) =>
    now.secure_at === seen.secure_at && now.host_key === seen.host_key && now.address === seen.address
      ? { ...change, history: message ? historyWith(now, message) : now.history }
      : undefined,
  );

async function pin(kit: Services, target: Switch): Promise<Switch | undefined> {
  if (target.host_key) return target;
  const { host, port } = sshPlaceOf(target);
  const host_key = await scanHostKey(host, port, SCAN_MS);
  const fingerprint = fingerprintOf(Buffer.from(host_key.split(' ')[1] ?? '', 'base64'));
  return advance(kit, target, { host_key }, `Pinned its host key, ${fingerprint}`);
}

async function giveSnmp(kit: Services, target: Switch, { run, asRoot }: SwitchSession): Promise<string> {
  if ((await run(`test -e ${ACCESS_FILE}`)).status !== 0) return 'Configured. Its snmpd is left as it is';
  const access = kit.vault.unveil(target.access);
  const snmp = access.snmp ?? newSnmpAccess();
  // Stored first, or a crash would leave the switch with secrets that nobody knows.
  if (!access.snmp && !(await advance(kit, target, { access: kit.vault.veil({ ...access, snmp }) })))
    throw upstream('Its definition changed meanwhile.');
  const { status, stderr } = await run(`${asRoot}sh -c ${shellWord(INSTALL)}`, snmpdLines(snmp));
  const said = withoutSecrets(stderr, secretsIn(snmp));
  if (status !== 0) throw upstream(`snmpd did not take its secrets: ${printable(said, 200).trim()}`);
  return `Configured, with its SNMP v${snmp.version} secrets`;
}

async function fail(kit: Services, target: Switch, error: Problem): Promise<void> {
  const secure_failures = target.secure_failures + 1;
  const isStranger = error instanceof SshError && error.fault === 'wrong host key';
  if (!isStranger && secure_failures < MAX_FAILURES) {
    const secure_at = Date.now() + 1000 * 2 ** secure_failures;
    await advance(kit, target, { last_error: error.message, secure_failures, secure_at });
    return;
  }
  const occasion = isStranger ? 'If it was installed afresh' : !target.host_key && 'To try again';
  const last_error =
    error.message + (occasion ? ` ${occasion}: rackwake switch set ${target.name} --clear host_key` : '');
  // With no key pinned, to go on would trust whichever host takes the address, however much later.
  const mayReturn = target.host_key && error instanceof SshError && error.fault === 'unreachable';
  await advance(
    kit,
    target,
    { state: 'failed', last_error, secure_failures, secure_at: mayReturn ? Date.now() + LATER_MS : null },
    `Failed: ${last_error}`,
  );
  if (target.state !== 'failed') kit.log.warn({ switch: target.name, cause: last_error }, 'A switch failed');
}

async function secure(kit: Services, seen: Switch, signal: AbortSignal | undefined): Promise<void> {
  let target = seen;
  try {
    signal?.throwIfAborted();
    const pinned = seen.address === null ? seen : await pin(kit, seen);
    if (!pinned) return;
    target = pinned;
    signal?.throwIfAborted();
    const { ssh } = target.access.masked;
    const message =
      target.address !== null && (target.own_key || ssh?.password || ssh?.private_key)
        ? await withSwitch(kit.vault, target, (session) => giveSnmp(kit, target, session), { ownKeyFirst: true })
        : 'Configured. With no address or no SSH access to it, its snmpd is left as it is';
    await advance(kit, target, { state: 'configured', last_error: null, secure_at: null, secure_failures: 0 }, message);
  } catch (error) {
    if (!(error instanceof Problem) || isOutage(error)) throw error;
    await fail(kit, target, error);
  }
}

export async function secureSwitches(kit: Services, signal?: AbortSignal): Promise<void> {
  const due = await switches.list(kit.store.read, { secure_at: { between: [0, Date.now()] } });
  await forEachDevice(due, (target) => secure(kit, target, signal));
}
