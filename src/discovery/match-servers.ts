/** Which node a machine is, by the cable of the NIC that it boots from. */
import type { Mac } from '../model/mac.ts';
import { labelOf } from '../model/node.ts';
import type { Cable, Sighting } from '../model/sighting.ts';
import { labelOfCable } from '../model/sighting.ts';
import { createPort } from '../provisioning/inventory/ports.ts';
import type { Services } from '../provisioning/services.ts';
import { slots } from '../store/discovery.ts';
import type { Tx } from '../store/engine.ts';
import { ports } from '../store/inventory.ts';
import { record } from '../store/journal.ts';
import { switches } from '../store/switches.ts';
import { nodes } from '../store/tables.ts';
import { publish } from './definitions.ts';
import type { Matcher, Verdict } from './rounds.ts';
import { unmatched } from './rounds.ts';
import type { Occupied } from './slots.ts';
import { slotsWithNodes } from './slots.ts';
import { survey } from './surveying.ts';

/** Ironic wants a switch's MAC in a link. Where it is not known, the name beside it says which switch it is. */
const NO_SWITCH_ID = '00:00:00:00:00:00' as Mac;

async function claim(tx: Tx, kit: Services, seen: Occupied, cable: Cable, { mac }: Sighting): Promise<Verdict> {
  const node = await nodes.get(tx, seen.node.uuid);
  const slot = node && (await slots.get(tx, node.uuid));
  if (!slot || JSON.stringify(slot.cable) !== JSON.stringify(seen.slot.cable))
    return unmatched('Its definition changed meanwhile.');
  const place = labelOfCable(cable);
  if ((await ports.count(tx, { node_uuid: node.uuid })) > 0) {
    const name = labelOf(node);
    const reason = `It is on ${place}, where node ${name} has other MACs. After a board swap: rackwake node replace ${name}`;
    await record(tx, node.uuid, { kind: 'dhcp', severity: 'warning', message: `${mac} is unknown. ${reason}` });
    return { status: 'held', subject: node.uuid, replaces: slot.mac, reason };
  }
  const switch_id = (await switches.get(tx, cable.switch))?.mac ?? NO_SWITCH_ID;
  const local_link_connection = { switch_id, switch_info: cable.switch, port_id: cable.port };
  await createPort(tx, node, { address: mac, local_link_connection });
  await publish(tx, kit, slot, { ...slot, mac });
  await slots.update(tx, slot, { ...slot, mac });
  const message = `Recognised by its cable, on ${place}; added the port ${mac}`;
  await record(tx, node.uuid, { kind: 'dhcp', message, detail: { mac } });
  return { status: 'matched', subject: node.uuid };
}

export const serverMatcher: Matcher = {
  kind: 'server',
  async prepare({ kit, peers, signal }) {
    const { read } = kit.store;
    const planned = (await slotsWithNodes(read)).flatMap((each) =>
      each.slot.cable ? { ...each, cable: each.slot.cable } : [],
    );
    const seen = await survey(kit, planned, await switches.list(read), signal);
    return async (device) => {
      const port = await ports.find(read, { address: device.mac });
      if (port) return { status: 'matched', subject: port.node_uuid };
      const found = seen.locate(device.mac, peers);
      return 'reason' in found ? unmatched(found.reason) : (tx) => claim(tx, kit, found.planned, found.cable, device);
    };
  },
};
