/** A switch's forwarding table and LLDP neighbours, from whichever MIBs it has. */
import { printable } from '../../model/json.ts';
import { groupBy } from '../../model/lists.ts';
import type { Mac } from '../../model/mac.ts';
import { macFromBytes, parseMac } from '../../model/mac.ts';
import type { Learned, Neighbour, PortView } from '../../model/switch-ports.ts';
import { physicalPort } from '../../model/switch-ports.ts';
import { FDB_STATUS, LLDP, OID } from './oids.ts';
import type { Walk } from './walk.ts';

type Table = Map<string, unknown>;
type VlanAt = (index: string) => number | undefined;

const textOf = (value: unknown): string => printable(String(value ?? ''), 100).trim();

/** The index ends in the MAC's bytes. */
function macInIndex(index: string): Mac | undefined {
  const bytes = index.split('.').slice(-6).map(Number);
  return bytes.length === 6 && bytes.every((byte) => byte < 256) ? macFromBytes(Uint8Array.from(bytes)) : undefined;
}

async function portNames(walk: Walk): Promise<Map<string, string>> {
  const short = await walk(OID.ifName);
  const names = [...short.values()].some(textOf) ? short : await walk(OID.ifDescr);
  return new Map([...names].map(([index, name]) => [index, physicalPort(textOf(name)) || index]));
}

function learnedIn(forwarding: Table, interfaces: Table, names: Map<string, string>, vlanAt: VlanAt): Learned[] {
  return [...forwarding].flatMap(([index, bridgePort]) => {
    const mac = macInIndex(index);
    // Port 0 is the switch itself. One that maps no bridge port numbers them as its interfaces.
    const ifIndex = String(interfaces.size > 0 ? interfaces.get(String(bridgePort)) : bridgePort);
    const port = bridgePort === 0 ? undefined : names.get(ifIndex);
    return mac && port ? [{ mac, port, vlan: vlanAt(index) }] : [];
  });
}

/** Q-BRIDGE's index starts with the number of a forwarding database. That is its VLAN's, unless the switch lists another. */
async function vlansOfDatabases(walk: Walk): Promise<VlanAt> {
  const listed = [...(await walk(OID.dot1qVlanFdbId))];
  const users = groupBy(listed, ([, database]) => String(database));
  return (index) => {
    const [database = ''] = index.split('.');
    const [only, another] = users.get(database) ?? [];
    const vlan = Number(listed.length === 0 ? database : another ? undefined : only?.[0].split('.')[1]);
    return vlan >= 1 && vlan <= 4094 ? vlan : undefined;
  };
}

/** VLAN 1 is the one that is read with no number, and 1002 to 1005 are not Ethernet. */
async function ciscoVlans(walk: Walk): Promise<number[]> {
  const inUse = [...(await walk(OID.vmVlan)).values(), ...(await walk(OID.vlanTrunkPortNativeVlan)).values()];
  return [...new Set(inUse.map(Number))].filter((vlan) => vlan > 1 && vlan < 4095 && (vlan < 1002 || vlan > 1005));
}

async function forwardingOf(walk: Walk, names: Map<string, string>): Promise<Learned[]> {
  const read = async (oid: string, vlan?: number): Promise<Learned[]> => {
    const forwarding = await walk(oid, vlan);
    if (forwarding.size === 0) return [];
    const byDatabase = oid === OID.dot1qTpFdbPort;
    for (const [index, status] of await walk(byDatabase ? OID.dot1qTpFdbStatus : OID.dot1dTpFdbStatus, vlan))
      if (status === FDB_STATUS.invalid || status === FDB_STATUS.self) forwarding.delete(index);
    const vlanAt = byDatabase ? await vlansOfDatabases(walk) : (): number | undefined => vlan;
    return learnedIn(forwarding, await walk(OID.dot1dBasePortIfIndex, vlan), names, vlanAt);
  };
  const modern = await read(OID.dot1qTpFdbPort);
  if (modern.length > 0) return modern;
  let learned = await read(OID.dot1dTpFdbPort);
  for (const vlan of await ciscoVlans(walk)) {
    // A port may name a VLAN that does not exist, and the switch is silent about that one.
    learned = learned.concat(await read(OID.dot1dTpFdbPort, vlan).catch(() => []));
  }
  return learned;
}

/** The MIB has a bridge number its LLDP ports as its bridge ports, but many use the interface's index. Neither is guessed. */
function portNumbered(number: string, interfaces: Table, names: Map<string, string>): string | undefined {
  const [bridged, plain] = [names.get(String(interfaces.get(number))), names.get(number)];
  return bridged && plain && bridged !== plain ? undefined : (bridged ?? plain);
}

async function neighboursOf(walk: Walk, names: Map<string, string>): Promise<Neighbour[]> {
  const remote = await walk(OID.lldpRemEntry);
  if (remote.size === 0) return [];
  const local = await walk(OID.lldpLocPortEntry);
  const interfaces = await walk(OID.dot1dBasePortIfIndex);
  const known = new Set(names.values());
  const prefix = `${LLDP.chassis.id}.`;
  return [...remote.keys()]
    .filter((key) => key.startsWith(prefix))
    .flatMap((key) => {
      // A time mark, the local port's number, and a count.
      const index = key.slice(prefix.length);
      const number = index.split('.')[1] ?? '';
      const ownNames = [LLDP.localId, LLDP.localDescription].map((column) => textOf(local.get(`${column}.${number}`)));
      const port =
        ownNames.map(physicalPort).find((name) => known.has(name)) ?? portNumbered(number, interfaces, names);
      const macs = [LLDP.chassis, LLDP.port].flatMap(({ subtype, id, mac }) => {
        const value = remote.get(`${id}.${index}`);
        if (remote.get(`${subtype}.${index}`) !== mac || !Buffer.isBuffer(value)) return [];
        return (value.length === 6 ? macFromBytes(value) : parseMac(String(value))) ?? [];
      });
      return port ? [{ port, macs, name: textOf(remote.get(`${LLDP.systemName}.${index}`)) || null }] : [];
    });
}

export async function readBridge(walk: Walk): Promise<PortView> {
  const names = await portNames(walk);
  const learned = await forwardingOf(walk, names);
  return { ports: [...new Set(names.values())], learned, neighbours: await neighboursOf(walk, names) };
}
