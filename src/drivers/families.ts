import { FAKE } from './fake-family.ts';
import type { Family } from './family.ts';
import { GENERIC } from './generic-family.ts';
import { IPMI } from './ipmi/family.ts';
import { MEDIA } from './media/family.ts';
import { OVIRT } from './ovirt/family.ts';
import { REDFISH } from './redfish/family.ts';

/** The fakes come first, which makes them the defaults of `fake-hardware`. */
export const FAMILIES: readonly Family[] = [FAKE, GENERIC, IPMI, REDFISH, MEDIA, OVIRT];
