import type { ClientRow } from '../model/dhcp-clients.ts';
import { AGENT_SETTINGS } from './settings/agent.ts';
import { ANACONDA_SETTINGS } from './settings/anaconda.ts';
import { AUTH_SETTINGS } from './settings/auth.ts';
import { CLEANING_SETTINGS } from './settings/cleaning.ts';
import { CLUSTER_SETTINGS } from './settings/cluster.ts';
import { CONSOLE_SETTINGS } from './settings/console.ts';
import type { Sections, Setting } from './settings/declare.ts';
import { DISCOVERY_SETTINGS } from './settings/discovery.ts';
import { HARDWARE_SETTINGS } from './settings/hardware.ts';
import { IMAGE_SETTINGS } from './settings/images.ts';
import { INSPECTION_SETTINGS } from './settings/inspection.ts';
import { LAYOUT_SETTINGS } from './settings/layout.ts';
import { MEDIA_SETTINGS } from './settings/media.ts';
import { NAME_SETTINGS } from './settings/names.ts';
import type { SUBNET_SETTINGS } from './settings/netboot.ts';
import { NETBOOT_SETTINGS } from './settings/netboot.ts';
import { NETWORKING_SETTINGS } from './settings/networking.ts';
import { OPENSTACK_SETTINGS } from './settings/openstack.ts';
import { PROVISIONING_SETTINGS } from './settings/provisioning.ts';
import { REDFISH_SETTINGS } from './settings/redfish.ts';
import { SERVER_SETTINGS } from './settings/server.ts';
import { VLAN_SETTINGS } from './settings/vlans.ts';

const SUBJECTS = [
  SERVER_SETTINGS,
  AUTH_SETTINGS,
  PROVISIONING_SETTINGS,
  IMAGE_SETTINGS,
  LAYOUT_SETTINGS,
  CLEANING_SETTINGS,
  AGENT_SETTINGS,
  ANACONDA_SETTINGS,
  INSPECTION_SETTINGS,
  NETBOOT_SETTINGS,
  NETWORKING_SETTINGS,
  NAME_SETTINGS,
  VLAN_SETTINGS,
  DISCOVERY_SETTINGS,
  REDFISH_SETTINGS,
  HARDWARE_SETTINGS,
  MEDIA_SETTINGS,
  CONSOLE_SETTINGS,
  CLUSTER_SETTINGS,
  OPENSTACK_SETTINGS,
] as const;

type AllOf<List> = List extends readonly [infer First, ...infer Rest] ? First & AllOf<Rest> : unknown;
type Declared = AllOf<typeof SUBJECTS>;

function merge(subjects: readonly Sections[]): Sections {
  const names = new Set(subjects.flatMap(Object.keys));
  return Object.fromEntries([...names].map((name) => [name, Object.assign({}, ...subjects.map((each) => each[name]))]));
}

/** Every setting, by section. Where Ironic has the same one it keeps Ironic's name. docs/settings.md is made from this. */
export const SETTINGS: Sections = merge(SUBJECTS);

type Values<Section> = { readonly [Key in keyof Section]: Section[Key] extends Setting<infer T> ? T : never };

export type SubnetSettings = Values<typeof SUBNET_SETTINGS> & { readonly name: string };

export type Settings = { readonly [Section in keyof Declared]: Values<Declared[Section]> } & {
  readonly subnets: readonly SubnetSettings[];
  readonly clients: readonly ClientRow[];
};
