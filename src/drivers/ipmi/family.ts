import { iloConsole, socatConsole } from '../console/serial.ts';
import type { Family } from '../family.ts';
import { ipmiManagement } from '../management/ipmi.ts';
import { noopManagement } from '../management/noop.ts';
import { ipmiPower } from '../power/ipmi.ts';
import { ipmiVendor } from './vendor.ts';

const PLAIN = {
  power: ['ipmitool'],
  management: ['ipmitool', 'noop'],
  console: ['ipmitool-socat', 'ipmitool-shellinabox'],
  vendor: ['ipmitool'],
};

export const IPMI: Family = {
  types: {
    ipmi: PLAIN,
    'intel-ipmi': { ...PLAIN, management: ['intel-ipmitool', ...PLAIN.management] },
    // What is left of a machine that has no BMC: a person works its power button.
    'manual-management': { power: ['fake'], management: ['noop', 'fake'] },
  },
  implementations: {
    power: { ipmitool: ipmiPower },
    management: { ipmitool: ipmiManagement, 'intel-ipmitool': ipmiManagement, noop: noopManagement },
    console: { 'ipmitool-socat': socatConsole, 'ipmitool-shellinabox': socatConsole, ilo: iloConsole },
    vendor: { ipmitool: ipmiVendor },
  },
};
