import type { Family } from '../family.ts';
import { virtualMedia } from './boot.ts';
import { ejectMedia, insertMedia, prepareMedia, releaseMedia } from './steps.ts';

/** What differs between vendors is the management interface's business. */
export const MEDIA: Family = {
  implementations: {
    boot: {
      'redfish-virtual-media': virtualMedia,
      'ilo-virtual-media': virtualMedia,
      'idrac-redfish-virtual-media': virtualMedia,
    },
  },
  steps: [prepareMedia, insertMedia, releaseMedia, ejectMedia],
};
