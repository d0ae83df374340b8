import type { Family } from '../family.ts';
import { ipmiManagement } from '../management/ipmi.ts';
import { ipmiPower } from '../power/ipmi.ts';

export const IPMI: Family = {
  types: { ipmi: { power: ['ipmitool'], management: ['ipmitool'] } },
  implementations: { power: { ipmitool: ipmiPower }, management: { ipmitool: ipmiManagement } },
};
