/** The `agent` RAID interface. Its steps are the agent's own, so all that is done here is to check them early. */
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import type { RaidStep } from '../../model/raid/in-band.ts';
import { checkedLogicalDisks, RAID_STEPS, raidWishOf } from '../../model/raid/in-band.ts';
import type { RequestedStep } from '../../model/recipes.ts';
import type { Call, Implementation } from '../interfaces.ts';

const hasTarget = (node: Node): boolean => Object.keys(node.target_raid_config).length > 0;

export const agentRaid: Implementation = {
  validate: ({ node }) =>
    hasTarget(node) ? problemsOf(() => checkedLogicalDisks(node.target_raid_config, 'target_raid_config')) : [],
};

/** Refuses a RAID step for the agent that is bound to fail. A step that only some other agent has is not judged. */
export function checkAgentRaidStep(node: Node, wanted: RequestedStep): void {
  const step = RAID_STEPS.find((name) => wanted.interface === 'raid' && name === wanted.step);
  if (!step) return;
  if (node.raid_interface !== 'agent')
    throw invalid(`Node ${labelOf(node)} cannot run raid.${step} in the agent. Set its raid_interface to agent.`);
  raidWishOf(step, wanted.args, node.target_raid_config);
}

/** The RAID steps that the settings add to automated cleaning, at priority 0 where they are not for this node. */
export function automatedRaidSteps({ kit, node }: Call): RequestedStep[] {
  const { delete_configuration_priority: deleting, create_configuration_priority: creating } = kit.settings.deploy;
  const stepFor = (step: RaidStep, priority: number | undefined, applies: boolean): RequestedStep[] =>
    priority ? [{ interface: 'raid', step, args: {}, priority: applies ? priority : 0 }] : [];
  const inBand = node.raid_interface === 'agent';
  return [
    ...stepFor('delete_configuration', deleting, inBand),
    ...stepFor('create_configuration', creating, inBand && hasTarget(node)),
  ];
}
