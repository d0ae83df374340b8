import { plan } from '../../conductor/step.ts';
import { guidKey } from '../../model/guid.ts';
import type { Node } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import type { Outcome, PlannedStep } from '../../model/step.ts';
import { ports } from '../../store/inventory.ts';
import type { Call, DriverStep } from '../interfaces.ts';
import { restart, switchPower } from '../power/steps.ts';
import { runsDiskless } from './diskless.ts';
import { settleSecureBoot } from './secure-boot.ts';

/** A node with no port is recognised by its firmware UUID. That is read afresh, since the BMC's address may have changed. */
async function guidToRecognise(call: Call): Promise<string | null> {
  const { kit, node } = call;
  const { management } = kit.interfacesOf(node);
  if (!management.systemGuid || (await ports.count(kit.store.read, { node_uuid: node.uuid })) > 0) return null;
  const guid = await management.systemGuid(call);
  const key = guid && guidKey(guid);
  if (key) return key;
  throw invalid(
    "The node has no port, and its BMC reports no unique system UUID to know it by. Add a port with the boot NIC's MAC.",
  );
}

/** The machine is off before its boot script changes, so nothing from its last boot can be taken for the new one. */
export const prepareBoot: DriverStep<{ netboot: Node['netboot'] }> = {
  name: 'boot.prepare',
  onCrash: 'repeat',
  async run(context, kit): Promise<Outcome<never>> {
    const { node, signal, args } = context;
    const call = { kit, node, signal };
    const system_guid = args.netboot || runsDiskless(call) ? await guidToRecognise(call) : null;
    const off = await switchPower(context, kit, { state: 'power off' });
    const secure = await settleSecureBoot(context, kit, !args.netboot);
    return {
      kind: 'done',
      change: {
        ...off,
        ...secure,
        netboot: args.netboot,
        boot_disc: null,
        instance_media: false,
        system_guid,
        boot_prepared_at: Date.now(),
      },
    };
  },
};

/** One step, because a BMC may forget the boot device if a crash leaves a long gap before the power comes on. */
export const startBoot: DriverStep<{ device: string; persistent: boolean }> = {
  name: 'boot.start',
  onCrash: 'look',
  async run(context, kit): Promise<Outcome<never>> {
    const { node, signal, args, interrupted, note } = context;
    const call = { kit, node, signal };
    const { power, management } = kit.interfacesOf(node);
    // If it is on already it has used up a one-time choice, and making that again would affect the boot after.
    if (!interrupted || node.disable_power_off || (await power.get(call)) !== 'power on') {
      // IPMI has one device for all network boots, and the firmware's own order decides between PXE and HTTP.
      const device = args.device === 'uefihttp' && !management.bootDevices.includes(args.device) ? 'pxe' : args.device;
      await management.setBootDevice(call, device, args.persistent);
      note({
        kind: 'bmc',
        message: `Boot device set to ${device}${args.persistent ? '' : ', once'}`,
        detail: { ...args, device, boots: node.netboot },
      });
    }
    const starting = node.disable_power_off ? restart(context, kit) : switchPower(context, kit, { state: 'power on' });
    return { kind: 'done', change: await starting };
  },
};

export const PREPARE_DISK: PlannedStep = plan(prepareBoot, { netboot: null }, { title: 'Prepare to boot the disk' });
export const START_DISK: PlannedStep = plan(
  startBoot,
  { device: 'disk', persistent: true },
  { title: 'Boot from the disk' },
);

export type NetworkDevice = 'pxe' | 'uefihttp';

export const networkSteps = (
  device: NetworkDevice,
): Record<'toAgent' | 'toInstaller' | 'toDisk' | 'toDiskless', PlannedStep[]> => ({
  toAgent: [
    plan(prepareBoot, { netboot: 'agent' }, { title: 'Prepare to boot the agent' }),
    plan(startBoot, { device, persistent: false }, { title: 'Boot from the network' }),
  ],
  toInstaller: [
    plan(prepareBoot, { netboot: 'installer' }, { title: 'Prepare to boot the installer' }),
    plan(startBoot, { device, persistent: false }, { title: 'Boot from the network' }),
  ],
  toDisk: [PREPARE_DISK, START_DISK],
  toDiskless: [
    plan(prepareBoot, { netboot: null }, { title: 'Prepare to boot the instance' }),
    plan(startBoot, { device, persistent: true }, { title: 'Boot from the network' }),
  ],
});
