import type { Family } from '../family.ts';

export const OVIRT: Family = { implementations: {} };
