import { vifsIn } from '../../model/neutron.ts';
import { conflict, invalid } from '../../model/problem.ts';
import { carriersOf } from '../../store/inventory.ts';
import type { VifService } from '../interfaces.ts';
import { neutronFor, release } from './move.ts';

export const NEUTRON_VIFS: VifService = {
  async examine(call, id, project): Promise<readonly string[]> {
    const neutron = neutronFor(call);
    const port = await neutron.port(id);
    // Our login reaches every project's ports. Nova attaches its users' from the service project.
    const allowed = [null, port?.project_id, await neutron.projectId()];
    if (!port || !allowed.includes(project))
      throw invalid(`Neutron has no port ${id}${project ? ` in the project ${project}` : ''}.`);
    if (port.host && port.host !== call.node.uuid) throw conflict(`Neutron's port ${id} is bound to another host.`);
    return (await neutron.network(port.network_id)).physical;
  },

  async adopt(call, id): Promise<void> {
    const mac_address = vifsIn(await carriersOf(call.kit.store.read, call.node)).get(id)?.address;
    if (mac_address) await neutronFor(call).update(id, { mac_address });
  },

  release: (call, id) => release(neutronFor(call), call.node, id),
};
