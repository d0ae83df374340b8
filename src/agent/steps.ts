/** All that the parts of the agent offer. */

import type { StepKind } from '../model/recipes.ts';
import { CLEANING } from './clean/offers.ts';
import { DEPLOYING } from './deploy/offers.ts';
import { RAID } from './raid/offers.ts';
import { RESCUE } from './rescue.ts';
import { STANDBY } from './standby.ts';
import { STORAGE } from './storage/write-archive.ts';
import { TASKS } from './tasks/offers.ts';
import type { Command, OfferedStep, Offers } from './workshop.ts';

const PARTS: readonly Offers[] = [DEPLOYING, STORAGE, CLEANING, RAID, RESCUE, STANDBY, TASKS];

const gather = <Key extends keyof Offers>(key: Key): NonNullable<Offers[Key]> =>
  Object.assign({}, ...PARTS.map((part) => part[key]));

export const STEPS: Readonly<Record<StepKind, Readonly<Record<string, OfferedStep>>>> = {
  deploy: gather('deploy'),
  clean: gather('clean'),
  service: gather('service'),
};

export const OTHER_COMMANDS: Readonly<Record<string, Command>> = gather('commands');
