import { plan } from '../../conductor/step.ts';
import { chooseRootDisk, diskPolicyOf } from '../../model/disk-choice.ts';
import type { JsonObject } from '../../model/json.ts';
import { problemsOf } from '../../model/problem.ts';
import { disksOf } from '../../model/raid/disks.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { bootModeOf } from '../../protocols/redfish/boot.ts';
import type { Hardware } from '../../protocols/redfish/inventory.ts';
import { readHardware } from '../../protocols/redfish/inventory.ts';
import { writeFacts } from '../../store/facts.ts';
import { PROCESS_INVENTORY } from '../inspect/steps.ts';
import type { DriverStep, InspectInterface } from '../interfaces.ts';
import { machineOf, redfishImplementation } from './bmc.ts';

/** In the agent's shape, so that the same rules serve both kinds of inspection. */
function inventoryOf({ system, processors, memoryMiB, nics, bmcAddress }: Hardware): JsonObject {
  return {
    system_vendor: {
      manufacturer: system.text('Manufacturer') ?? null,
      product_name: system.text('Model') ?? null,
      serial_number: system.text('SerialNumber') ?? null,
      sku: system.text('SKU') ?? null,
      system_uuid: system.text('UUID') ?? null,
      firmware: { version: system.text('BiosVersion') ?? null },
    },
    cpu: {
      count: processors.threads ?? null,
      socket_count: processors.sockets ?? null,
      core_count: processors.cores ?? null,
      model_name: processors.model ?? null,
      architecture: processors.architecture ?? null,
      frequency: processors.megahertz ?? null,
    },
    memory: { physical_mb: memoryMiB ?? null },
    interfaces: nics
      .filter(({ internal }) => !internal)
      .map(({ name, mac, linkUp, megabits, ipv4 }) => ({
        name,
        mac_address: mac,
        has_carrier: linkUp ?? null,
        speed_mbps: megabits ?? null,
        ipv4_address: ipv4 ?? null,
      })),
    boot: { current_boot_mode: bootModeOf(system) },
    bmc_address: bmcAddress ?? null,
  };
}

export const readInventoryStep: DriverStep<NoArgs> = {
  name: 'redfish.inventory',
  onCrash: 'repeat',
  async run({ node, signal, note, write }, kit): Promise<Outcome<never>> {
    const hardware = await readHardware(machineOf({ kit, node, signal }));
    const disks = hardware.controllers.flatMap(disksOf);
    // A BMC may not see every disk, and knows no device names. Neither is a reason to fail, or to record no disk.
    const [unchosen] = problemsOf(() => chooseRootDisk(disks, diskPolicyOf({ ...node, instance_info: {} })));
    if (unchosen) note({ kind: 'bmc', severity: 'warning', message: `local_gb is left as it is. ${unchosen}` });
    const listed = { disks: disks.map((disk) => ({ ...disk })) };
    const storage = hardware.controllers.map(({ id, levels, drives, volumes }) => ({
      id,
      raid_levels: levels && [...levels],
      drives: drives.map((drive) => ({ ...drive })),
      volumes: volumes.map((volume) => ({ ...volume, drives: [...volume.drives] })),
    }));
    const inventory = { ...inventoryOf(hardware), ...(!unchosen && listed) };
    write(async (tx, { uuid }) => {
      await writeFacts(tx, uuid, 'inventory', { inventory, plugin_data: { storage } });
      return undefined;
    });
    return DONE;
  },
};

/** Asks the BMC, and leaves the machine as it is. */
export const redfishInspect: InspectInterface = {
  ...redfishImplementation,
  validate: (call) => [
    ...redfishImplementation.validate(call),
    ...problemsOf(() => diskPolicyOf({ ...call.node, instance_info: {} })),
  ],
  inspect: () => ({
    steps: [plan(readInventoryStep, {}, { title: 'Read the inventory from the BMC' }), PROCESS_INVENTORY],
  }),
};
