/** After a board swap: the node takes the new MACs, serial numbers and BMC, and keeps all else. */

import { bmcSerials, lastInspectedSerial } from '../drivers/management/serials.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject } from '../model/json.ts';
import { assertNotPaused, assertUnlocked } from '../model/lifecycle.ts';
import type { Mac } from '../model/mac.ts';
import { parseMac } from '../model/mac.ts';
import type { Replacement } from '../model/machine-sheet.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import type { Change, Plan } from '../model/plan.ts';
import { change } from '../model/plan.ts';
import { conflict, isOutage, Problem } from '../model/problem.ts';
import type { Serials } from '../model/serial.ts';
import type { Sighting } from '../model/sighting.ts';
import { hasRun } from '../model/states.ts';
import { sealPlan } from '../platform/seal-plan.ts';
import type { Job, Services } from '../provisioning/services.ts';
import { sightings, slots } from '../store/discovery.ts';
import type { Tx } from '../store/engine.ts';
import { portgroups, ports } from '../store/inventory.ts';
import { record } from '../store/journal.ts';
import { takeTurn } from '../store/meta.ts';
import { addresses, addresses6, nodes, revise } from '../store/tables.ts';
import { bmcAddressFor, changedKeys, protocolOf, withBmc } from './bmc-details.ts';
import { publish } from './definitions.ts';
import { conclude } from './rounds.ts';

interface Swap {
  readonly plan: Plan;
  readonly before: Node;
  /** With its new BMC details and serial numbers. */
  readonly after: Node;
  /** The new MAC for each old one. */
  readonly macs: ReadonlyMap<Mac, Mac>;
  /** The NIC and the BMC that discovery has found in the old ones' places. */
  readonly nic: Sighting | undefined;
  readonly bmc: Sighting | undefined;
}

async function pairMacs(
  kit: Services,
  node: Node,
  given: Replacement,
  nic: Sighting | undefined,
  problems: string[],
): Promise<Map<Mac, Mac>> {
  const own = (await ports.list(kit.store.read, { node_uuid: node.uuid })).map(({ address }) => address);
  const pairs = [...(given.macs ?? [])];
  if (nic && !pairs.some((pair) => pair.new === nic.mac || (pair.old ?? nic.replaces) === nic.replaces))
    pairs.push({ old: nic.replaces ?? undefined, new: nic.mac });
  const macs = new Map<Mac, Mac>();
  for (const { old = own.length === 1 ? own[0] : undefined, new: fresh } of pairs) {
    if (own.includes(fresh) && (!old || old === fresh || !own.includes(old))) continue;
    if (!old) problems.push(`Say which of its ports ${fresh} replaces, with --mac OLD=${fresh}.`);
    else if (!own.includes(old)) problems.push(`It has no port with ${old}.`);
    else if (macs.has(old) || [...macs.values()].includes(fresh)) problems.push(`${old} or ${fresh} is given twice.`);
    else if (await ports.find(kit.store.read, { address: fresh })) problems.push(`A port has ${fresh} already.`);
    else macs.set(old, fresh);
  }
  return macs;
}

async function readSerials(kit: Services, node: Node, newMacs: boolean, problems: string[]): Promise<Serials> {
  const firmware = node.serials.firmware && ((await lastInspectedSerial({ kit, node })) ?? node.serials.firmware);
  try {
    const [bmc] = await bmcSerials({ kit, node });
    // An inventory from before the swap is the old board's.
    const isStale = (newMacs || bmc !== node.serials.bmc) && firmware === node.serials.firmware;
    return { ...(bmc && { bmc }), ...(firmware && !isStale && { firmware }) };
  } catch (error) {
    if (!(error instanceof Problem) || isOutage(error)) throw error;
    problems.push(`Its serial number cannot be read. ${error.message}`);
    return node.serials;
  }
}

