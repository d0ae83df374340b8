import { awaitAgent, executeAgentStep, flushAgent, planAgentSteps } from './deploy/agent-steps.ts';
import type { Family } from './family.ts';
import { agentInspect } from './inspect/agent.ts';

/** Talking to the agent, and the interfaces that need nothing else. */
export const AGENT: Family = {
  anyHardware: { inspect: ['agent', 'inspector'] },
  // "inspector" is its name from when a separate service did the work.
  implementations: { inspect: { agent: agentInspect, inspector: agentInspect } },
  steps: [awaitAgent, planAgentSteps, executeAgentStep, flushAgent],
};
