/** What a machine is to boot, whichever loader asks. */

import { FILES_FOR } from '../artifacts/boot-files.ts';
import { agentOrders } from '../drivers/agent-orders.ts';
import type { AgentBoot } from '../drivers/boot/agent-boot.ts';
import { agentBootOf, architectureOf, discoveryBoot } from '../drivers/boot/agent-boot.ts';
import { disklessOf, runsDiskless } from '../drivers/boot/diskless.ts';
import { dhcpParams } from '../drivers/boot/dracut-network.ts';
import { installerParams } from '../drivers/boot/installer.ts';
import { reachedAt } from '../drivers/glance/resolved.ts';
import type { Architecture } from '../model/architecture.ts';
import { runningInstaller } from '../model/installer.ts';
import type { Mac } from '../model/mac.ts';
import { VLAN_PARAM } from '../protocols/agent/vlans.ts';
import type { Recognised } from '../provisioning/recognition.ts';
import type { Services } from '../provisioning/services.ts';

/** A machine that is asking. */
export interface Caller {
  readonly mac: Mac;
  readonly known: Recognised | undefined;
  /** Our listener, as it reaches it. */
  readonly origin: string;
  /** What its loader says that it is. */
  readonly architecture: Architecture | undefined;
}

export interface Linux {
  readonly kind: 'linux';
  readonly architecture: Architecture;
  /** Each is a URL, or a name in the boot folder. */
  readonly kernel: string;
  readonly ramdisk: string;
  readonly params: readonly string[];
  readonly vlan?: number | undefined;
}

/** `doing` is for the journal. */
export type Payload = (Linux | { readonly kind: 'iso'; readonly url: string } | { readonly kind: 'disk' }) & {
  readonly doing: string;
};

const DISK: Payload = { kind: 'disk', doing: 'go on to the disk' };

function chosenFor(kit: Services, { mac, known, origin, architecture: said }: Caller): Payload {
  const { settings, cluster } = kit;
  const architecture = said ?? architectureOf(kit, known?.node);

  function agent({ kernel, ramdisk, params, inspects, vlan }: AgentBoot, doing: string): Payload {
    if (cluster.paused !== undefined) return DISK;
    const tagging = vlan ? [`${VLAN_PARAM}=${mac}.${vlan}`] : [];
    return {
      kind: 'linux',
      architecture,
      kernel: kernel ?? FILES_FOR[architecture].kernel,
      ramdisk: ramdisk ?? FILES_FOR[architecture].ramdisk,
      params: [...agentOrders(settings, origin, inspects), `BOOTIF=${mac}`, ...tagging, ...params],
      vlan,
      doing,
    };
  }

  if (!known)
    return settings.auto_discovery.enabled ? agent(discoveryBoot(settings), 'start the agent, to be discovered') : DISK;
  const { node, port } = known;
  if (!port.pxe_enabled) return DISK;
  if (node.netboot === 'agent') return agent(agentBootOf(node, settings), 'start the agent');
  const installer = cluster.paused === undefined && runningInstaller(node);
  if (installer) {
    const { kernel, ramdisk } = installer;
    const { vlan } = agentBootOf(node, settings);
    const params = installerParams(kit, { uuid: node.uuid, installer }, origin, dhcpParams(mac, origin, vlan));
    return { kind: 'linux', architecture, kernel, ramdisk, params, vlan, doing: 'start the installer' };
  }
  if (!runsDiskless({ kit, node })) return DISK;
  const source = disklessOf(node, settings);
  return 'iso' in source
    ? { kind: 'iso', url: source.iso, doing: "start the instance's ISO" }
    : { kind: 'linux', architecture, ...source, doing: "start the instance's ramdisk" };
}

export function payloadFor(kit: Services, caller: Caller): Payload {
  const payload = chosenFor(kit, caller);
  if (payload.kind !== 'linux') return payload;
  const origin = (): string => caller.origin;
  return { ...payload, kernel: reachedAt(origin, payload.kernel), ramdisk: reachedAt(origin, payload.ramdisk) };
}
