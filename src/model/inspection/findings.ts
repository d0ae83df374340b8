/** What an inventory says about a node's properties and ports, before any rule has run. */
import { chooseRootDisk, diskPolicyOf } from '../disk-choice.ts';
import type { JsonObject } from '../json.ts';
import { printable } from '../json.ts';
import { objectOf } from '../loose-json.ts';
import type { Mac } from '../mac.ts';
import type { Port } from '../port.ts';
import { invalid, problemsOf } from '../problem.ts';
import { GiB, MiB } from '../size.ts';
import { withCapability } from './capabilities.ts';
import type { Nic, Report } from './inventory.ts';
import { amountOf, disksOf, nicsOf, wordOf } from './inventory.ts';
import { textOf } from './template.ts';

interface Policy {
  readonly add_ports: 'all' | 'active' | 'pxe' | 'disabled';
  readonly keep_ports: 'all' | 'present' | 'added';
  readonly update_pxe_enabled: boolean;
  readonly disk_partitioning_spacing: boolean;
}

type Cabling = Pick<Port, 'address' | 'pxe_enabled' | 'local_link_connection'>;

interface Findings {
  readonly properties: JsonObject;
  readonly kept: readonly Port[];
  readonly added: readonly Cabling[];
  readonly plugin_data: JsonObject;
}

/** The disk that a deploy would choose. A machine may have none, unless its hints say that it does. */
function rootDiskOf(inventory: JsonObject, properties: JsonObject, policy: Policy): JsonObject {
  if (!Array.isArray(inventory.disks)) return {};
  const disks = disksOf(inventory);
  const wishes = diskPolicyOf({ properties, instance_info: {} });
  if (!wishes.root && problemsOf(() => chooseRootDisk(disks, wishes)).length > 0)
    return { root_disk: null, local_gb: 0 };
  const root = chooseRootDisk(disks, wishes);
  return {
    root_disk: disks.find((disk) => disk === root)?.reported ?? null,
    local_gb: Math.max(0, Math.floor(root.size / GiB) - Number(policy.disk_partitioning_spacing)),
  };
}

function propertiesOf(inventory: JsonObject, before: JsonObject, { local_gb }: JsonObject): JsonObject {
  const [cpu, memory] = [objectOf(inventory.cpu), objectOf(inventory.memory)];
  const read = Object.entries({
    cpu_arch: wordOf(cpu.architecture),
    cpus: amountOf(cpu.count),
    // Where the firmware lists no memory, as in some virtual machines, the kernel's count is the next best.
    memory_mb: amountOf(memory.physical_mb) ?? amountOf(Math.round((amountOf(memory.total) ?? 0) / MiB)),
    local_gb,
  }).filter(([, value]) => value !== undefined);
  const properties = { ...before, ...(Object.fromEntries(read) as JsonObject) };
  const mode = objectOf(inventory.boot).current_boot_mode;
  return mode === 'bios' || mode === 'uefi' ? withCapability(properties, 'boot_mode', mode) : properties;
}

function wantedOf(nics: readonly Nic[], { add_ports }: Policy): readonly Nic[] {
  if (add_ports === 'pxe' && nics.some((nic) => nic.booted)) return nics.filter((nic) => nic.booted);
  return add_ports === 'pxe' || add_ports === 'active' ? nics.filter((nic) => nic.active) : nics;
}

const macsOf = (nics: readonly Nic[]): Mac[] => [...new Set(nics.map(({ mac }) => mac))];

function portsOf(ports: readonly Port[], nics: readonly Nic[], policy: Policy): Pick<Findings, 'kept' | 'added'> {
  const wanted = macsOf(wantedOf(nics, policy));
  const expected: Mac[] = { all: [], present: macsOf(nics), added: wanted }[policy.keep_ports];
  const bootMac = nics.find((nic) => nic.booted)?.mac;
  const linkOf = (address: Mac): JsonObject => nics.find((nic) => nic.mac === address && nic.link)?.link ?? {};
  const isNew = (mac: Mac): boolean => policy.add_ports !== 'disabled' && !ports.some((port) => port.address === mac);
  // An inventory that names no NIC, or no boot NIC, is no reason to leave the node unable to boot.
  return {
    kept: ports
      .filter(({ address }) => expected.length === 0 || expected.includes(address))
      .map((port) => ({
        ...port,
        ...(bootMac && policy.update_pxe_enabled && { pxe_enabled: port.address === bootMac }),
        ...(Object.keys(port.local_link_connection).length === 0 && { local_link_connection: linkOf(port.address) }),
      })),
    added: wanted.filter(isNew).map((address) => ({
      address,
      pxe_enabled: !bootMac || address === bootMac,
      local_link_connection: linkOf(address),
    })),
  };
}

const byName = (nics: readonly Nic[]): JsonObject =>
  Object.fromEntries(nics.map(({ name, reported, booted }) => [name, { ...reported, pxe_enabled: booted }]));

export function findingsOf(report: Report, properties: JsonObject, ports: readonly Port[], policy: Policy): Findings {
  const { inventory, plugin_data } = report;
  if (plugin_data.error) throw invalid(`The agent reported an error: ${printable(textOf(plugin_data.error), 1000)}`);
  const nics = nicsOf(report);
  const wanted = wantedOf(nics, policy);
  const root = rootDiskOf(inventory, properties, policy);
  return {
    properties: propertiesOf(inventory, properties, root),
    ...portsOf(ports, nics, policy),
    plugin_data: {
      ...plugin_data,
      ...root,
      all_interfaces: byName(nics),
      valid_interfaces: byName(wanted),
      macs: macsOf(wanted),
    },
  };
}
