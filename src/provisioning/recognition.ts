import { guidKey } from '../model/guid.ts';
import type { Mac } from '../model/mac.ts';
import type { Node } from '../model/node.ts';
import type { Port } from '../model/port.ts';
import type { Reader, Store } from '../store/engine.ts';
import { ports } from '../store/inventory.ts';
import { record } from '../store/journal.ts';
import { nodes } from '../store/tables.ts';
import { createPort } from './inventory/ports.ts';

export interface Recognised {
  readonly node: Node;
  readonly port: Port;
}

export async function nodeWithMac(db: Reader, mac: Mac): Promise<Recognised | undefined> {
  const port = await ports.find(db, { address: mac });
  const node = port && (await nodes.get(db, port.node_uuid));
  return node && { node, port };
}

/** A diskless instance has no agent to wait for, so its node may be active before the firmware asks. */
const isBooting = (node: Node): boolean =>
  node.netboot !== null ||
  (node.deploy_interface === 'ramdisk' && ['deploying', 'active'].includes(node.provision_state));

/**
 * The node of a machine that is booting from the network.
 *
 * A node that was enrolled with no port gets one here, if the firmware's UUID is the one that its BMC reported
 * just before we powered it on, and no other node's.
 */
export async function recognise(store: Store, mac: Mac, guid: Uint8Array | undefined): Promise<Recognised | undefined> {
  const known = await nodeWithMac(store.read, mac);
  const key = !known && guid && guidKey(guid);
  if (!key) return known;
  const [match, rival] = await nodes.list(store.read, { system_guid: key }, { limit: 2 });
  if (!match || rival || !isBooting(match)) return undefined;

  return store.write(async (tx) => {
    const node = await nodes.get(tx, match.uuid);
    if (!node || !isBooting(node) || node.system_guid !== key) return undefined;
    if ((await ports.count(tx, { node_uuid: node.uuid })) > 0) return nodeWithMac(tx, mac);
    const port = await createPort(tx, node, { address: mac });
    await record(tx, node.uuid, {
      kind: 'dhcp',
      message: `Recognised by its system UUID; added the port ${mac}`,
      detail: { mac },
    });
    return { node, port };
  });
}
