import type { Family } from '../family.ts';
import { direct } from './direct.ts';

export const DEPLOYING: Family = { anyHardware: { deploy: ['direct'] }, implementations: { deploy: { direct } } };
