/** Where a node's ports belong at each stage, by the inventory and the settings. */
import * as z from 'zod';
import type { Network, Neutron } from '../../integrations/openstack/neutron.ts';
import type { Binding, Wanted } from '../../model/neutron.ts';
import { clientIdOf, linkedPorts, NOTHING, profileOf, vifsIn } from '../../model/neutron.ts';
import type { Node } from '../../model/node.ts';
import { parse } from '../../model/parse.ts';
import type { Port } from '../../model/port.ts';
import { invalid } from '../../model/problem.ts';
import type { Activity } from '../../model/states.ts';
import { STATES } from '../../model/states.ts';
import type { Carrier, Carriers } from '../../model/vifs.ts';
import type { Call } from '../interfaces.ts';
import { bootOptions } from './boot-options.ts';

/** `service` is the network of whatever work the node is in. */
export type Side = 'service' | 'tenant' | 'nowhere';

export const NETWORK_KEYS = {
  deploy: 'provisioning_network',
  clean: 'cleaning_network',
  inspect: 'inspection_network',
  service: 'servicing_network',
  rescue: 'rescuing_network',
} as const satisfies Record<Activity, string>;

export const isFlat = ({ network_interface }: Node): boolean => network_interface === 'flat';

interface Choice {
  readonly reference: string;
  readonly groups: readonly string[];
  /** It comes from `driver_info`, which the node's owner can write. */
  readonly isOwn: boolean;
}

function choiceFor({ kit, node }: Call, activity: Activity): Choice | undefined {
  const [key, { neutron }] = [NETWORK_KEYS[activity], kit.settings];
  const reference = parse(z.string().trim().nullish(), node.driver_info[key], `driver_info.${key}`) || neutron[key];
  return reference
    ? { reference, groups: neutron[`${key}_security_groups`], isOwn: reference !== neutron[key] }
    : undefined;
}

/** `undefined` for work that a `flat` node does on its VIFs, or without Neutron. */
export function serviceNetwork(call: Call, activity: Activity): Choice | undefined {
  if (isFlat(call.node)) return activity === 'clean' || activity === 'inspect' ? choiceFor(call, activity) : undefined;
  const choice = choiceFor(call, activity) ?? (activity === 'rescue' ? undefined : choiceFor(call, 'deploy'));
  if (choice) return choice;
  throw invalid(`Set ${NETWORK_KEYS[activity === 'rescue' ? activity : 'deploy']} under [neutron] or in driver_info.`);
}

/** Neutron could not tell which switch port to move for any other. */
export const isLinked = (node: Node, port: Port): boolean =>
  isFlat(node) || Object.keys(port.local_link_connection).length > 0 || clientIdOf(port).length > 0;

function bindingOf(call: Call, carrier: Carrier, carriers: Carriers, boots: boolean): Binding {
  const [first] = linkedPorts(carrier, carriers);
  return {
    mac: carrier.address,
    profile: isFlat(call.node) ? {} : profileOf(carrier, carriers),
    options: [...clientIdOf(carrier), ...(boots ? bootOptions(call, carrier.address ?? first?.address ?? null) : [])],
  };
}

function onVifs(call: Call, carriers: Carriers, boots: boolean): Wanted {
  const bindings = [...vifsIn(carriers)].map(
    ([id, carrier]) => [id, bindingOf(call, carrier, carriers, boots)] as const,
  );
  return { service: [], vifs: new Map(bindings) };
}

function onService(
  call: Call,
  carriers: Carriers,
  activity: Activity,
  network: Network,
  { reference, groups }: Choice,
): Wanted {
  const reaches = ({ physical_network: own }: Port): boolean =>
    own === null || network.physical.length === 0 || network.physical.includes(own);
  const usable = carriers.ports.filter((port) => isLinked(call.node, port) && reaches(port));
  if (!usable.some((port) => port.pxe_enabled))
    throw invalid(
      `No port with pxe_enabled can join the network ${reference}. Check local_link_connection and physical_network.`,
    );
  const service = usable
    .filter((port) => port.pxe_enabled || call.kit.settings.neutron.add_all_ports)
    .map((port) => ({
      ...bindingOf(call, port, carriers, port.pxe_enabled),
      name: `rackwake-${activity}`,
      network: network.id,
      groups,
      hasAddress: port.pxe_enabled,
    }));
  return { service, vifs: new Map() };
}

export async function wantedOn(side: Side, call: Call, carriers: Carriers, neutron: Neutron): Promise<Wanted> {
  const { kit, node } = call;
  if (side === 'nowhere') return NOTHING;
  if (side === 'tenant') return onVifs(call, carriers, kit.interfacesOf(node).deploy.diskless === true);
  const activity = STATES[node.provision_state].activity ?? 'deploy';
  const choice = serviceNetwork(call, activity);
  if (!choice) return onVifs(call, carriers, true);
  const network = await neutron.network(choice.reference);
  // Our login could put the owner's machine on any project's network.
  if (choice.isOwn && node.owner && ![null, node.owner, await neutron.projectId()].includes(network.project))
    throw invalid(
      `driver_info names the network ${choice.reference}, which is not shared, the owner's or the service project's.`,
    );
  return onService(call, carriers, activity, network, choice);
}
