/** A node's `driver_info`, under the keys of any of Ironic's drivers for a BMC that speaks Redfish. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { own } from '../../model/json.ts';
import { numberAsText, parse, parseBoolean, portNumber, textAs } from '../../model/parse.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import type { Settings } from '../../platform/settings.ts';
import type { RedfishTarget } from '../../protocols/redfish/client.ts';
import { serviceUrl } from '../../protocols/redfish/client.ts';
import { AUTH_TYPES } from '../../protocols/redfish/login.ts';
import type { Trust } from '../../protocols/redfish/trust.ts';
import { parseFingerprint } from '../../protocols/redfish/trust.ts';

const text = numberAsText(z.string());

const trustIn = (word: string): Trust => parseBoolean(word) ?? { ca: word };

const FIELDS = {
  // The message must not repeat it: a URL may hold a password.
  address: z
    .string()
    .refine(
      (address) => serviceUrl(address),
      'must be a host name, an IP address, or an http or https URL with no login',
    )
    .describe("The BMC's host name, IP address or URL; https unless it says otherwise. Required."),
  port: portNumber.optional().describe("The BMC's port, if the address has none. Optional."),
  protocol: z.enum(['http', 'https']).optional().describe('http or https, if the address has neither. Optional.'),
  username: text.optional().describe('The user to log in as. Optional.'),
  password: text.optional().describe("That user's password. Optional."),
  system: text
    .optional()
    .describe("The system's path, Id, UUID or serial number. Required if the BMC has more than one."),
  verify: z
    .union([z.boolean(), z.string().transform(trustIn)], 'must be true, false, or the path of CA certificates')
    .optional()
    .describe('true, false, or the path of a file or folder of CA certificates. Optional; true by default.'),
  fingerprint: textAs(parseFingerprint, 'a SHA-256 fingerprint')
    .optional()
    .describe("The SHA-256 fingerprint of the BMC's certificate, to trust in place of any CA. Optional."),
  auth: z.enum(AUTH_TYPES).optional().describe('auto, session or basic. Optional; auto by default.'),
};
type Field = keyof typeof FIELDS;

/** The keys that hold each field. The first that is set counts. */
type Dialect = { readonly address: readonly [string] } & Readonly<Partial<Record<Field, readonly string[]>>>;

const REDFISH: Dialect = {
  address: ['redfish_address'],
  username: ['redfish_username'],
  password: ['redfish_password'],
  system: ['redfish_system_id'],
  verify: ['redfish_verify_ca'],
  fingerprint: ['redfish_fingerprint'],
  auth: ['redfish_auth_type'],
};

const ILO: Dialect = {
  address: ['ilo_address'],
  port: ['client_port'],
  username: ['ilo_username'],
  password: ['ilo_password'],
  verify: ['ca_file', 'ilo_verify_ca'],
};

/** By hardware type. */
const DIALECTS: Readonly<Record<string, Dialect>> = {
  redfish: REDFISH,
  idrac: {
    address: ['drac_address'],
    port: ['drac_port'],
    protocol: ['drac_protocol'],
    username: ['drac_username'],
    password: ['drac_password'],
  },
  ilo: ILO,
  ilo5: ILO,
  irmc: {
    address: ['irmc_address'],
    port: ['irmc_port'],
    username: ['irmc_username'],
    password: ['irmc_password'],
    verify: ['irmc_verify_ca'],
  },
  xclarity: {
    address: ['xclarity_manager_ip'],
    port: ['xclarity_port'],
    username: ['xclarity_username'],
    password: ['xclarity_password'],
    system: ['xclarity_hardware_id'],
  },
};

const keysFor = (dialect: Dialect, field: Field): string[] => [...(dialect[field] ?? []), ...(REDFISH[field] ?? [])];

/** The keys of a hardware type, with a sentence on each. */
export function propertiesOf(type: string): Record<string, string> {
  const dialect = own(DIALECTS, type) ?? REDFISH;
  const described = (Object.keys(FIELDS) as Field[]).flatMap((field) =>
    keysFor(dialect, field).map((key) => [key, FIELDS[field].description ?? ''] as const),
  );
  const properties = Object.fromEntries(described);
  if (dialect !== REDFISH)
    properties[dialect.address[0]] = 'Stands for redfish_address, where that is not set. Optional.';
  return properties;
}

export interface RedfishInfo {
  readonly target: RedfishTarget;
  readonly system: string | undefined;
}

/** Metal3 and others write the system into the address. */
export const systemInAddress = (address: string): string | undefined =>
  /\/redfish\/v1\/Systems\/[^/]+/i.exec(address.trim())?.[0];

type Given = z.output<z.ZodObject<typeof FIELDS>>;

/** `undefined` if there is no address. `read` has the fields that are in order. */
function readFields(info: JsonObject, type: string): { read: Partial<Given>; problems: string[] } | undefined {
  const isSet = (key: string): boolean => (own(info, key) ?? '') !== '';
  // One address's login is never sent to another's, so the address decides which keys are read.
  const dialect = [REDFISH, own(DIALECTS, type), ...Object.values(DIALECTS)].find((each) => each?.address.some(isSet));
  if (!dialect) return undefined;
  const read: Record<string, unknown> = {};
  const problems = (Object.keys(FIELDS) as Field[]).flatMap((field) =>
    problemsOf(() => {
      const key = keysFor(dialect, field).find(isSet);
      if (key) read[field] = parse<unknown>(FIELDS[field], info[key], `driver_info.${key}`);
    }),
  );
  return { read, problems };
}

interface Location {
  /** The service's root. */
  readonly url: URL;
  readonly system: string | undefined;
}

function locate(address: string, { protocol, port, system }: Partial<Given>): Location {
  const url = new URL(serviceUrl(address) ?? '');
  if (!address.includes('://') && (protocol ?? (port === 80 && 'http')) === 'http') url.protocol = 'http';
  if (port && !url.port) url.port = String(port);
  return { url, system: system ?? systemInAddress(address) };
}

/** Where a node's system is, whatever may be wrong with its other keys. */
export function locationIn(info: JsonObject, type: string): Location | undefined {
  const read = readFields(info, type)?.read;
  return read?.address === undefined ? undefined : locate(read.address, read);
}

export function parseInfo(info: JsonObject, type: string, defaults: Settings['redfish']): RedfishInfo {
  const fields = readFields(info, type);
  if (!fields) {
    const keys = new Set(keysFor(own(DIALECTS, type) ?? REDFISH, 'address'));
    throw invalid(`${[...keys].map((key) => `driver_info.${key}`).join(' or ')} is required.`);
  }
  if (fields.problems.length > 0) throw invalid(fields.problems.join(' '));
  const given = fields.read as Given;
  const { url, system } = locate(given.address, given);
  const { username, password = '', auth: authType = defaults.auth_type, fingerprint } = given;
  const trust = fingerprint ? { fingerprint } : (given.verify ?? trustIn(defaults.verify_ca));
  if (fingerprint && url.protocol === 'http:')
    throw invalid('driver_info.redfish_fingerprint is set, but the address is http, which has no certificate.');
  return { target: { url: url.href, username, password, authType, trust }, system };
}
