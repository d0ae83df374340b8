import type { Family } from '../family.ts';

export const AGENT_RAID: Family = { implementations: {} };
