/** The site as a document that `apply` finds nothing to do for. Secrets are masked, and a mask keeps what is stored. */
import { isDeepStrictEqual } from 'node:util';
import { resolveInterfaces } from '../drivers/hardware-types.ts';
import { libraryOf } from '../hardware/content.ts';
import { recordOf } from '../hardware/declared.ts';
import { CHASSIS_DEFAULTS } from '../model/chassis.ts';
import { PORT_INPUTS } from '../model/inputs.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import { labelOf, NODE_DEFAULTS } from '../model/node.ts';
import type { Port } from '../model/port.ts';
import { PORT_DEFAULTS } from '../model/port.ts';
import { PORTGROUP_DEFAULTS } from '../model/portgroup.ts';
import type { Slot } from '../model/sighting.ts';
import { NODE_FIELDS } from '../model/site.ts';
import { SWITCH_DEFAULTS, showSwitch, switchDefinition } from '../model/switch.ts';
import type { Services } from '../provisioning/services.ts';
import { slots } from '../store/discovery.ts';
import { storedTopology } from '../store/networking.ts';
import { switches } from '../store/switches.ts';
import type { Stock } from './apply/stock.ts';
import { takeStock } from './apply/stock.ts';

/** They tell what is going on now, which a file that is applied next month must not bring back. */
const PASSING = ['instance_uuid', 'maintenance'];
const OF_NODES = [
  'name',
  'uuid',
  ...Object.keys(NODE_FIELDS).filter((field) => !PASSING.includes(field)),
  'driver_info',
  'properties',
  'extra',
  'traits',
];
const OF_PORTS = ['address', ...Object.keys(PORT_INPUTS), 'is_smartnic', 'extra'];
const OF_GROUPS = [
  'name',
  'uuid',
  'address',
  'mode',
  'standalone_ports_supported',
  'physical_network',
  'category',
  'properties',
  'extra',
];

const isNothing = (value: unknown): boolean => value === null || value === undefined || isDeepStrictEqual(value, []);

/** The fields that differ from their defaults. */
function stated(record: object, fields: readonly string[] = Object.keys(record), defaults: object = {}): JsonObject {
  const [values, usual] = [record, defaults] as Record<string, Json>[];
  const said = fields.filter(
    (field) => !isNothing(values?.[field]) && !isDeepStrictEqual(values?.[field], usual?.[field]),
  );
  return Object.fromEntries(said.map((field) => [field, values?.[field] ?? null]));
}

function showPorts(ports: readonly Port[], group: string | null): Json[] {
  return ports
    .filter(({ portgroup_uuid }) => portgroup_uuid === group)
    .map((port) => stated(port, OF_PORTS, PORT_DEFAULTS))
    .map((shown) => (Object.keys(shown).length > 1 ? shown : (shown.address ?? null)));
}

const showSlot = ({ serial, cable, address, bmc_cable, bmc_mac }: Slot): JsonObject =>
  stated({
    serial,
    switch: cable?.switch,
    switch_port: cable?.port,
    ip_address: address === null ? null : formatIpv4(address),
    bmc_switch: bmc_cable?.switch,
    bmc_port: bmc_cable?.port,
    bmc_mac,
  });

function showNode({ hardwareTypes }: Services, stock: Stock, node: Node, profiles: readonly string[]): JsonObject {
  const usual = hardwareTypes.has(node.driver) ? resolveInterfaces(hardwareTypes, node.driver, {}) : {};
  const ports = stock.portsOf.get(node.uuid) ?? [];
  const parent = stock.byIdent.get(node.parent_node ?? '');
  const { image_source: url, image_checksum: checksum } = node.instance_info;
  const groups = (stock.groupsOf.get(node.uuid) ?? []).filter(({ dynamic_portgroup }) => !dynamic_portgroup);
  return {
    ...stated(node, [...new Set(OF_NODES)], { ...NODE_DEFAULTS, ...usual }),
    ...stated({
      parent_node: parent && labelOf(parent),
      profiles,
      ports: [
        null,
        ...(stock.groupsOf.get(node.uuid) ?? []).filter((group) => !groups.includes(group)).map(({ uuid }) => uuid),
      ].flatMap((group) => showPorts(ports, group)),
      portgroups: groups.map((group) => ({
        ...stated(group, OF_GROUPS, { ...PORTGROUP_DEFAULTS, mode: null }),
        ...stated({ ports: showPorts(ports, group.uuid) }),
      })),
      // An instance's image is its owner's affair.
      image: typeof url === 'string' && !node.instance_uuid ? stated({ url, checksum }) : null,
    }),
  };
}

export async function exportSite(kit: Services): Promise<JsonObject> {
  const db = kit.store.read;
  const stock = await takeStock(db);
  const library = await libraryOf(db, kit);
  const topology = await storedTopology(db);
  const slotOf = new Map((await slots.list(db)).map((slot) => [slot.node_uuid, slot]));
  const nodes: JsonObject[] = [];
  for (const node of stock.nodes) {
    const { profiles } = library.all('profile').length > 0 ? await recordOf(db, kit, node.uuid) : { profiles: [] };
    const slot = node.name === null ? undefined : slotOf.get(node.uuid);
    nodes.push({ ...showNode(kit, stock, node, profiles), ...(slot && showSlot(slot)) });
  }
  const ofSwitches = [...new Set(['name', ...Object.keys(switchDefinition.shape)])];
  return stated({
    switches: (await switches.list(db)).map((each) => stated(showSwitch(each), ofSwitches, SWITCH_DEFAULTS)),
    networks: topology.zones.length > 0 ? topology : null,
    profiles: library.entries.filter(({ pack }) => pack === null).map(({ item }) => library.shown(item)),
    chassis: stock.chassis.map((each) => stated(each, ['uuid', 'description', 'extra'], CHASSIS_DEFAULTS)),
    nodes,
  });
}
