import type { Family } from '../family.ts';

export const REDFISH: Family = { implementations: {} };
