/** Which VLAN each of a node's switch ports belongs on. */
import { printable } from './json.ts';
import type { Port } from './port.ts';
import type { Portgroup } from './portgroup.ts';
import { invalid, problemsOf } from './problem.ts';
import type { Cable } from './sighting.ts';
import type { Activity } from './states.ts';
import type { Switch } from './switch.ts';
import type { Carriers } from './vifs.ts';
import { vifOf } from './vifs.ts';

type VlanRange = readonly [first: number, last: number];

export function parseVlanRanges(text: string): VlanRange[] | undefined {
  const ranges = (text.trim() ? text.split(',') : []).map((item): VlanRange => {
    const [, first, last = first] = /^\s*(\d+)\s*(?:[-:–]\s*(\d+)\s*)?$/.exec(item) ?? [];
    return [Number(first), Number(last)];
  });
  return ranges.every(([first, last]) => first >= 1 && first <= last && last <= 4094) ? ranges : undefined;
}

const SERVICES = {
  deploy: 'provisioning',
  clean: 'cleaning',
  inspect: 'inspection',
  service: 'servicing',
  rescue: 'rescue',
} as const satisfies Record<Activity, string>;

type VlanPlan = Readonly<Record<(typeof SERVICES)[Activity], number | undefined>> & {
  readonly tenants: readonly VlanRange[];
};

/** Whether Rackwake itself can be reached on it. */
export const isServiceVlan = (plan: VlanPlan, vlan: number | undefined): boolean =>
  vlan !== undefined && Object.values(SERVICES).some((name) => plan[name] === vlan);

/** The setting that names the VLAN for a kind of work. */
export const serviceOf = (plan: VlanPlan, activity: Activity): (typeof SERVICES)[Activity] =>
  activity === 'rescue' || plan[SERVICES[activity]] ? SERVICES[activity] : 'provisioning';

export function serviceVlan(plan: VlanPlan, activity: Activity): number {
  const name = serviceOf(plan, activity);
  const vlan = plan[name];
  if (vlan === undefined) throw invalid(`There is no VLAN for ${name}. Set [vlans] ${name}.`);
  return vlan;
}

/** A VIF is named after its VLAN. What follows a dot only tells apart two on the same one. */
export function tenantVlan(plan: VlanPlan, vif: string): number {
  const vlan = Number(/^vlan-([1-9]\d*)(\..+)?$/.exec(vif)?.[1]);
  if (!vlan) throw invalid(`The VIF ${vif} names no VLAN. Call it vlan-120, or vlan-120.b if it is a second one.`);
  if (isServiceVlan(plan, vlan) || !plan.tenants.some(([first, last]) => first <= vlan && vlan <= last))
    throw invalid(`VLAN ${vlan} is not for tenants. [vlans] tenants lists those that are.`);
  return vlan;
}

/** One port or bond of a switch, with what is plugged into it. */
export interface Link {
  readonly switch: Switch;
  readonly port: string;
  readonly isBond: boolean;
  readonly boots: boolean;
  readonly vif: string | undefined;
}

export const labelOfLink = (link: Link): string => `${link.switch.name} ${link.port}`;

/** It is one word to a shell and to a switch's own command line, and no option. */
const PORT_NAME = /^[A-Za-z\d][\w./:-]{0,63}$/;
/** In these modes the switch must know of the bond. */
const SWITCH_BONDS = ['802.3ad', '4', 'balance-rr', '0', 'balance-xor', '2'];

const isManaged = ({ local_link_connection }: Port): boolean => local_link_connection.network_type !== 'unmanaged';

/** By name, or else by the MAC of its management port. */
export const switchOf = ({ local_link_connection: link }: Port, switches: readonly Switch[]): Switch | undefined =>
  switches.find(({ name }) => name === link.switch_info) ?? switches.find(({ mac }) => mac && mac === link.switch_id);

/** Where a port says that its cable leads, if that is to one of these switches. */
export function cableOf(port: Port, switches: readonly Switch[]): Cable | undefined {
  const [far, { port_id }] = [switchOf(port, switches), port.local_link_connection];
  return far && typeof port_id === 'string' ? { switch: far.name, port: port_id } : undefined;
}

function linkOf(port: Port, group: Portgroup | undefined, switches: readonly Switch[]): Link {
  const found = switchOf(port, switches);
  if (!found) {
    throw invalid(
      `Port ${port.address} names no known switch. Give its local_link_connection a switch's name as switch_info, or the network_type "unmanaged".`,
    );
  }
  const bond = group?.extra.switch_port;
  if (group && bond === undefined && SWITCH_BONDS.includes(group.mode))
    throw invalid(
      `Portgroup ${group.name ?? group.uuid} has the mode ${group.mode}. Name the switch's bond in its extra.switch_port.`,
    );
  const name = bond ?? port.local_link_connection.port_id;
  if (typeof name !== 'string' || !PORT_NAME.test(name))
    throw invalid(
      `Port ${port.address} leads to "${printable(String(name), 80)}", which is no name of a switch's port, such as swp7.`,
    );
  const vif = (group && vifOf(group)) ?? vifOf(port);
  return { switch: found, port: name, isBond: bond !== undefined, boots: port.pxe_enabled, vif };
}

/** A port that cannot be moved might join two networks, so every port must lead somewhere known or be unmanaged. */
export function linksOf({ ports, portgroups }: Carriers, switches: readonly Switch[]): Link[] {
  const links = new Map<string, Link>();
  const problems = ports.filter(isManaged).flatMap((port) =>
    problemsOf(() => {
      const link = linkOf(
        port,
        portgroups.find(({ uuid }) => uuid === port.portgroup_uuid),
        switches,
      );
      const { boots, vif } = links.get(labelOfLink(link)) ?? link;
      if (vif && link.vif && vif !== link.vif)
        throw invalid(`The VIFs ${vif} and ${link.vif} are both on ${labelOfLink(link)}.`);
      links.set(labelOfLink(link), { ...link, boots: boots || link.boots, vif: vif ?? link.vif });
    }),
  );
  const stranded = ports.find((port) => !isManaged(port) && vifOf(port));
  if (stranded)
    problems.push(`Port ${stranded.address} is unmanaged, so it cannot carry a VIF. Name another with port_uuid.`);
  if (problems.length > 0) throw invalid([...new Set(problems)].join(' '));
  return [...links.values()];
}

/** A switch's port as it is now. */
export interface PortState {
  readonly isOpen: boolean;
  readonly untagged: number | undefined;
  /** As the switch lists them. */
  readonly tagged: readonly string[];
}

/** No VLAN means that the port is closed. */
export const isOn = ({ isOpen, untagged, tagged }: PortState, vlan: number | undefined): boolean =>
  vlan === undefined ? !isOpen : isOpen && untagged === vlan && tagged.length === 0;

export function describeState({ isOpen, untagged, tagged }: PortState): string {
  if (!isOpen) return 'closed';
  return `on ${untagged ? `VLAN ${untagged}` : 'no untagged VLAN'}${tagged.length > 0 ? `, with ${printable(tagged.join(), 80)} tagged` : ''}`;
}
