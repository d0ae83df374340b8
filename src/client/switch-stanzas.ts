/** Between xCAT's attributes and a switch's fields. */
import type { Stanza } from '../formats/stanza.ts';
import { formatStanzas, parseStanzas } from '../formats/stanza.ts';
import type { JsonObject } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { commaList, parse } from '../model/parse.ts';
import { invalid, problemsOf } from '../model/problem.ts';
import { maskSecrets } from '../model/secrets.ts';
import type { ShownSwitch } from '../model/switch.ts';
import { switchDefinition } from '../model/switch.ts';

const TEXTS = {
  arch: 'architecture',
  ip: 'address',
  mac: 'mac',
  mtm: 'model',
  serial: 'serial',
  switch: 'parent',
  switchport: 'parent_port',
  usercomment: 'description',
} as const;
const LISTS = { groups: 'groups', linkports: 'uplinks' } as const;
const LOGINS = ['snmpversion', 'snmpusername', 'snmppassword', 'snmpauth', 'snmpprivacy', 'username', 'password'];
const UNDERSTOOD = ['objtype', 'nodetype', ...Object.keys({ ...TEXTS, ...LISTS }), ...LOGINS];

type Attributes = Readonly<Record<string, string | undefined>>;

function isSwitch({ objtype = 'node', nodetype, groups = '', mgt }: Attributes): boolean {
  if (objtype !== 'node') return false;
  return nodetype ? commaList.parse(nodetype).includes('switch') : mgt === 'switch' || /\bswitch\b/.test(groups);
}

/** xCAT has one password for authentication and privacy. */
function snmpOf({
  snmpversion = '',
  snmpusername,
  snmppassword,
  snmpauth = 'sha',
  snmpprivacy,
}: Attributes): JsonObject | undefined {
  if (!snmppassword) return undefined;
  if (!snmpversion.includes('3')) return { version: '2c', community: snmppassword };
  if (snmpprivacy && !/^aes(128)?$/i.test(snmpprivacy)) throw invalid('Its snmpprivacy must be AES, or be left out.');
  return {
    version: '3',
    ...(snmpusername && { username: snmpusername }),
    auth: snmpauth.toLowerCase(),
    password: snmppassword,
    privacy_password: snmpprivacy ? snmppassword : null,
  };
}

function definitionOf(name: string, given: Attributes): JsonObject {
  const definition: JsonObject = { name };
  for (const [attribute, field] of Object.entries(TEXTS)) {
    const value = given[attribute];
    // Several MACs may each be followed by a host name: `MAC!NAME|MAC!NAME`.
    if (value !== undefined) definition[field] = (field === 'mac' ? value.replace(/[!|].*/, '') : value) || null;
  }
  for (const [attribute, field] of Object.entries(LISTS))
    if (given[attribute] !== undefined) definition[field] = commaList.parse(given[attribute]);
  const snmp = snmpOf(given);
  const { username = 'root', password } = given;
  const others = Object.entries(given).filter(([key, value]) => value && !UNDERSTOOD.includes(key)) as [
    string,
    string,
  ][];
  // Anyone who may read a switch sees these, so a secret that we have no use for is not kept.
  const shown = maskSecrets(Object.fromEntries(others));
  const extra = Object.fromEntries(others.filter(([key, value]) => shown[key] === value));
  return {
    ...definition,
    ...(snmp && { snmp }),
    ...(password && { ssh: { username, password } }),
    ...(others.length > 0 && { extra }),
  };
}

/** `skipped` names the objects that are not switches. */
export function readSwitchStanzas(text: string, file: string): { switches: JsonObject[]; skipped: string[] } {
  const [switches, skipped, faults]: [JsonObject[], string[], string[]] = [[], [], []];
  for (const { name, line, attributes } of parseStanzas(text, file)) {
    const given = Object.fromEntries(attributes);
    if (!isSwitch(given)) {
      skipped.push(printable(name, 80));
      continue;
    }
    const problems = problemsOf(() => {
      const definition = definitionOf(name, given);
      parse(switchDefinition, definition, '');
      switches.push(definition);
    });
    faults.push(...problems.map((problem) => `${printable(name, 80)}, on line ${line} of ${file}: ${problem}`));
  }
  if (faults.length > 0) throw invalid(faults.join('\n'));
  if (switches.length === 0) throw invalid(`${file} defines no switch. One has nodetype=switch.`);
  return { switches, skipped };
}

function stanzaOf(shown: Omit<ShownSwitch, 'history'>): Omit<Stanza, 'line'> {
  const attributes = Object.entries({
    ...shown.extra,
    ...Object.fromEntries(Object.entries(TEXTS).map(([attribute, field]) => [attribute, shown[field] ?? ''])),
    // xCAT takes no node without a group.
    groups: shown.groups.join(',') || 'switch',
    linkports: shown.uplinks.join(','),
    nodetype: 'switch',
  });
  const sorted = attributes.filter(([, value]) => value).sort(([a], [b]) => (a < b ? -1 : 1));
  return { name: shown.name, attributes: new Map([['objtype', 'node'], ...sorted]) };
}

/** For `mkdef -z`. It holds no credentials. */
export const writeSwitchStanzas = (all: readonly Omit<ShownSwitch, 'history'>[]): string =>
  formatStanzas(all.map(stanzaOf));
