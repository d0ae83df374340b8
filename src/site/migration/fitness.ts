/** Whether Rackwake can look after a node of Ironic's, and what would be different for it. */

import { ownKernelParams } from '../../drivers/boot/agent-boot.ts';
import { filesOf } from '../../drivers/glance/resolved.ts';
import { resolveInterfaces } from '../../drivers/hardware-types.ts';
import { isSetUp } from '../../integrations/openstack/login.ts';
import { referenceFor } from '../../model/glance.ts';
import type { InterfaceKind, InterfaceNames, Node } from '../../model/node.ts';
import { capabilityIn, INTERFACE_KINDS } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { maskSecrets, maskUrls } from '../../model/secrets.ts';
import { hasRun } from '../../model/states.ts';
import type { Services } from '../../provisioning/services.ts';
import type { BareNode } from './records.ts';

type Warn = (kind: string, message: string) => void;

/** Another one of these does not change how the machine is powered, booted, written or connected. */
const REPLACEABLE: readonly InterfaceKind[] = ['bios', 'console', 'firmware', 'inspect', 'raid', 'rescue', 'vendor'];

function interfacesFor({ hardwareTypes }: Services, node: BareNode, warn: Warn): InterfaceNames {
  const type = hardwareTypes.get(node.driver);
  const chosen = INTERFACE_KINDS.map((kind) => {
    const name = node[`${kind}_interface`];
    const offered = type?.[kind];
    if (!name || !offered || offered.includes(name) || !REPLACEABLE.includes(kind)) return [`${kind}_interface`, name];
    const instead = [name === 'inspector' ? 'agent' : `no-${kind}`, ...offered].find((each) => offered.includes(each));
    warn('other interface', `Its ${kind} interface ${name} is not enabled here, so it gets ${instead}.`);
    return [`${kind}_interface`, instead];
  });
  return resolveInterfaces(hardwareTypes, node.driver, Object.fromEntries(chosen));
}

/** Its secrets stay in the clear. Throws if it cannot be taken over. */
export function fitted(kit: Services, bare: BareNode, warn: Warn): Node {
  const { provision_state: state, instance_info, last_error } = bare;
  if (hasRun(state) || bare.reservation || bare.target_power_state)
    throw invalid(`Ironic is at work on it, in the state "${state}". Run this again when that has ended.`);
  ownKernelParams(bare);
  const node: Node = {
    ...bare,
    ...interfacesFor(kit, bare, warn),
    last_error: last_error && maskUrls(last_error),
    clean_step: maskSecrets(bare.clean_step),
    deploy_step: maskSecrets(bare.deploy_step),
    service_step: maskSecrets(bare.service_step),
    // Ironic turns it off again with such an instance, and so must we.
    secure_boot_for_instance:
      state === 'active' && capabilityIn(instance_info, 'secure_boot')?.toLowerCase() === 'true',
  };
  const { power, deploy, network } = kit.interfacesOf(node);
  const call = { kit, node: { ...node, ...kit.vault.conceal(node) } };
  for (const problem of state === 'enroll' ? [] : power.validate(call)) warn('needs mending', problem);
  for (const problem of network.validate(call)) warn('needs mending', problem);
  if (!isSetUp(kit.settings.glance) && filesOf(node).some((file) => referenceFor(instance_info, file)))
    warn('needs mending', 'Its image is in Glance, so it cannot be rebuilt until [glance] is set up here.');
  const netboots = [instance_info, node.properties].some((info) => capabilityIn(info, 'boot_option') === 'netboot');
  if (state === 'active' && (deploy.diskless || netboots))
    warn('boots from Ironic', "Its instance may boot from files on Ironic's host. Keep those until it is rebuilt.");
  return node;
}
