import type { Family } from '../family.ts';
import { agentRaid } from './agent.ts';

export const AGENT_RAID: Family = { anyHardware: { raid: ['agent'] }, implementations: { raid: { agent: agentRaid } } };
