import type { Family } from '../family.ts';

export const MEDIA: Family = { implementations: {} };
