/** The plan of cables beside what the switches see. */
import type { CableFinding } from '../model/cabling-report.ts';
import { groupBy } from '../model/lists.ts';
import type { Mac } from '../model/mac.ts';
import { labelOf } from '../model/node.ts';
import { labelOfCable } from '../model/sighting.ts';
import { few } from '../model/spelling.ts';
import type { Switch } from '../model/switch.ts';
import { cableOf } from '../model/vlans.ts';
import type { Services } from '../provisioning/services.ts';
import type { Reader } from '../store/engine.ts';
import { ports } from '../store/inventory.ts';
import { switches } from '../store/switches.ts';
import { nodes } from '../store/tables.ts';
import { plannedSwitches } from './match-switches.ts';
import { slotsWithNodes } from './slots.ts';
import type { Planned, Survey } from './survey.ts';
import { survey } from './surveying.ts';

/** Any one of `macs` shows that it is there. */
type Expected = Planned & { readonly macs: readonly Mac[] };

const known = (mac: Mac | null): Mac[] => (mac ? [mac] : []);

async function readPlan(db: Reader, all: readonly Switch[]): Promise<{ plan: Expected[]; owners: Map<Mac, string> }> {
  const plan: Expected[] = plannedSwitches(all).map((each) => ({ ...each, macs: known(each.mac) }));
  const owners = new Map(all.flatMap(({ mac, name }) => known(mac).map((each) => [each, name] as const)));
  const labels = new Map<string, string>();
  for await (const page of nodes.scan(db, {}, 500)) for (const node of page) labels.set(node.uuid, labelOf(node));
  const portsOf = groupBy(await ports.list(db), ({ node_uuid }) => node_uuid);

  const inSlots = new Set<Mac | null>();
  for (const { slot, label } of await slotsWithNodes(db)) {
    const own = (portsOf.get(slot.node_uuid) ?? []).map(({ address }) => address);
    if (slot.cable)
      plan.push({ label, cable: slot.cable, macs: slot.mac && own.includes(slot.mac) ? [slot.mac] : own });
    if (slot.bmc_cable) plan.push({ label: `${label}'s BMC`, cable: slot.bmc_cable, macs: known(slot.bmc_mac) });
    if (slot.bmc_mac) owners.set(slot.bmc_mac, `${label}'s BMC`);
    inSlots.add(slot.mac);
  }
  for (const port of [...portsOf.values()].flat()) {
    const [label, cable] = [labels.get(port.node_uuid) ?? port.node_uuid, cableOf(port, all)];
    owners.set(port.address, label);
    if (cable && !inSlots.has(port.address)) plan.push({ label, cable, macs: [port.address] });
  }
  return { plan, owners };
}

function judge(seen: Survey<Expected>, expected: Expected, name: (mac: Mac) => string): Omit<CableFinding, 'planned'> {
  const socket = seen.socketOf(expected);
  if (typeof socket === 'string') return { ...expected.cable, status: 'unknown', detail: socket, macs: [] };
  const found = { ...socket.cable, macs: [...socket.macs] };
  if (expected.macs.some((mac) => socket.macs.has(mac) || socket.adjacent.has(mac)))
    return { ...found, status: 'ok', detail: null };
  const others = found.macs.filter((mac) => !socket.planned.some(({ macs }) => macs.includes(mac)));
  const here = others.length > 0 ? `The port has ${few(others.map(name))}.` : null;
  if (expected.macs.length === 0) return { ...found, status: 'waiting', detail: here };
  const places = expected.macs.flatMap((mac) => seen.edgesOf(mac)).map(({ cable }) => labelOfCable(cable));
  if (places.length > 0)
    return { ...found, status: 'miswired', detail: [`It is on ${few(places)}.`, here].filter(Boolean).join(' ') };
  // A MAC that nobody has may be a virtual machine's or a bond's.
  return { ...found, status: others.some((mac) => name(mac) !== mac) ? 'miswired' : 'silent', detail: here };
}

/** Reads every switch that has something planned on it. */
export async function compareCabling(kit: Services): Promise<CableFinding[]> {
  const all = await switches.list(kit.store.read);
  const { plan, owners } = await readPlan(kit.store.read, all);
  const seen = await survey(kit, plan, all);
  const name = (mac: Mac): string => (owners.has(mac) ? `${owners.get(mac)} (${mac})` : mac);
  const unplanned = seen.sockets.flatMap((socket): CableFinding[] => {
    const macs = [...socket.macs].filter((mac) => !seen.whyUplink(socket, mac));
    if (socket.planned.length > 0 || socket.doubt || macs.length === 0) return [];
    return [
      { ...socket.cable, planned: null, status: 'unplanned', detail: `The port has ${few(macs.map(name))}.`, macs },
    ];
  });
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...plan.map((each) => ({ planned: each.label, ...judge(seen, each, name) })), ...unplanned].sort(
    (a, b) => compare(a.switch, b.switch) || compare(a.port, b.port),
  );
}
