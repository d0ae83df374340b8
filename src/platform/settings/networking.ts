import * as z from 'zod';
import { baseUrl, integer } from '../../model/parse.ts';
import { optional, port, seconds, setting, text } from './declare.ts';

export const NETWORKING_SETTINGS = {
  networking: {
    backend: setting(
      z.enum(['inventory', 'triton']),
      'inventory',
      "Whose servers `rackwake networking` works on: this server's nodes (`inventory`), or those of `triton`.",
    ),
    zone: optional(
      text,
      "The zone of nodes that name none. On Triton, this data centre's, if not its `datacenter_name`.",
    ),
    ssh_key_file: optional(text, 'A private key with no passphrase. With it, VNICs are changed on running machines.'),
    ssh_known_hosts_file: setting(
      text,
      '/etc/ssh/ssh_known_hosts',
      'Only machines whose host key is here are reached.',
    ),
    ssh_user: setting(text, 'root', 'Any other than root needs sudo with no password.'),
    ssh_port: setting(port, '22', "The port of machines' SSH servers."),
    ssh_timeout: setting(seconds, '30', 'Seconds that a machine gets for a login and its commands.'),
    ssh_concurrency: setting(integer(1, 1000), '32', 'How many machines are reached at once.'),
  },
  triton: {
    cnapi_url: optional(baseUrl, 'Such as `http://cnapi.east1.example.com`.'),
    napi_url: optional(baseUrl, 'Likewise for NAPI.'),
    sapi_url: optional(baseUrl, 'Likewise for SAPI.'),
    role_trait: setting(text, 'manta_role', "The trait that holds a server's role, or a list of them."),
    concurrency: setting(integer(1, 256), '24', 'How many changes are under way at once.'),
    timeout: setting(seconds, '60', 'Seconds that a service may stay silent in one call.'),
  },
} as const;
