import type { Family } from '../family.ts';
import { lookUpImages } from '../glance/look-up.ts';
import { cacheImage, checkImage } from './steps.ts';

export const IMAGES: Family = { implementations: {}, steps: [lookUpImages, checkImage, cacheImage] };
