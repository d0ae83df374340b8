import { keepAgent, reuseAgent } from './agent/fast-track.ts';
import { collectLogs } from './agent/logs.ts';
import { stopAgent } from './agent/shutdown.ts';
import { awaitAgent, executeAgentStep, flushAgent, planAgentSteps } from './deploy/agent-steps.ts';
import type { Family } from './family.ts';
import { agentInspect } from './inspect/agent.ts';
import { agentRescue, finalizeRescue } from './rescue/agent.ts';

/** Talking to the agent, and the interfaces that need nothing else. */
export const AGENT: Family = {
  anyHardware: { inspect: ['agent', 'inspector'], rescue: ['agent'] },
  // "inspector" is its name from when a separate service did the work.
  implementations: { inspect: { agent: agentInspect, inspector: agentInspect }, rescue: { agent: agentRescue } },
  steps: [
    ...[awaitAgent, planAgentSteps, executeAgentStep, flushAgent, stopAgent],
    ...[keepAgent, reuseAgent, collectLogs, finalizeRescue],
  ],
};
