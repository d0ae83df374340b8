import { hostname } from 'node:os';
import * as z from 'zod';
import { cidrText, ipv4Text, rangeText } from '../model/ipv4.ts';
import { kernelParams } from '../model/kernel-params.ts';
import { commaList, flag, httpUrl, integer } from '../model/parse.ts';

export interface Setting<T = unknown> {
  readonly schema: z.ZodType<T>;
  /** As it would be written in the file. Without one the setting is optional. */
  readonly fallback: string | undefined;
  readonly help: string;
}

const setting = <T>(schema: z.ZodType<T>, fallback: string, help: string): Setting<T> => ({ schema, fallback, help });
const optional = <T>(schema: z.ZodType<T>, help: string): Setting<T | undefined> => ({
  schema,
  fallback: undefined,
  help,
});

const text = z.string().min(1);
const seconds = integer(1, 30 * 24 * 3600);
/** 0 takes any free port. */
const port = integer(0, 65535);

/** Every setting, by section. Where Ironic has the same one it keeps Ironic's name. docs/settings.md is made from this. */
export const SETTINGS = {
  DEFAULT: {
    host: setting(text, hostname(), "This conductor's name."),
    auth_strategy: setting(
      z.enum(['http_basic', 'noauth']),
      'http_basic',
      '`http_basic` or `noauth`. Flag: `--no-auth`.',
    ),
    log_level: setting(
      z.enum(['debug', 'info', 'warn', 'error', 'silent']),
      'info',
      '`debug`, `info`, `warn`, `error` or `silent`.',
    ),
  },
  api: {
    host_ip: setting(text, '127.0.0.1', 'Where the API listens. Flag: `--listen`.'),
    port: setting(port, '6385', "The API's port. Flag: `--listen`."),
    public_endpoint: optional(httpUrl, 'The URL that clients use, if a proxy stands in front.'),
    max_limit: setting(integer(1), '1000', 'The most items on one page.'),
    allow_remote_noauth: setting(
      flag,
      'false',
      'Lets `noauth` listen beyond loopback, where anyone who reaches it can wipe machines.',
    ),
  },
  database: {
    connection: optional(text, 'A `postgres://` URL. Without it, SQLite in the data folder. Flag: `--database`.'),
    secrets_key_file: optional(text, 'The key that encrypts secrets. Without it, `secrets.key` in the data folder.'),
  },
  conductor: {
    automated_clean: setting(flag, 'true', 'Wipe disks before a node becomes available.'),
    deploy_callback_timeout: setting(seconds, '1800', 'Seconds that a deploy waits for a silent machine.'),
    clean_callback_timeout: setting(seconds, '1800', 'The same for cleaning.'),
    power_state_change_timeout: setting(seconds, '60', 'Seconds for a machine to reach the power state asked for.'),
    soft_power_off_timeout: setting(seconds, '600', 'Seconds for an OS to shut down.'),
    lease_seconds: setting(seconds, '10', 'How long a conductor may be silent before its runs pass to another.'),
    node_history_max_entries: setting(integer(1), '300', 'Journal entries kept for each node.'),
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
  netboot: {
    interfaces: setting(
      commaList,
      '',
      'The interfaces that face the machines, by name or address. Nothing is served to machines without one. Flag: `--interface`.',
    ),
    http_port: setting(port, '6388', 'The port for boot files, images and agents.'),
  },
  dhcp: {
    port: setting(port, '67', "The server's port, which relays use too."),
    client_port: setting(port, '68', 'The port that clients listen on.'),
    unknown_clients: setting(flag, 'true', 'Give addresses (never boot files) to machines that are not enrolled.'),
  },
  pxe: {
    tftp_enabled: setting(flag, 'true', 'Serve the boot loaders over TFTP.'),
    tftp_port: setting(port, '69', "The TFTP server's port."),
    kernel_append_params: setting(kernelParams, 'nofb vga=normal', "Added to the agent's kernel command line."),
  },
} as const;

/** The keys of each `[subnet:NAME]` section. */
export const SUBNET_SETTINGS = {
  cidr: optional(cidrText, 'The network. Needed only behind a relay: otherwise it is that of the interface.'),
  range: optional(
    rangeText,
    'Addresses to lease, as `FIRST-LAST`. Without it, only reservations. Flag: `--dhcp-range`.',
  ),
  router: optional(ipv4Text, 'The default gateway. Flag: `--dhcp-router`.'),
  dns_servers: setting(commaList.pipe(z.array(ipv4Text).max(8)), '', 'Name servers. Flag: `--dhcp-dns`.'),
  lease_seconds: setting(integer(60, 30 * 24 * 3600), '3600', 'How long a lease lasts.'),
} as const;

type Values<Section> = { readonly [Key in keyof Section]: Section[Key] extends Setting<infer T> ? T : never };

export type SubnetSettings = Values<typeof SUBNET_SETTINGS> & { readonly name: string };

export type Settings = { readonly [Section in keyof typeof SETTINGS]: Values<(typeof SETTINGS)[Section]> } & {
  readonly subnets: readonly SubnetSettings[];
};
