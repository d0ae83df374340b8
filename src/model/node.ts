import type { AgentSession } from './agent-session.ts';
import type { Architecture } from './architecture.ts';
import type { Attempt } from './attempt.ts';
import type { GlanceFiles } from './glance.ts';
import type { PreparedImage } from './image.ts';
import type { Installer, InstallerReport } from './installer.ts';
import type { JsonObject } from './json.ts';
import { isObject } from './json.ts';
import type { LastRoot } from './last-root.ts';
import type { Sealed } from './secrets.ts';
import type { Serials } from './serial.ts';
import type { State } from './states.ts';
import type { Timestamp } from './time.ts';

export const INTERFACE_KINDS = [
  'bios',
  'boot',
  'console',
  'deploy',
  'firmware',
  'inspect',
  'management',
  'network',
  'power',
  'raid',
  'rescue',
  'storage',
  'vendor',
] as const;
export type InterfaceKind = (typeof INTERFACE_KINDS)[number];
export type InterfaceNames = Record<`${InterfaceKind}_interface`, string>;

export function perKind<T>(value: (kind: InterfaceKind) => T): Record<InterfaceKind, T> {
  const all = {} as Record<InterfaceKind, T>;
  for (const kind of INTERFACE_KINDS) all[kind] = value(kind);
  return all;
}

/** The field of a node that names each kind. A key that is spelt anew at each use is slow to look up. */
export const INTERFACE_FIELDS: Readonly<Record<InterfaceKind, keyof InterfaceNames>> = perKind(
  (kind) => `${kind}_interface` as const,
);

export type PowerState = 'power on' | 'power off';
export const POWER_TARGETS = ['power on', 'power off', 'rebooting', 'soft power off', 'soft rebooting'] as const;
export type PowerTarget = (typeof POWER_TARGETS)[number];

export type BootMode = 'bios' | 'uefi';
export const FAULTS = ['power failure', 'clean failure', 'rescue abort failure', 'service failure'] as const;
export type Fault = (typeof FAULTS)[number];
export type Health = 'OK' | 'Warning' | 'Critical';

/** A kernel or ramdisk. With no URL it is the one in the boot folder. */
export interface DiscFile {
  readonly url: string | null;
  readonly length: number;
}

/** All that is needed to render the virtual CD of one boot. */
export interface BootDisc {
  readonly id: string;
  /** x86-64 if absent. */
  readonly architecture?: Architecture;
  /** The agent's token. */
  readonly token: Sealed;
  /** The rest of the kernel's command line. */
  readonly params: readonly string[];
  /** An installer's command line, which holds a secret URL. It takes the place of the agent's token. */
  readonly secretParams?: Sealed;
  readonly network: JsonObject;
  readonly kernel: DiscFile;
  readonly ramdisk: DiscFile;
  /** Of the whole image. */
  readonly length: number;
}

/** The two free-form fields that may hold secrets. */
export interface NodeInfo {
  readonly driver_info: JsonObject;
  readonly instance_info: JsonObject;
}

/**
 * What the API shows of a machine, under Ironic's names.
 *
 * `driver_info` and `instance_info` are masked here, so a Node is safe to log, render and store.
 * The few callers that need a secret ask the vault to reveal it.
 */
export interface ShownNode extends NodeInfo, Readonly<InterfaceNames> {
  readonly uuid: string;
  readonly name: string | null;
  readonly description: string | null;
  readonly driver: string;
  readonly properties: JsonObject;
  readonly extra: JsonObject;
  readonly network_data: JsonObject;
  readonly resource_class: string | null;
  readonly conductor_group: string;
  readonly shard: string | null;
  readonly owner: string | null;
  readonly lessee: string | null;
  readonly traits: readonly string[];
  readonly chassis_uuid: string | null;
  readonly parent_node: string | null;
  readonly instance_uuid: string | null;
  readonly instance_name: string | null;
  readonly allocation_uuid: string | null;

  readonly provision_state: State;
  readonly target_provision_state: State | null;
  readonly provision_updated_at: Timestamp | null;
  readonly power_state: PowerState | null;
  readonly target_power_state: PowerState | null;
  readonly reservation: string | null;
  readonly last_error: string | null;
  readonly clean_step: JsonObject;
  readonly deploy_step: JsonObject;
  readonly service_step: JsonObject;
  readonly inspection_started_at: Timestamp | null;
  readonly inspection_finished_at: Timestamp | null;

  readonly maintenance: boolean;
  readonly maintenance_reason: string | null;
  readonly fault: Fault | null;
  readonly protected: boolean;
  readonly protected_reason: string | null;
  readonly retired: boolean;
  readonly retired_reason: string | null;
  readonly automated_clean: boolean | null;
  readonly disable_power_off: boolean;
  readonly health: Health | null;

