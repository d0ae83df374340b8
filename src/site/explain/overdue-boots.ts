/**
 * Gathers evidence on a silent machine while it is still on. Once its work has timed out it is powered off, and the
 * switches and the BMC forget what they knew.
 */
import { forEachDevice } from '../../discovery/surveying.ts';
import { readSwitch } from '../../drivers/switches/read.ts';
import { bootTrailOf } from '../../model/boot-trail.ts';
import { guidKey } from '../../model/guid.ts';
import type { Node } from '../../model/node.ts';
import { STATE_NAMES, STATES } from '../../model/states.ts';
import type { Switch } from '../../model/switch.ts';
import type { PortView } from '../../model/switch-ports.ts';
import { cableOf, serviceOf } from '../../model/vlans.ts';
import type { PeriodicJob } from '../../provisioning/periodic/rounds.ts';
import { ifUnchanged, visitNodes } from '../../provisioning/periodic/rounds.ts';
import type { Services } from '../../provisioning/services.ts';
import { slots } from '../../store/discovery.ts';
import { ports } from '../../store/inventory.ts';
import { readJournal, record } from '../../store/journal.ts';
import { readStrangers } from '../../store/strangers.ts';
import { switches } from '../../store/switches.ts';
import type { Observed } from './suspicions.ts';
import { suspicionsOf } from './suspicions.ts';

const WAITING = { oneOf: STATE_NAMES.filter((state) => STATES[state].phase === 'waiting') };
/** More than one boot leaves. */
const ENTRIES = 60;
/** The machine asks at once, and its power-on is committed a moment later. */
const COMMIT_MS = 5000;

/** A device that does not answer is only one witness less. */
const ifAnswered = <T>(asking: Promise<T> | undefined): Promise<T | undefined> | undefined =>
  asking?.catch(() => undefined);

/** Reads each switch at most once, however many machines of a round are on it. */
function switchReader(
  kit: Services,
  signal: AbortSignal,
): (wanted: readonly Switch[]) => Promise<Map<string, PortView>> {
  const readings = new Map<string, Promise<PortView | undefined> | undefined>();
  return async (wanted) => {
    const views = new Map<string, PortView>();
    await forEachDevice(wanted, async (each) => {
      if (!readings.has(each.name)) readings.set(each.name, ifAnswered(readSwitch(kit, each, signal)));
      const view = await readings.get(each.name);
      if (view) views.set(each.name, view);
    });
    return views;
  };
}

async function observe(
  kit: Services,
  node: Node,
  since: number,
  read: ReturnType<typeof switchReader>,
  signal: AbortSignal,
): Promise<Observed> {
  const { store, settings } = kit;
  const call = { kit, node, signal };
  const { power, management } = kit.interfacesOf(node);
  const own = await ports.list(store.read, { node_uuid: node.uuid });
  const slot = await slots.get(store.read, node.uuid);
  const all = await switches.list(store.read);
  const linked = own.filter(({ pxe_enabled }) => pxe_enabled).flatMap((port) => cableOf(port, all) ?? []);
  const cables = linked.length > 0 || !slot?.cable ? linked : [slot.cable];
  const guid = await ifAnswered(management.systemGuid?.(call));
  const { activity = 'deploy' } = STATES[node.provision_state];
  return {
    macs: own.map(({ address }) => address),
    bmcMac: slot?.bmc_mac ?? undefined,
    cables,
    vlan: settings.vlans[serviceOf(settings.vlans, activity)],
    power: await ifAnswered(power.get(call)),
    bootDevice: await ifAnswered(management.getBootDevice(call)),
    guid: guid && guidKey(guid),
    strangers: (await readStrangers(store.read)).filter(({ at }) => at >= since - COMMIT_MS),
    switches: await read(
      cables.length > 0 ? all.filter(({ name }) => cables.some((cable) => cable.switch === name)) : all,
    ),
  };
}

export function overdueBoots(kit: Services): PeriodicJob {
  const { boot_patience, sync_power_state_workers: width } = kit.settings.conductor;
  return {
    name: 'overdue boots',
    seconds: Math.min(30, boot_patience / 4),
    round(signal): Promise<void> {
      const read = switchReader(kit, signal);
      return visitNodes(kit, { where: { provision_state: WAITING }, width, signal }, async (node) => {
        if (!node.netboot || node.agent || node.boot_disc) return;
        const trail = bootTrailOf(await readJournal(kit.store.read, node.uuid, ENTRIES));
        if (!trail || trail.reached || Date.now() - trail.start.at < 1000 * boot_patience) return;
        if (trail.entries.some(({ detail }) => 'suspicion' in detail)) return;
        const looks = suspicionsOf(await observe(kit, node, trail.start.at, read, signal));
        const notes = looks.map(
          ({ message, suspicion }) =>
            ({ kind: 'monitoring', severity: 'warning', message, detail: { suspicion } }) as const,
        );
        signal.throwIfAborted();
        await ifUnchanged(kit, node, ({ tx }) => record(tx, node.uuid, ...notes));
      });
    },
  };
}
