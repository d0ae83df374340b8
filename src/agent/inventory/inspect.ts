import type { Disk } from '../../model/disk.ts';
import { chooseRootDisk, diskPolicyOf } from '../../model/disk-choice.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Mac } from '../../model/mac.ts';
import { messageOf, problemsOf } from '../../model/problem.ts';
import type { Workshop } from '../workshop.ts';
import { describeBmc } from './bmc.ts';
import { describeCpu, describeMemory, describeVendor } from './board.ts';
import { listNics } from './nics.ts';
import { Probe } from './probe.ts';

const asJson = (disks: Disk | Disk[]): Json => disks as unknown as Json;

/** The node's hints are not known yet, so this is the disk that a deploy without any would take. */
function likelyRoot(disks: readonly Disk[]): Json {
  const choose = (): Disk => chooseRootDisk(disks, diskPolicyOf({ properties: {}, instance_info: {} }));
  return problemsOf(choose).length > 0 ? null : asJson(choose());
}

/** What ironic-python-agent's default collector would post. No device can make it fail. */
export async function inspect(
  shop: Workshop & { readonly bootMac?: Mac | undefined },
  lldpSeconds: number,
): Promise<JsonObject> {
  const probe = new Probe(shop.system);
  shop.log(`Taking an inventory${lldpSeconds > 0 ? `, and listening for LLDP for up to ${lldpSeconds} s` : ''}`);
  const [interfaces, cpu, memory, system_vendor, bmc] = await Promise.all([
    listNics(probe, lldpSeconds, shop),
    describeCpu(probe),
    describeMemory(probe),
    describeVendor(probe),
    describeBmc(probe),
  ]);
  // Last, which gives slow controllers time. Not knowing the disks is not the same as having none.
  const disks = await shop.disks
    .list()
    .catch((error: unknown) => shop.log(`Could not list the disks: ${messageOf(error)}`));
  const pxe_interface = shop.bootMac ?? null;
  const current_boot_mode = (await probe.names('/sys/firmware')).includes('efi') ? 'uefi' : 'bios';
  return {
    inventory: {
      interfaces,
      ...(disks && { disks: asJson(disks) }),
      cpu,
      memory,
      system_vendor,
      boot: { current_boot_mode, pxe_interface },
      ...bmc,
      hostname: await probe.word('/proc/sys/kernel/hostname'),
    },
    root_disk: likelyRoot(disks ?? []),
    boot_interface: pxe_interface,
    error: null,
  };
}
