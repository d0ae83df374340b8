/** Between what an agent offers and what is planned. */
import type { JsonObject } from '../../model/json.ts';
import { isObject, own, printable } from '../../model/json.ts';
import { nameOf } from '../../model/task.ts';
import type { Settings } from '../../platform/settings.ts';
import type { AgentStep } from '../../protocols/agent/messages.ts';

export function withCleaningPriorities(offered: readonly AgentStep[], { deploy }: Settings): AgentStep[] {
  const priorities = {
    'deploy.erase_devices': deploy.erase_devices_priority,
    'deploy.erase_devices_metadata': deploy.erase_devices_metadata_priority,
  };
  return offered.map((step) => ({ ...step, priority: own(priorities, nameOf(step)) ?? step.priority }));
}

/** A stock agent describes some steps' arguments. Finding a gap now beats finding it after the steps before have run. */
export function missingArguments(step: AgentStep, given: JsonObject): string[] {
  const described = isObject(step.argsinfo) ? Object.entries(step.argsinfo) : [];
  return described
    .filter(([name, info]) => isObject(info) && info.required === true && !Object.hasOwn(given, name))
    .map(([name]) => printable(`${nameOf(step)} needs the argument ${name}.`, 200));
}
