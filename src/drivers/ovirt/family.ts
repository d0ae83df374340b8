import type { Family } from '../family.ts';
import { ovirtManagement } from './management.ts';
import { ovirtPower } from './power.ts';

const NAME = 'staging-ovirt';

export const OVIRT: Family = {
  types: { [NAME]: { power: [NAME], management: [NAME] } },
  implementations: { power: { [NAME]: ovirtPower }, management: { [NAME]: ovirtManagement } },
};
