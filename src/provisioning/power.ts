import { plan } from '../conductor/step.ts';
import { powerSteps } from '../drivers/power/steps.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import type { Node, PowerTarget } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { parseBoolean } from '../model/parse.ts';
import { conflict, invalid } from '../model/problem.ts';
import { STATES } from '../model/states.ts';
import type { PlannedStep } from '../model/step.ts';
import type { Reader } from '../store/engine.ts';
import { nodes } from '../store/tables.ts';
import { act } from './actions.ts';
import { assertAtRest, childrenOf, onRelatives } from './family.ts';
import type { Job } from './services.ts';
import { assertValid } from './validation.ts';

const drawsFromParent = ({ parent_node, driver_info }: Node): boolean =>
  parent_node !== null && !parseBoolean(String(driver_info.has_dedicated_power_supply));

/** Whatever cuts a node's power cuts that of these too. */
async function dependantsOf(db: Reader, node: Node): Promise<Node[]> {
  const children = (await childrenOf(db, node)).filter(drawsFromParent);
  const all = [...children];
  for (const child of children) all.push(...(await dependantsOf(db, child)));
  return all;
}

function assertMayLosePower(child: Node): void {
  assertAtRest(child);
  if (child.disable_power_off)
    throw conflict(`The child node ${labelOf(child)} has disable_power_off, and no power supply of its own.`);
}

/** A child that has no power supply of its own needs its parent on, and goes off before it. */
async function relativesFirst({ tx, node }: Job, target: PowerTarget): Promise<PlannedStep[]> {
  const goesOff = target.endsWith('power off');
  const relatives = goesOff
    ? (await childrenOf(tx, node)).filter(drawsFromParent)
    : await nodes.list(tx, { uuid: { oneOf: drawsFromParent(node) ? [node.parent_node] : [] } });
  const changing = relatives.filter(({ power_state }) => power_state !== (goesOff ? 'power off' : 'power on'));
  if (changing.length === 0) return [];
  const args = { nodes: changing.map(({ uuid }) => uuid), steps: powerSteps(node, goesOff ? target : 'power on') };
  return [plan(onRelatives, args, { title: goesOff ? 'Power the child nodes off' : 'Power the parent node on' })];
}

export async function changePower(job: Job, target: PowerTarget, timeout?: number): Promise<void> {
  const { kit, node } = job;
  const { activity, phase } = STATES[node.provision_state];
  if ((activity === 'clean' || activity === 'service') && phase !== 'held') {
    throw invalid(
      `The requested action "${target}" can not be performed on node "${labelOf(node)}" while it is in state "${node.provision_state}".`,
    );
  }
  if (node.disable_power_off && target !== 'power on' && target !== 'rebooting') {
    throw conflict(`Node ${labelOf(node)} has disable_power_off, so it can only be powered on or rebooted.`);
  }
  assertUnlocked(node);
  assertValid(kit, node, 'change the power of', ['power']);
  // With disable_power_off, a reboot is a reset.
  if (target !== 'power on' && !node.disable_power_off) (await dependantsOf(job.tx, node)).forEach(assertMayLosePower);
  const steps = [...(await relativesFirst(job, target)), ...powerSteps(node, target, timeout)];
  return act(job, steps, { target_power_state: target.endsWith('power off') ? 'power off' : 'power on' });
}