/** It asks the BMC, with the new details, and changes nothing. */
export async function planReplacement(kit: Services, before: Node, given: Replacement): Promise<Swap> {
  assertNotPaused(before);
  const { store, vault, settings } = kit;
  const problems: string[] = [];
  const held = await sightings.list(store.read, { subject: before.uuid }, { sortBy: 'asked_at', descending: true });
  const nic = held.find(({ kind }) => kind === 'server');
  const bmc = given.bmc_address ? undefined : held.find(({ kind }) => kind === 'bmc');
  const macs = await pairMacs(kit, before, given, nic, problems);

  const leased = bmc?.address
    ? bmcAddressFor(before, formatIpv4(bmc.address), settings.discovery.redfish_port)
    : undefined;
  const details = {
    address: given.bmc_address ?? leased,
    username: given.bmc_username,
    password: given.bmc_password,
    fingerprint: given.bmc_fingerprint ?? bmc?.fingerprint ?? undefined,
  };
  if (!protocolOf(before) && Object.values(details).some(Boolean)) problems.push('It has neither Redfish nor IPMI.');
  if (hasRun(before.provision_state))
    problems.push(`It is in "${before.provision_state}". Wait for that, or abort it.`);
  const reached = withBmc(vault, before, details);
  const serials = await readSerials(kit, reached, macs.size > 0, problems);
  const after = { ...reached, serials };

  const subject = labelOf(before);
  const differs = (kind: string, name: string, was: Json = null, now: Json = null): Change =>
    change({
      subject,
      action: 'update',
      kind,
      summary: `${name}: ${was ?? 'none'} to ${now ?? 'none'}`,
      before: was,
      after: now,
    });
  const changes = [
    ...[...macs].map(([old, fresh]) => differs('port', 'MAC', old, fresh)),
    ...changedKeys(vault, before, after).map((key) =>
      differs('BMC detail', key, before.driver_info[key], after.driver_info[key]),
    ),
    ...(['bmc', 'firmware'] as const)
      .filter((source) => before.serials[source] !== serials[source])
      .map((source) => differs('serial number', `${source} serial`, before.serials[source], serials[source])),
  ];
  const kept = changes.length > 0 && macs.size === 0;
  const warnings = kept
    ? [{ subject, kind: 'same MACs', message: 'Its MACs stay. If they have changed, give --mac.' }]
    : [];
  const found = problems.map((message) => ({ subject, kind: 'cannot replace', message }));
  return { plan: sealPlan({ changes, problems: found, warnings }), before, after, macs, nic, bmc };
}

function withMacs(value: Json, macs: Swap['macs']): Json {
  if (typeof value === 'string') return macs.get(parseMac(value) as Mac) ?? value;
  if (Array.isArray(value)) return value.map((item) => withMacs(item, macs));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withMacs(item, macs)]))
    : value;
}

async function movePorts(tx: Tx, { uuid: node_uuid }: Node, macs: Swap['macs']): Promise<void> {
  await takeTurn(tx, 'addresses');
  for (const [old, address] of macs) {
    for (const port of await ports.list(tx, { node_uuid, address: old })) await revise(tx, ports, port, { address });
    for (const group of await portgroups.list(tx, { node_uuid, address: old }))
      await revise(tx, portgroups, group, { address });
    for (const table of [addresses, addresses6] as (typeof addresses)[]) {
      for (const each of await table.list(tx, { mac: old, kind: 'reserved' }))
        await table.update(tx, each, { ...each, mac: address });
    }
  }
}

/** The unit must have taken discovery's turn before it read the node. */
export async function replace(
  { tx, kit, node, actor }: Job,
  { plan, before, after, macs, nic, bmc }: Swap,
): Promise<void> {
  assertUnlocked(node);
  if (node.updated_at !== before.updated_at) throw conflict('The node changed meanwhile. Make the plan again.');
  await movePorts(tx, node, macs);
  const { driver_info, instance_info, secrets, serials } = after;
  const network_data = withMacs(node.network_data, macs) as JsonObject;
  // Power sync would force the old board's last state on the new one.
  await revise(tx, nodes, node, {
    driver_info,
    instance_info,
    secrets,
    serials,
    network_data,
    system_guid: null,
    power_state: null,
  });

  const slot = await slots.get(tx, node.uuid);
  if (slot) {
    const old = bmc && slot.bmc_mac ? await addresses.find(tx, { mac: slot.bmc_mac, kind: 'reserved' }) : undefined;
    if (bmc) await publish(tx, kit, old, bmc);
    const mac = (slot.mac && macs.get(slot.mac)) ?? slot.mac;
    await slots.update(tx, slot, { ...slot, mac, bmc_mac: bmc?.mac ?? slot.bmc_mac });
  }
  for (const { mac } of [nic, bmc].filter((each) => each !== undefined)) {
    const device = await sightings.get(tx, mac);
    if (device) await conclude(tx, device, { status: 'matched', subject: node.uuid });
  }
  const message = `Its board was replaced. ${plan.changes.map(({ summary }) => summary).join('; ')}`;
  await record(tx, node.uuid, { kind: 'maintenance', message, detail: { ...actor } });
}
