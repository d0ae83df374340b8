/** A network switch. It is no node: Ironic's API never shows one. */
import * as z from 'zod';
import type { Entity } from './entity.ts';
import type { Ipv4 } from './ipv4.ts';
import { formatIpv4, parseIpv4 } from './ipv4.ts';
import { printable } from './json.ts';
import type { Mac } from './mac.ts';
import { macText } from './mac.ts';
import { portNumber, textAs } from './parse.ts';
import type { Concealed, Sealed } from './secrets.ts';
import { MASK } from './secrets.ts';
import type { Timestamp } from './time.ts';
import { timestamp } from './time.ts';

/** Which commands it takes over SSH. */
export const SWITCH_SYSTEMS = ['nvue', 'nclu', 'sonic', 'arista', 'ovs'] as const;
export type SwitchSystem = (typeof SWITCH_SYSTEMS)[number];

export const SWITCH_STATES = ['defined', 'discovered', 'configuring', 'configured', 'failed'] as const;

const line = (max: number): z.ZodString =>
  z
    .string()
    .min(1)
    .max(max)
    .regex(/^\P{Cc}*$/u, 'must be one line with no control characters');

/** It is the switch's host name too. */
export const switchName: z.ZodType<string> = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'must be 1 to 63 letters, digits and "-._", and start with a letter or digit');

/** A port's whole name, or the number that it ends in. */
export const portName: z.ZodType<string> = z
  .string()
  .regex(/^\w[\w ./:#-]{0,63}$/, 'must be a port such as 10, swp10 or Gi1/0/10');

export const scriptName: z.ZodType<string, string> = z
  .string()
  .regex(/^\w[\w.-]{0,63}$/, "must be a file's name, of letters, digits and -._");

export const serialText: z.ZodType<string> = line(128);
export const ipv4Text: z.ZodType<Ipv4, string> = textAs(parseIpv4, 'an IPv4 address');

const passphrase = line(128).refine((text) => text.length >= 8 || text === MASK, 'must be at least 8 characters long');

const snmpAccess = z.discriminatedUnion(
  'version',
  [
    z.strictObject({ version: z.literal('2c'), port: portNumber.default(161), community: line(128) }),
    z.strictObject({
      version: z.literal('3'),
      port: portNumber.default(161),
      username: line(32),
      auth: z.enum(['md5', 'sha', 'sha224', 'sha256', 'sha384', 'sha512']).default('sha'),
      password: passphrase,
      /** For AES-128. Without it, answers are signed and not encrypted. */
      privacy_password: passphrase.nullable().default(null),
    }),
  ],
  'must be "2c" or "3"',
);

const sshAccess = z.strictObject({
  port: portNumber.default(22),
  username: line(64).default('root'),
  password: line(256).nullable().default(null),
  private_key: z.string().min(1).max(16_384).nullable().default(null),
});

/** The user that a switch is given if it has no SNMP secrets of the operator's. */
export const OWN_SNMP_USER = 'rackwake';

export type SnmpAccess = z.output<typeof snmpAccess>;
export type SshAccess = z.output<typeof sshAccess>;
export type SwitchAccess = { snmp: SnmpAccess | null; ssh: SshAccess | null };

const hostKey = textAs(
  (text) => /(?:^|\s)((?:ssh|ecdsa)-[\w-]+ AAAA[A-Za-z0-9+/]{40,1500}=*)(?:\s|$)/.exec(text)?.[1],
  'a public key, as `ssh-keyscan` prints it',
);

const inputs = z.strictObject({
  description: line(255).nullable(),
  groups: z.array(switchName).max(32),
  address: ipv4Text.nullable(),
  parent: switchName.nullable(),
  parent_port: portName.nullable(),
  uplinks: z.array(portName).max(64),
  mac: macText.nullable(),
  serial: serialText.nullable(),
  model: line(128).nullable(),
  architecture: line(32).nullable(),
  platform: line(128).nullable(),
  system: z.enum(SWITCH_SYSTEMS).nullable(),
  host_key: hostKey.nullable(),
  chain: z.array(scriptName).max(32),
  extra: z.record(z.string().regex(/^[\w.-]{1,64}$/), line(1024)),
  snmp: snmpAccess.nullable(),
  ssh: sshAccess.nullable(),
});

/** What is left out stays as it is, and `null` clears a field. */
export const switchChange = inputs.partial();
export const switchDefinition = switchChange.extend({ name: switchName });
export type SwitchDefinition = z.output<typeof switchDefinition>;

export interface SwitchEvent {
  readonly at: Timestamp;
  readonly message: string;
}

export interface Switch extends Entity {
  /** It never changes, and other records refer to the switch by it. */
  readonly name: string;
  readonly description: string | null;
  readonly groups: readonly string[];
  /** The management address that is planned for it. */
  readonly address: Ipv4 | null;
  /** Where its management port is plugged in. The parent may be defined later. */
  readonly parent: string | null;
  readonly parent_port: string | null;
  /** Its own ports on which nothing is looked for. */
  readonly uplinks: readonly string[];
  /** Of the management port. */
  readonly mac: Mac | null;
  readonly serial: string | null;
  readonly model: string | null;
  readonly architecture: string | null;
  /** As ONIE names it, such as `x86_64-accton_as7712_32x-r0`. */
  readonly platform: string | null;
  readonly system: SwitchSystem | null;
  /** `TYPE BASE64`. Nothing is sent over SSH to a host that has another. */
  readonly host_key: string | null;
  /** The scripts that it runs once it is configured. */
  readonly chain: readonly string[];
  /** xCAT's attributes that mean nothing here, kept for export. */
  readonly extra: Readonly<Record<string, string>>;
  readonly access: Concealed<SwitchAccess>;
  /** The key that we log in as root with, made for this switch alone when it is discovered. */
  readonly own_key: { readonly public: string; readonly private: Sealed } | null;

  readonly state: (typeof SWITCH_STATES)[number];
  readonly last_error: string | null;
  /** When to try next to pin its host key and hand it its SNMP secrets, and how often that has failed. */
  readonly secure_at: number | null;
  readonly secure_failures: number;
  /** Oldest first. */
  readonly history: readonly SwitchEvent[];
}

export const SWITCH_DEFAULTS: Omit<Switch, 'uuid' | 'name' | 'created_at'> = {
  description: null,
  groups: [],
  address: null,
  parent: null,
  parent_port: null,
  uplinks: [],
  mac: null,
  serial: null,
  model: null,
  architecture: null,
  platform: null,
  system: null,
  host_key: null,
  chain: [],
  extra: {},
  access: { masked: { snmp: null, ssh: null }, sealed: null },
  own_key: null,
  state: 'defined',
  last_error: null,
  secure_at: null,
  secure_failures: 0,
  history: [],
  updated_at: null,
};

const EVENTS_KEPT = 50;

/** The switch's history with one more entry. A repeat of the last one is dropped. */
export function historyWith({ history }: Pick<Switch, 'history'>, text: string): Switch['history'] {
  const message = printable(text, 500);
  if (history.at(-1)?.message === message) return history;
  return [...history, { at: timestamp(Date.now()), message }].slice(-EVENTS_KEPT);
}

export type ShownSwitch = Omit<Switch, 'address' | 'access' | 'own_key' | 'secure_at' | 'secure_failures'> &
  SwitchAccess & { readonly address: string | null };

/** What the API shows: no secret is in it. */
export function showSwitch(stored: Switch): ShownSwitch {
  const { address, access, own_key: _key, secure_at: _at, secure_failures: _failures, ...rest } = stored;
  return { ...rest, address: address === null ? null : formatIpv4(address), ...access.masked };
}
