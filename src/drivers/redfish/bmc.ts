/** From a node to its system on a Redfish BMC. */
import { problemsOf } from '../../model/problem.ts';
import { Machine } from '../../protocols/redfish/machine.ts';
import type { Call, Implementation } from '../interfaces.ts';
import type { RedfishInfo } from './info.ts';
import { parseInfo, propertiesOf } from './info.ts';
import { RedfishPool } from './pool.ts';

const infoOf = ({ kit, node }: Call): RedfishInfo =>
  parseInfo(kit.vault.reveal(node).driver_info, node.driver, kit.settings.redfish);

export const redfishImplementation: Implementation = {
  properties: propertiesOf('redfish'),
  validate: (call) => problemsOf(() => infoOf(call)),
};

export function machineOf(call: Call, Kind: typeof Machine = Machine): Machine {
  const { kit, node, signal } = call;
  const { target, system } = infoOf(call);
  const client = kit.shared(RedfishPool).clientFor(node.uuid, target);
  return new Kind(client, { timeoutMs: 1000 * kit.settings.redfish.request_timeout, signal }, system);
}
