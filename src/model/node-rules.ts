/** Which changes to a node are allowed, and what follows from them. */
import type { JsonObject } from './json.ts';
import type { InterfaceNames, Node } from './node.ts';
import { INTERFACE_KINDS, labelOf } from './node.ts';
import { conflict, invalid } from './problem.ts';
import { allows } from './states.ts';

/** Fields as an operator gives them: secrets in the clear, and `null` for an interface's default. */
export type NodeChange = Partial<Omit<Node, keyof InterfaceNames> & Record<keyof InterfaceNames, string | null>>;

export const HARDWARE_FIELDS = ['driver', ...INTERFACE_KINDS.map((kind) => `${kind}_interface` as const)] as const;
export const OUT_OF_MAINTENANCE = { maintenance: false, maintenance_reason: null, fault: null } as const;

const UNUSED_STATES = ['enroll', 'manageable', 'available', 'inspecting', 'inspect wait'];

export function assertMayChange(node: Node, change: NodeChange): void {
  const { provision_state: state } = node;
  const changes = (field: keyof NodeChange): boolean => field in change && change[field] !== node[field];
  const refuse = (what: string, advice: string): never => {
    throw conflict(`Node ${labelOf(node)} can not ${what} in state "${state}". ${advice}`);
  };
  // It is how Nova lets go of a node that is stuck.
  const freesStuckNode = node.maintenance && change.instance_uuid === null && Object.keys(change).length === 1;
  if (!allows(state, 'update') && !freesStuckNode) {
    throw conflict(`Node ${labelOf(node)} can not be updated while a state transition is in progress.`);
  }
  if (changes('instance_uuid') && change.instance_uuid && node.instance_uuid) {
    throw conflict(`Node ${node.uuid} is associated with instance ${node.instance_uuid}.`);
  }
  if (!UNUSED_STATES.includes(state)) {
    const field =
      HARDWARE_FIELDS.find(changes) ?? (node.allocation_uuid && changes('instance_uuid') && 'instance_uuid');
    if (field && !node.maintenance) refuse(`have its ${field} changed`, 'Put it in maintenance first.');
    if (node.resource_class && changes('resource_class'))
      refuse('have its resource_class changed', 'Undeploy it first.');
  }
  if (node.console_enabled && (changes('driver') || changes('console_interface'))) {
    throw conflict(
      `Node ${labelOf(node)} can not change its driver while the console is enabled. Stop the console first.`,
    );
  }
  if (changes('protected') && change.protected && state !== 'active' && state !== 'rescue') {
    refuse('be protected', 'Only a deployed node can.');
  }
  if (changes('retired') && change.retired && state === 'available') refuse('be retired', 'Make it manageable first.');
  for (const flag of ['protected', 'retired'] as const) {
    if (change[`${flag}_reason`] && !(change[flag] ?? node[flag])) {
      throw invalid(`The ${flag}_reason field can only be set when ${flag} is True.`);
    }
  }
}

const LOCATES_BMC =
  /^(?!liveness_|\w+_terminal_)\w+_(address|port|system_id|target_channel|vm_name|manager_ip|hardware_id)$/;

/** Whether a new `driver_info` may lead to another machine. */
export const namesAnotherBmc = (before: JsonObject, after: JsonObject): boolean =>
  Object.keys({ ...before, ...after }).some(
    (key) => LOCATES_BMC.test(key) && String(before[key]) !== String(after[key]),
  );

/** The fields that change along with those that were asked for. */
export function consequencesOf(node: Pick<Node, 'instance_info' | 'instance_name'>, change: NodeChange): Partial<Node> {
  // Nova knows nothing of instance_name, and puts the same thing in instance_info.
  const shown = change.instance_info?.display_name;
  const renamed =
    typeof shown === 'string' && shown !== node.instance_info.display_name && !('instance_name' in change);
  return {
    ...(change.maintenance === false && OUT_OF_MAINTENANCE),
    ...(change.protected === false && { protected_reason: null }),
    ...(change.retired === false && { retired_reason: null }),
    ...(change.instance_uuid === null && { allocation_uuid: null }),
    ...(renamed && { instance_name: [...shown].slice(0, 255).join('') }),
  };
}
