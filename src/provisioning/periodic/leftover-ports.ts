import { WITHDRAW } from '../../drivers/neutron/family.ts';
import { neutronFor } from '../../drivers/neutron/move.ts';
import { isSetUp } from '../../integrations/openstack/login.ts';
import { SERVICE_OWNER } from '../../model/neutron.ts';
import type { Node } from '../../model/node.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { hasRun } from '../../model/states.ts';
import { parseUuid } from '../../model/uuid.ts';
import { readMeta } from '../../store/meta.ts';
import { nodes } from '../../store/tables.ts';
import type { Services } from '../services.ts';
import type { PeriodicJob } from './rounds.ts';
import { ifUnchanged } from './rounds.ts';

const mayNeedPorts = ({ reservation, provision_state: state }: Node): boolean =>
  reservation !== null || hasRun(state) || state === 'rescue';

/** Deletes what outlived its work: Neutron was down at the end, answered late, or the node was deleted in the middle. */
export function leftoverPorts(kit: Services): PeriodicJob {
  const { neutron: settings } = kit.settings;
  return {
    name: 'leftover Neutron ports',
    seconds: isSetUp(settings) ? settings.leftover_port_interval : 0,
    async round(signal): Promise<void> {
      const mark = await readMeta(kit.store.read, 'neutron mark');
      if (!mark) return;
      const neutron = neutronFor({ kit, signal });
      const failures: string[] = [];
      for (const { id, host, device_id, device_owner } of await neutron.portsWith('description', mark)) {
        if (device_owner !== SERVICE_OWNER || host !== device_id || !parseUuid(host)) continue;
        const node = await nodes.get(kit.store.read, host);
        // One that Neutron keeps must not shield those after it.
        if (!node) await neutron.delete(id).catch((error: unknown) => failures.push(messageOf(error)));
        // As an action, so that no work can start meanwhile and count on the port.
        else if (!mayNeedPorts(node))
          await ifUnchanged(kit, node, ({ tx }) =>
            kit.conductor.order(tx, node, { workflow: { steps: [WITHDRAW], finish: null } }),
          );
      }
      if (failures.length > 0) throw upstream(failures.join(' '));
    },
  };
}
