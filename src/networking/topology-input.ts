/** Reads a description as an operator wrote it. A faulty part is reported and left out, and the rest is still checked. */
import * as z from 'zod';
import { cidrText, formatCidr, formatIp, formatRange, ipText, rangeText } from '../model/ip.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject, own } from '../model/json.ts';
import type { Addressing, Family, Network, Placement, Role, Topology } from '../model/networks/topology.ts';
import { familyOf } from '../model/networks/topology.ts';
import { flag, integer, jsonObject } from '../model/parse.ts';
import { offer } from '../model/spelling.ts';
import type { Findings } from './findings.ts';
import { mantaRoles } from './manta-roles.ts';
import { checkTopology } from './topology-checks.ts';

const word = (pattern: RegExp, rule: string): z.ZodString => z.string().regex(pattern, `must be ${rule}`);

export const zoneName: z.ZodString = word(/^[a-z\d][\w.-]{0,62}$/i, 'up to 63 letters, digits and "-._"');
export const networkName: z.ZodString = word(/^[a-z][\w-]{0,30}$/i, 'a letter and up to 30 letters, digits and "-_"');
/** NAPI's rule. */
export const tagName: z.ZodString = word(/^\w{1,31}$/, 'up to 31 letters, digits and "_"');
/** So that it can be part of a trait. */
const roleName: z.ZodString = word(/^[a-z][a-z\d_]{0,62}$/, 'lower-case letters, digits and "_"');
const serviceName = word(/^\w[\w@.:-]{0,127}$/, 'the name of a service');

const MAX_ZONES = 64;
const MAX_NETWORKS = 64;
const MAX_ROLES = 256;

const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .preprocess((value) => (typeof value === 'string' ? [value] : (value ?? [])), z.array(item).max(256))
    .transform((items) => [...new Set(items)]);

const mapOf = (limit: number): z.ZodType<JsonObject> =>
  jsonObject.refine((map) => Object.keys(map).length <= limit, `must have at most ${limit} entries`);

/** Reads each field by itself, so that one mistake hides no other. */
export function fieldsOf<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
  value: unknown,
  path: string,
  found: Findings,
): { [Key in keyof Shape]?: z.output<Shape[Key]> | undefined } {
  const given = found.read(jsonObject, value, path || 'It');
  if (!given) return {};
  const at = (key: string): string => (path ? `${path}.${key}` : key);
  const known = Object.keys(shape);
  for (const key of Object.keys(given).filter((each) => !known.includes(each)))
    found.problem('The file', 'unknown key', `${at(key)} means nothing here. ${offer(key, known)}`);
  const read = Object.entries(shape).map(([key, schema]) => [key, found.read(schema, own(given, key), at(key))]);
  return Object.fromEntries(read);
}

/** Sorted, so that the order in a file is not a change. */
function entriesOf<T>(
  map: JsonObject,
  name: z.ZodString,
  path: string,
  found: Findings,
  read: (value: Json, path: string, key: string) => T,
): Record<string, T> {
  const keys = Object.keys(map).filter((key) => found.read(name, key, `The name ${path}.${key}`) !== undefined);
  return Object.fromEntries(keys.sort().map((key) => [key, read(map[key] ?? null, `${path}.${key}`, key)]));
}

function addressing(family: Family, value: JsonObject, path: string, found: Findings): Addressing | undefined {
  const shape = {
    subnet: cidrText.refine(({ network }) => familyOf(network) === family, `must be an ${family} subnet`),
    range: rangeText.optional(),
    gateway: ipText.optional(),
  };
  const { subnet, range, gateway } = fieldsOf(shape, value, path, found);
  if (!subnet) return undefined;
  return {
    subnet: formatCidr(subnet),
    ...(range && { range: formatRange(range) }),
    ...(gateway !== undefined && { gateway: formatIp(gateway) }),
  };
}

export const vlanNumber: z.ZodType<number> = integer(0, 4094);

function placement(value: Json, path: string, found: Findings): Placement {
  const optional = jsonObject.optional();
  const shape = { vlan: vlanNumber.optional(), ipv4: optional, ipv6: optional, resolvers: listOf(ipText) };
  const given = fieldsOf(shape, value, path, found);
  if (!given.ipv4 && !given.ipv6) found.problem('The file', 'bad value', `${path} needs ipv4, ipv6 or both.`);
  const ipv4 = given.ipv4 && addressing('ipv4', given.ipv4, `${path}.ipv4`, found);
  const ipv6 = given.ipv6 && addressing('ipv6', given.ipv6, `${path}.ipv6`, found);
  const resolvers = (given.resolvers ?? []).map(formatIp);
  return { vlan: given.vlan ?? 0, ...(ipv4 && { ipv4 }), ...(ipv6 && { ipv6 }), resolvers };
}

function network(value: Json, path: string, name: string, found: Findings): Network {
  const shape = {
    tag: tagName.optional(),
    owners: listOf(z.string().min(1).max(255)),
    routed: flag.optional(),
    default_route: flag.optional(),
    zones: mapOf(MAX_ZONES),
  };
  const given = fieldsOf(shape, value, path, found);
  const vlans = Object.entries(given.zones ?? {}).map(([zone, each]) => ({
    zone,
    vlan: isObject(each) ? each.vlan : 0,
  }));
  for (const { zone } of vlans.some(({ vlan }) => vlan) ? vlans.filter(({ vlan }) => vlan === undefined) : [])
    found.warn(
      `${name} in ${zone}`,
      'no VLAN',
      'It will be untagged, unlike in other zones. If that is meant, write vlan: 0.',
    );
  return {
    tag: given.tag ?? name.replaceAll('-', '_'),
    owners: given.owners ?? [],
    routed: given.routed ?? true,
    default_route: given.default_route ?? false,
    zones: entriesOf(given.zones ?? {}, zoneName, `${path}.zones`, found, (each, at) => placement(each, at, found)),
  };
}

function role(value: Json, path: string, found: Findings): Role {
  const shape = { networks: listOf(networkName), tags: listOf(tagName), services: listOf(serviceName) };
  const { networks = [], tags = [], services = [] } = fieldsOf(shape, value, path, found);
  return { networks, tags, services };
}

export function readTopology(value: unknown, found: Findings): Topology {
  const shape = {
    zones: z.array(zoneName).min(1).max(MAX_ZONES),
    networks: mapOf(MAX_NETWORKS),
    roles: mapOf(MAX_ROLES).optional(),
  };
  const given = fieldsOf(shape, value, '', found);
  const networks = entriesOf(given.networks ?? {}, networkName, 'networks', found, (each, path, name) =>
    network(each, path, name, found),
  );
  const preset = networks.manta ? mantaRoles('manta', networks.mantanat?.tag) : {};
  const topology = {
    zones: [...new Set(given.zones ?? Object.values(networks).flatMap(({ zones }) => Object.keys(zones)))].sort(),
    networks,
    roles: entriesOf(given.roles ?? preset, roleName, 'roles', found, (each, path) => role(each, path, found)),
  };
  checkTopology(topology, found);
  return topology;
}
