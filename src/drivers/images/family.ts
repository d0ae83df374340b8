import type { Family } from '../family.ts';
import { cacheImage, checkImage } from './steps.ts';

export const IMAGES: Family = { implementations: {}, steps: [checkImage, cacheImage] };
