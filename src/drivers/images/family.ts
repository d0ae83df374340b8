import type { Family } from '../family.ts';

export const IMAGES: Family = { implementations: {} };
