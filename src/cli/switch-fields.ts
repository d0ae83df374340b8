/** From the options of `switch add` and `switch set` to the fields of a request. */
import type { Json, JsonObject } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import type { SwitchAccess } from '../model/switch.ts';
import { OWN_SNMP_USER } from '../model/switch.ts';
import { readTextFile } from '../platform/reading.ts';
import { passwordIn } from './bmc-access.ts';

type TextOption =
  | 'address'
  | 'parent'
  | 'port'
  | 'mac'
  | 'serial'
  | 'description'
  | 'platform'
  | 'system'
  | `snmp${'SecretFile' | 'User' | 'Auth' | 'Port'}`
  | `ssh${'User' | 'PasswordFile' | 'Key' | 'Port'}`
  | 'hostKey';

export type FieldOptions = Partial<Record<TextOption, string> & Record<'uplink' | 'chain' | 'clear', string[]>>;

const EMPTY: JsonObject = { groups: [], uplinks: [], chain: [], extra: {} };

/** Without the fields that are `undefined`. */
export const given = (fields: Record<string, Json | undefined>): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as JsonObject;

async function snmpOf(options: FieldOptions, now: SwitchAccess['snmp']): Promise<JsonObject | undefined> {
  const { snmpSecretFile: file, snmpUser: username, snmpAuth: auth, snmpPort: port } = options;
  const rest = given({ username, auth, port });
  if (!file && Object.keys(rest).length === 0) return undefined;
  if (!file && !now) throw invalid('SNMP needs --snmp-secret-file.');
  // The server keeps a secret that is sent back as it was shown.
  if (!file) return { ...now, ...rest };
  // A community travels in the clear, so a new password must not become one because its user was left out.
  if (!username && now?.version === '3' && now.username !== OWN_SNMP_USER && !options.clear?.includes('snmp'))
    throw invalid(
      `It has SNMP v3. Give --snmp-user ${now.username} too or, if the file holds a community, --clear snmp.`,
    );
  if (!username) return given({ version: '2c', port: now?.port, community: await passwordIn(file), ...rest });
  const [password, privacy_password, extra] = (await readTextFile(file)).split('\n').filter((line) => line.trim());
  if (extra) throw invalid(`${file} must hold the password and, on a second line, the one for AES.`);
  const kept = now?.version === '3' && now.username === username ? now.auth : undefined;
  return given({ version: '3', port: now?.port, auth: kept, password, privacy_password, ...rest });
}

async function sshOf(options: FieldOptions, now: SwitchAccess['ssh']): Promise<JsonObject | undefined> {
  const { sshUser: username, sshPort: port, sshPasswordFile, sshKey } = options;
  const password = sshPasswordFile && (await passwordIn(sshPasswordFile));
  const private_key = sshKey && (await readTextFile(sshKey));
  if (private_key !== undefined && !private_key.includes('PRIVATE KEY'))
    throw invalid(`${sshKey} is not a private key in OpenSSH's or PEM form.`);
  const fields = given({ username, port, password, private_key });
  return Object.keys(fields).length > 0 ? { ...now, ...fields } : undefined;
}

export async function fieldsOf(options: FieldOptions, now?: SwitchAccess): Promise<JsonObject> {
  const {
    address,
    parent,
    port,
    uplink,
    mac,
    serial,
    description,
    platform,
    system,
    chain,
    hostKey,
    clear = [],
  } = options;
  return {
    ...Object.fromEntries(clear.map((field) => [field, EMPTY[field] ?? null])),
    ...given({
      ...{ address, parent, parent_port: port, uplinks: uplink, mac, serial, description, platform, system, chain },
      host_key: hostKey && (await readTextFile(hostKey)),
      snmp: await snmpOf(options, now?.snmp ?? null),
      ssh: await sshOf(options, now?.ssh ?? null),
    }),
  };
}
