import { AGENT } from './agent-family.ts';
import { ANACONDA } from './anaconda/family.ts';
import { BOOTING } from './boot/family.ts';
import { DEPLOYING } from './deploy/family.ts';
import { RAMDISK } from './deploy/ramdisk.ts';
import { FAKE } from './fake-family.ts';
import type { Family } from './family.ts';
import { GENERIC } from './generic-family.ts';
import { IMAGES } from './images/family.ts';
import { IPMI } from './ipmi/family.ts';
import { MEDIA } from './media/family.ts';
import { VLANS } from './network/vlan.ts';
import { NEUTRON } from './neutron/family.ts';
import { OVIRT } from './ovirt/family.ts';
import { AGENT_RAID } from './raid/agent-family.ts';
import { REDFISH } from './redfish/family.ts';

/** The fakes come first, which makes them the defaults of `fake-hardware`. */
export const FAMILIES: readonly Family[] = [
  FAKE,
  GENERIC,
  BOOTING,
  DEPLOYING,
  RAMDISK,
  ANACONDA,
  IMAGES,
  AGENT,
  AGENT_RAID,
  IPMI,
  REDFISH,
  MEDIA,
  OVIRT,
  VLANS,
  NEUTRON,
];
