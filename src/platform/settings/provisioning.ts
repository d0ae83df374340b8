import * as z from 'zod';
import type { InterfaceKind } from '../../model/node.ts';
import { INTERFACE_KINDS } from '../../model/node.ts';
import { commaList, flag, integer, portNumber } from '../../model/parse.ts';
import type { Setting } from './declare.ts';
import { alsoNamed, optional, seconds, secondsOrOff, setting, text } from './declare.ts';

type InterfaceSettings = Record<`enabled_${InterfaceKind}_interfaces`, Setting<string[] | undefined>> &
  Record<`default_${InterfaceKind}_interface`, Setting<string | undefined>>;

const INTERFACE_SETTINGS = Object.fromEntries(
  INTERFACE_KINDS.flatMap((kind): [string, Setting][] => [
    [
      `enabled_${kind}_interfaces`,
      optional(commaList, `The ${kind} interfaces that nodes may be given. Without it, all.`),
    ],
    [`default_${kind}_interface`, optional(text, 'For new nodes whose hardware type takes it.')],
  ]),
) as InterfaceSettings;

export const PROVISIONING_SETTINGS = {
  DEFAULT: {
    default_resource_class: optional(text.max(80), 'For new nodes that name none.'),
    default_portgroup_mode: setting(text.max(255), 'active-backup', 'For new portgroups that name none.'),
    enabled_hardware_types: optional(commaList, 'The hardware types that nodes may be given. Without it, all.'),
    ...INTERFACE_SETTINGS,
  },
  api: {
    ramdisk_heartbeat_timeout: setting(
      seconds,
      '300',
      'Seconds without a heartbeat after which an agent counts as silent.',
    ),
  },
  conductor: {
    automated_clean: setting(flag, 'true', 'Wipe disks before a node becomes available.'),
    boot_patience: setting(
      seconds,
      '360',
      'Seconds after which a silent boot counts as stuck, and its BMC and switch are asked why.',
    ),
    deploy_callback_timeout: setting(seconds, '1800', 'Seconds that a deploy waits for a silent machine.'),
    clean_callback_timeout: setting(seconds, '1800', 'The same for cleaning.'),
    inspect_wait_timeout: alsoNamed(
      setting(seconds, '1800', 'The same for inspection.'),
      '[conductor] inspect_timeout',
    ),
    rescue_callback_timeout: setting(seconds, '1800', 'The same for rescue.'),
    service_callback_timeout: setting(seconds, '1800', 'The same for servicing.'),
    allow_provisioning_in_maintenance: setting(flag, 'true', 'Let `provide` clean a node that is in maintenance.'),
    allow_deleting_available_nodes: setting(flag, 'true', 'Let an `available` node be deleted.'),
    sync_power_state_interval: setting(
      secondsOrOff,
      '60',
      "Seconds between rounds of reading every node's power. 0 turns it off.",
    ),
    sync_power_state_workers: setting(integer(1), '64', 'How many BMCs a round asks at once, not counting slow ones.'),
    force_power_state_during_sync: setting(
      flag,
      'true',
      'Put a machine back in its recorded power state, rather than record its new one.',
    ),
    power_state_sync_max_retries: setting(
      integer(0),
      '3',
      'Rounds in a row that may fail before the node gets a power fault.',
    ),
    power_failure_recovery_interval: setting(
      secondsOrOff,
      '300',
      'Seconds between tries of nodes with a power fault. 0 turns it off.',
    ),
    power_state_change_timeout: setting(seconds, '60', 'Seconds for a machine to reach the power state asked for.'),
    soft_power_off_timeout: setting(seconds, '600', 'Seconds for an OS to shut down.'),
    node_locked_wait: setting(
      integer(0, 60),
      '2',
      'Seconds that a request waits for a locked node before it gets 409.',
    ),
    lease_seconds: setting(seconds, '10', 'How long a conductor may be silent before its runs pass to another.'),
    node_history_max_entries: setting(integer(1), '300', 'Journal entries kept for each node.'),
  },
  liveness: {
    interval: setting(
      secondsOrOff,
      '0',
      'Seconds between checks that deployed nodes accept a TCP connection. 0 turns it off.',
    ),
    port: setting(portNumber, '22', 'The port to connect to, unless the node has `liveness_port` in `driver_info`.'),
    timeout: setting(seconds, '5', 'Seconds that one check may take.'),
    failures: setting(integer(1), '3', 'Checks in a row that must fail before a node counts as unreachable.'),
    rescue_password: optional(text, 'With it, an unreachable node is put into rescue with this password.'),
  },
  deploy: {
    default_boot_mode: setting(z.enum(['uefi', 'bios']), 'uefi', 'For nodes with no `boot_mode` capability.'),
  },
  ipmi: {
    command_retry_timeout: setting(
      seconds,
      '10',
      'Seconds that one call to a BMC may take, with its retries and login.',
    ),
  },
} as const;
