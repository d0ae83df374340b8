import * as z from 'zod';
import { kernelParams } from '../../model/kernel-params.ts';
import { flag, integer } from '../../model/parse.ts';
import { optional, setting, text } from './declare.ts';

export const INSPECTION_SETTINGS = {
  inspector: {
    add_ports: setting(
      z.enum(['all', 'active', 'pxe', 'disabled']),
      'all',
      'The NICs that inspection makes ports for: `all`, `active` (with an IP address), `pxe` (the boot NIC) or `disabled`.',
    ),
    keep_ports: setting(
      z.enum(['all', 'present', 'added']),
      'all',
      'The ports that outlast an inspection: `all`, `present` (in the inventory) or `added` (chosen by `add_ports`).',
    ),
    update_pxe_enabled: setting(flag, 'true', 'Leave `pxe_enabled` set only on the port that the machine booted from.'),
    disk_partitioning_spacing: setting(flag, 'true', 'Take 1 GiB off `local_gb`, as room for partitioning.'),
    power_off: setting(flag, 'true', 'Power a machine off when it has sent its inventory.'),
    lldp_timeout: setting(integer(0, 600), '35', 'Seconds that the agent listens for LLDP, at most. 0 turns it off.'),
    extra_kernel_params: optional(kernelParams, "Added to the agent's kernel parameters for an inspection."),
  },
  auto_discovery: {
    enabled: setting(flag, 'false', 'Boot unknown machines into the agent, and enrol them from their inventory.'),
    driver: setting(text, 'ipmi', 'The hardware type that they are enrolled with.'),
    max_enrolled: setting(integer(1), '500', 'No machine is enrolled while this many nodes are in `enroll`.'),
  },
  inspection_rules: {
    built_in_rules: optional(text, "A YAML file of rules that apply beside the API's. It is read at each inspection."),
    mask_secrets: setting(
      z.enum(['always', 'sensitive', 'never']),
      'always',
      'Whether rules see `******` in place of a secret: `always`, `never`, or `sensitive` to exempt sensitive rules.',
    ),
  },
} as const;
