/** The file of `manta-net.sh`, with or without Marlin, and with `nic_mappings` or the older `mac_mappings`. */
import * as z from 'zod';
import { cidrText, formatCidr, formatIp, ipText } from '../model/ip.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject, own } from '../model/json.ts';
import type { Network, Placement } from '../model/networks/topology.ts';
import { flag, jsonObject, jsonValue } from '../model/parse.ts';
import { offer } from '../model/spelling.ts';
import { uuidText } from '../model/uuid.ts';
import type { Findings } from './findings.ts';
import type { Tagging } from './plans/tags.ts';
import { fieldsOf, networkName, tagName, vlanNumber, zoneName } from './topology-input.ts';

type BlockName = 'admin' | 'manta' | 'marlin';
type Block = Omit<Network, 'owners'> & { readonly name: string };

export interface MantaNet {
  readonly zone: string | undefined;
  readonly zones: readonly string[];
  readonly blocks: Partial<Record<BlockName, Block>>;
  readonly mantaNodes: readonly string[];
  /** Absent from files written since Marlin was dropped. */
  readonly marlinNodes: readonly string[] | undefined;
  readonly taggings: readonly Tagging[];
}

function placement(name: BlockName, value: Json | undefined, path: string, found: Findings): Placement | undefined {
  // Triton's own setup made the admin network, so the file says only how it is routed.
  const ofOurs = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => (name === 'admin' ? schema.optional() : schema);
  const shape = {
    subnet: cidrText,
    gateway: ipText,
    vlan_id: ofOurs(vlanNumber),
    start: ofOurs(ipText),
    end: ofOurs(ipText),
  };
  const { subnet, gateway, vlan_id = 0, start, end } = fieldsOf(shape, value, path, found);
  if (!subnet) return undefined;
  const hasRange = name !== 'admin' && start !== undefined && end !== undefined;
  const ipv4 = {
    subnet: formatCidr(subnet),
    ...(hasRange && { range: `${formatIp(start)}-${formatIp(end)}` }),
    ...(gateway !== undefined && { gateway: formatIp(gateway) }),
  };
  return { vlan: vlan_id, ipv4, resolvers: [] };
}

function block(name: BlockName, value: JsonObject, zones: readonly string[], found: Findings): Block {
  const { network, nic_tag, ...byZone } = value;
  for (const zone of Object.keys(byZone).filter((each) => !zones.includes(each)))
    found.warn('The file', 'unused entry', `${name}.${zone} is left out, since azs does not list it.`);
  const placed = zones.flatMap((zone) => {
    const read = placement(name, own(byZone, zone), `${name}.${zone}`, found);
    return read ? [[zone, read]] : [];
  });
  return {
    name: found.read(networkName, network, `${name}.network`) ?? name,
    tag: found.read(tagName, nic_tag, `${name}.nic_tag`) ?? name,
    routed: name !== 'marlin',
    default_route: name === 'marlin',
    zones: Object.fromEntries(placed),
  };
}

const nicName = z.union(
  [
    z.string(),
    z.strictObject({ mac: z.string() }).transform(({ mac }) => mac),
    z.strictObject({ aggr: z.string() }).transform(({ aggr }) => aggr),
  ],
  'must be {"mac": ...} or {"aggr": ...}',
);

function taggingsIn(mappings: JsonObject, key: string, found: Findings): Tagging[] {
  return Object.entries(mappings).flatMap(([uuid, byTag]) => {
    const server = found.read(uuidText, uuid, `A key of ${key}`);
    return Object.entries(found.read(jsonObject, byTag, `${key}.${uuid}`) ?? {}).flatMap(([name, leaf]) => {
      const tag = found.read(tagName, name, `The tag ${key}.${uuid}.${name}`);
      const nic = found.read(nicName, leaf, `${key}.${uuid}.${name}`);
      return server && tag && nic !== undefined ? [{ server, nic, tag }] : [];
    });
  });
}

const serversIn = (list: readonly Json[], key: string, found: Findings): string[] => [
  ...new Set(list.flatMap((uuid, index) => found.read(uuidText, uuid, `${key}.${index}`) ?? [])),
];

export function readMantaNet(value: unknown, found: Findings): MantaNet {
  const shape = {
    this_az: zoneName,
    azs: z.array(zoneName).min(1).max(64),
    manta_nodes: z.array(jsonValue).min(1),
    marlin_nodes: z.array(jsonValue).optional(),
    admin: jsonObject,
    manta: jsonObject,
    marlin: jsonObject.optional(),
    nic_mappings: jsonObject.optional(),
    mac_mappings: jsonObject.optional(),
    distribute_svcs: flag.optional(),
  };
  const file = fieldsOf(shape, value, '', found);
  const wrong = (message: string): undefined => found.problem('The file', 'bad value', message);
  const { this_az: zone, azs = zone ? [zone] : [], nic_mappings, mac_mappings } = file;
  const zones = [...new Set(azs)];
  if (zone && !zones.includes(zone)) wrong(`this_az is ${zone}, which azs does not list. ${offer(zone, zones)}`);
  if (isObject(value) && !nic_mappings === !mac_mappings) wrong('It must have one of nic_mappings and mac_mappings.');
  if (file.marlin_nodes?.length && !file.marlin) wrong('It has marlin_nodes, but no marlin network.');

  const blocks: MantaNet['blocks'] = {};
  for (const name of ['admin', 'manta', 'marlin'] as const) {
    const given = file[name];
    if (!given) continue;
    const read = block(name, given, zones, found);
    if (Object.values(blocks).some((other) => other.name === read.name)) wrong(`Two networks are named ${read.name}.`);
    else blocks[name] = read;
  }
  const mantaNodes = serversIn(file.manta_nodes ?? [], 'manta_nodes', found);
  const marlinNodes = file.marlin_nodes && serversIn(file.marlin_nodes, 'marlin_nodes', found);
  const taggings = [
    ...taggingsIn(nic_mappings ?? {}, 'nic_mappings', found),
    ...taggingsIn(mac_mappings ?? {}, 'mac_mappings', found),
  ];

  const mapped = new Set(taggings.map(({ server, tag }) => `${server} ${tag}`));
  for (const [servers = [], tag] of [
    [mantaNodes, blocks.manta?.tag],
    [marlinNodes, blocks.marlin?.tag],
  ] as const) {
    const unmapped =
      tag && (nic_mappings || mac_mappings) ? servers.filter((uuid) => !mapped.has(`${uuid} ${tag}`)) : [];
    for (const uuid of unmapped) found.problem(uuid, 'no mapping', `The file names no NIC for its tag ${tag}.`);
  }
  // The script passes over mappings of servers that it is not told to work on, and operators rely on that.
  const listed = new Set([...mantaNodes, ...(marlinNodes ?? [])]);
  return {
    zone,
    zones,
    blocks,
    mantaNodes,
    marlinNodes,
    taggings: taggings.filter(({ server }) => listed.has(server)),
  };
}
