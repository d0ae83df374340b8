/** Makes a node of a machine that nobody has enrolled. Anyone on the provisioning network can ask for that. */

import { PROCESS_INVENTORY } from '../../drivers/inspect/steps.ts';
import { onDiscovery } from '../../hardware/occasions.ts';
import { ramdiskOf } from '../../model/fast-track.ts';
import { bmcHostsOf, shareAddress } from '../../model/inspection/identity.ts';
import type { Report } from '../../model/inspection/inventory.ts';
import { bmcAddressesOf, nicsOf, wordOf } from '../../model/inspection/inventory.ts';
import { objectOf } from '../../model/loose-json.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { formatSize, MiB } from '../../model/size.ts';
import { newUuid } from '../../model/uuid.ts';
import { newToken } from '../../platform/vault.ts';
import type { Reader } from '../../store/engine.ts';
import { writeFacts } from '../../store/facts.ts';
import { ports } from '../../store/inventory.ts';
import { record } from '../../store/journal.ts';
import { nodes } from '../../store/tables.ts';
import { act } from '../actions.ts';
import { createPort } from '../inventory/ports.ts';
import { createNode } from '../nodes.ts';
import type { Services } from '../services.ts';

const MAX_NICS = 64;
const MAX_REPORT = MiB;
const PAGE = 500;

/** A node with no port has only its BMC to be known by. */
async function nodeBehind(db: Reader, addresses: readonly string[]): Promise<Node | undefined> {
  if (!shareAddress(addresses, addresses)) return undefined;
  for await (const page of nodes.scan(db, {}, PAGE)) {
    const found = page.find(({ driver_info }) => shareAddress(bmcHostsOf(driver_info), addresses));
    if (found) return found;
  }
  return undefined;
}

const isFull = async (db: Reader, { settings }: Services): Promise<boolean> =>
  (await nodes.count(db, { provision_state: 'enroll' })) >= settings.auto_discovery.max_enrolled;

async function reasonToRefuse(kit: Services, report: Report): Promise<string | undefined> {
  const { length } = nicsOf(report);
  if (length === 0 || length > MAX_NICS) return `it must have from 1 to ${MAX_NICS} NICs`;
  if (JSON.stringify(report).length > MAX_REPORT) return `its inventory is larger than ${formatSize(MAX_REPORT)}`;
  if (await isFull(kit.store.read, kit)) return 'as many nodes are in "enroll" as [auto_discovery] max_enrolled allows';
  const known = await nodeBehind(kit.store.read, bmcAddressesOf(report.inventory));
  return known && `node ${labelOf(known)} has its BMC. Add a port to that node, or inspect it`;
}

/** Returns the new node's UUID. It stays in `enroll`, so nothing is done to the machine until an operator says so. */
export async function enrolMachine(kit: Services, report: Report): Promise<string | undefined> {
  const { settings, store, vault, log } = kit;
  const nics = nicsOf(report);
  const nic = nics.find(({ booted }) => booted) ?? nics[0];
  const reason = await reasonToRefuse(kit, report);
  if (reason || !nic) return void log.warn({ mac: nic?.mac }, `An unknown machine was not enrolled: ${reason}`);

  return store.write(async (tx) => {
    const macs = { oneOf: nics.map(({ mac }) => mac) };
    if ((await isFull(tx, kit)) || (await ports.count(tx, { address: macs })) > 0) return undefined;
    const node = await createNode({ tx, kit, actor: null }, { driver: settings.auto_discovery.driver });
    // Whatever becomes of the rest, this keeps the machine from being enrolled twice.
    await createPort(tx, node, { address: nic.mac });
    await writeFacts(tx, node.uuid, 'inventory', {
      ...report,
      plugin_data: { ...report.plugin_data, auto_discovered: true },
    });
    await record(tx, node.uuid, {
      kind: 'agent',
      message: `Discovered: the machine with ${nic.mac} sent its inventory`,
    });
    const mode = wordOf(objectOf(report.inventory.boot).current_boot_mode);
    const session = { id: newUuid(), token: vault.seal(newToken()), issuedAt: Date.now() };
    const pipelines = await onDiscovery(tx, { kit, node });
    const agent =
      settings.deploy.fast_track || pipelines.length > 0
        ? { ...session, unclaimed: true, standby: { ramdisk: ramdiskOf(node, mode) } }
        : null;
    await act({ tx, kit, node, actor: null }, [PROCESS_INVENTORY, ...pipelines], { agent });
    return node.uuid;
  });
}