  readonly boot_mode: BootMode | null;
  readonly secure_boot: boolean | null;
  readonly console_enabled: boolean;
  readonly raid_config: JsonObject;
  readonly target_raid_config: JsonObject;

  readonly created_at: Timestamp;
  readonly updated_at: Timestamp | null;
}

/** A machine, with the working state that only the server sees. */
export interface Node extends ShownNode {
  /** The unmasked NodeInfo, if masking hid anything. */
  readonly secrets: Sealed | null;
  /** What the machine gets if it boots from the network. `null` sends it on to its own disk. */
  readonly netboot: 'agent' | 'installer' | null;
  /** Tells one boot from the next. */
  readonly boot_prepared_at: number | null;
  readonly agent: AgentSession | null;
  readonly installer: Installer | null;
  /** The last word of the instance's installer. */
  readonly installer_report: InstallerReport | null;
  /** What the present deploy found out about its image. */
  readonly image: PreparedImage | null;
  /** The instance's files that are in Glance. */
  readonly glance: GlanceFiles | null;
  /** The disk that the instance is on, if our agent wrote it. */
  readonly root_disk: LastRoot | null;
  /** The CD of the agent while `netboot` is set, or of the instance while `instance_media` is. Each boot replaces it. */
  readonly boot_disc: BootDisc | null;
  /** Set while a CD that we put in has yet to be ejected. */
  readonly media_inserted_at: Timestamp | null;
  /** That CD is what the instance runs from, so it stays in. */
  readonly instance_media: boolean;
  /** We turned Secure Boot on for an instance, and turn it off again after that one. */
  readonly secure_boot_for_instance: boolean;
  /** The machine's firmware UUID as its BMC reports it, in the form of `guidKey`. */
  readonly system_guid: string | null;
  /** Those that it first showed. Destructive work is refused while it shows others. */
  readonly serials: Serials;
  /** The latest provisioning work, unless it has succeeded. */
  readonly attempt: Attempt | null;
  /** When the deployed OS stopped answering the liveness check. */
  readonly unreachable_since: Timestamp | null;
  /** Set while another system controls the machine. The record is then only a copy, which nothing acts on or edits. */
  readonly paused_at: Timestamp | null;
}

type NodeIdentity = Pick<Node, 'uuid' | 'driver' | 'created_at'> & InterfaceNames;

/** Also fills in what a node stored by an older release lacks. */
export const NODE_DEFAULTS: Omit<Node, keyof NodeIdentity> = {
  name: null,
  description: null,
  driver_info: {},
  instance_info: {},
  properties: {},
  extra: {},
  network_data: {},
  resource_class: null,
  conductor_group: '',
  shard: null,
  owner: null,
  lessee: null,
  traits: [],
  chassis_uuid: null,
  parent_node: null,
  instance_uuid: null,
  instance_name: null,
  allocation_uuid: null,
  provision_state: 'enroll',
  target_provision_state: null,
  provision_updated_at: null,
  power_state: null,
  target_power_state: null,
  reservation: null,
  last_error: null,
  clean_step: {},
  deploy_step: {},
  service_step: {},
  inspection_started_at: null,
  inspection_finished_at: null,
  maintenance: false,
  maintenance_reason: null,
  fault: null,
  protected: false,
  protected_reason: null,
  retired: false,
  retired_reason: null,
  automated_clean: null,
  disable_power_off: false,
  health: null,
  boot_mode: null,
  secure_boot: null,
  console_enabled: false,
  raid_config: {},
  target_raid_config: {},
  updated_at: null,
  secrets: null,
  netboot: null,
  boot_prepared_at: null,
  agent: null,
  installer: null,
  installer_report: null,
  image: null,
  glance: null,
  root_disk: null,
  boot_disc: null,
  media_inserted_at: null,
  instance_media: false,
  secure_boot_for_instance: false,
  system_guid: null,
  serials: {},
  attempt: null,
  unreachable_since: null,
  paused_at: null,
};

/** How messages name a node. */
export const labelOf = (node: Pick<Node, 'uuid' | 'name'>): string => node.name ?? node.uuid;

/** One of the `capabilities` in `properties` or `instance_info`. They may be an object, its JSON, or `key:value,...`. */
export function capabilityIn({ capabilities }: JsonObject, name: string): string | undefined {
  const text = isObject(capabilities) ? JSON.stringify(capabilities) : capabilities;
  const pattern = new RegExp(`(?:^|[,{])\\s*"?${name}"?\\s*:\\s*"?(\\w+)`);
  return typeof text === 'string' ? pattern.exec(text)?.[1] : undefined;
}

/** The boot mode that the operator declared. */
export function declaredBootMode(node: Node): BootMode | undefined {
  const mode = capabilityIn(node.properties, 'boot_mode');
  return mode === 'bios' || mode === 'uefi' ? mode : undefined;
}
