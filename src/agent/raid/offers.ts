import type { Offers } from '../workshop.ts';

export const RAID: Offers = {};
