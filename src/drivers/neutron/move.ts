/** Changes Neutron's ports. It goes by what Neutron says and remembers nothing, so it can be cut short and started again. */
import { Cloud } from '../../integrations/openstack/cloud.ts';
import { Neutron } from '../../integrations/openstack/neutron.ts';
import type { Binding, DhcpOption, NeutronPort, ServicePort, Wanted } from '../../model/neutron.ts';
import { isServicePort, movesFor, SERVICE_OWNER, vifsIn } from '../../model/neutron.ts';
import type { Node } from '../../model/node.ts';
import { conflict, upstream } from '../../model/problem.ts';
import { newUuid } from '../../model/uuid.ts';
import type { Carriers } from '../../model/vifs.ts';
import { allReported } from '../../platform/parallel.ts';
import { carriersOf } from '../../store/inventory.ts';
import { readMeta, takeTurn, writeMeta } from '../../store/meta.ts';
import type { Call, Kit } from '../interfaces.ts';
import { isBootOption } from './boot-options.ts';
import { isFlat } from './wanted.ts';

export const neutronFor = ({ kit, signal }: Pick<Call, 'kit' | 'signal'>): Neutron =>
  new Neutron(kit.shared(Cloud).session('neutron'), signal);

/** The description of the ports that we make. An Ironic, or another Rackwake, may use the same Neutron. */
async function ownMark({ store }: Kit): Promise<string> {
  return (
    (await readMeta(store.read, 'neutron mark')) ??
    store.write(async (tx) => {
      await takeTurn(tx, 'neutron mark');
      const mark = (await readMeta(tx, 'neutron mark')) ?? `Made by Rackwake ${newUuid()}`;
      await writeMeta(tx, 'neutron mark', mark);
      return mark;
    })
  );
}

/** Each gets its chance whatever the others do, and all failures are reported together. */
const each = <T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<unknown> =>
  allReported(items.map(work));

/** Neutron merges options, so those that are to go must be named. Only `flat` puts boot options on a tenant's port. */
function optionsFor(node: Node, port: NeutronPort, wanted: readonly DhcpOption[]): DhcpOption[] {
  const isWanted = ({ opt_name, ip_version }: DhcpOption): boolean =>
    wanted.some((one) => one.opt_name === opt_name && one.ip_version === ip_version);
  const mayBeOurs = isFlat(node) || port.device_owner === SERVICE_OWNER;
  const stale = port.options.filter((one) => mayBeOurs && isBootOption(one) && !isWanted(one));
  return [...wanted, ...stale.map((one) => ({ ...one, opt_value: null }))];
}

async function unbind(neutron: Neutron, node: Node, port: NeutronPort): Promise<void> {
  const fields = { 'binding:host_id': '', 'binding:profile': {}, extra_dhcp_opts: optionsFor(node, port, []) };
  const after = await neutron.update(port.id, fields);
  if (after?.host) throw upstream(`Neutron took the request, but its port ${port.id} is still bound.`);
}

/** Neutron gives the port a new MAC, which it does only for one that is unbound. */
const readdress = (neutron: Neutron, { id }: NeutronPort): Promise<unknown> =>
  neutron.update(id, { mac_address: null });

/** Gives a tenant's port back, unless another host has it by now. */
export async function release(neutron: Neutron, node: Node, id: string): Promise<void> {
  const port = await neutron.port(id);
  if (!port || !['', node.uuid].includes(port.host)) return;
  if (port.host) await unbind(neutron, node, port);
  await readdress(neutron, port);
}

const bindingFields = ({ uuid }: Node, { mac, profile }: Binding) => ({
  'binding:vnic_type': 'baremetal',
  'binding:host_id': uuid,
  'binding:profile': profile,
  ...(mac && { mac_address: mac }),
});

const create = (neutron: Neutron, node: Node, wanted: ServicePort, description: string): Promise<NeutronPort> =>
  neutron.create({
    ...bindingFields(node, wanted),
    name: wanted.name,
    description,
    network_id: wanted.network,
    device_id: node.uuid,
    device_owner: SERVICE_OWNER,
    extra_dhcp_opts: [...wanted.options],
    ...(wanted.groups.length > 0 && { security_groups: [...wanted.groups] }),
    ...(!wanted.hasAddress && { fixed_ips: [] }),
  });

async function observe(neutron: Neutron, node: Node, vifs: Iterable<string>): Promise<NeutronPort[]> {
  const seen = await neutron.portsWith('host', node.uuid);
  for (const id of vifs) {
    const port = !seen.some((one) => one.id === id) && (await neutron.port(id));
    if (port) seen.push(port);
  }
  return seen;
}

/** Nothing is joined until Neutron has confirmed that all else is left. Returns the ports that are bound now. */
export async function movePorts(call: Call, carriers: Carriers, wanted: Wanted): Promise<NeutronPort[]> {
  const { kit, node } = call;
  const [neutron, attached] = [neutronFor(call), vifsIn(carriers)];
  const seen = await observe(neutron, node, attached.keys());
  const moves = movesFor(node, attached, seen, wanted);
  await each([...moves.remove, ...moves.unbind], (port) =>
    moves.remove.includes(port) ? neutron.delete(port.id) : unbind(neutron, node, port),
  );
  await each(moves.readdress, (port) => readdress(neutron, port));

  const gone = (id: string): Error => conflict(`Neutron has no port ${id}. Detach that VIF.`);
  for (const id of wanted.vifs.keys()) {
    const { host } = seen.find((port) => port.id === id) ?? {};
    if (host === undefined) throw gone(id);
    if (host && host !== node.uuid) throw conflict(`The VIF ${id} is bound to another host, ${host}. Detach it.`);
  }
  const bound: NeutronPort[] = [];
  for (const one of moves.create) bound.push(await create(neutron, node, one, await ownMark(kit)));
  for (const { port, binding } of moves.bind) {
    const isBound = port.host && !moves.unbind.includes(port);
    const extra_dhcp_opts = optionsFor(node, port, binding.options);
    const after = await neutron.update(port.id, { ...(!isBound && bindingFields(node, binding)), extra_dhcp_opts });
    if (!after) throw gone(port.id);
    bound.push(after);
  }
  return bound;
}

/** Deletes the ports that were made for some work, and leaves the tenant's alone. Returns them. */
export async function removeServicePorts(call: Call): Promise<NeutronPort[]> {
  const { kit, node } = call;
  const [neutron, attached] = [neutronFor(call), vifsIn(await carriersOf(kit.store.read, node))];
  const ours = (await neutron.portsWith('host', node.uuid)).filter((port) => isServicePort(port, node, attached));
  await each(ours, ({ id }) => neutron.delete(id));
  return ours;
}
