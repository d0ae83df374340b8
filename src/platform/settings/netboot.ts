import * as z from 'zod';
import { domainText } from '../../model/domain.ts';
import { cidrText, ipText, rangeText } from '../../model/ip.ts';
import { kernelParams } from '../../model/kernel-params.ts';
import { commaList, flag, httpUrl, integer, textAs } from '../../model/parse.ts';
import { alsoNamed, optional, port, setting, text } from './declare.ts';

export const vlanId: z.ZodType<number> = integer(1, 4094);

export const leaseSeconds: z.ZodType<number> = integer(60, 30 * 24 * 3600);

const servers = commaList.pipe(z.array(ipText).max(8));

function knownTimeZone(timeZone: string): string | undefined {
  try {
    Intl.DateTimeFormat('en', { timeZone });
    return /^[A-Z][\w/+-]*$/.test(timeZone) ? timeZone : undefined;
  } catch {
    return undefined;
  }
}

export const NETBOOT_SETTINGS = {
  netboot: {
    interfaces: setting(
      commaList,
      '',
      'The interfaces that face the machines, by name or address. Nothing is served to machines without one. Flag: `--interface`.',
    ),
    http_port: setting(port, '6388', 'The port for boot files, images and agents.'),
    signed_ipxe: setting(
      flag,
      'false',
      'Your machines trust the iPXE in the boot folder, so it may boot under Secure Boot.',
    ),
    provisioning_vlan: optional(vlanId, 'A VLAN that agents tag their traffic with. A node can have its own.'),
  },
  deploy: {
    http_url: optional(
      httpUrl,
      "If it has one of this host's addresses, the default for `[netboot] interfaces` and `http_port`.",
    ),
    http_root: optional(text, 'A folder of your own files to serve to machines over HTTP.'),
  },
  dhcp: {
    enabled: setting(flag, 'true', 'Answer DHCP. Turn it off if the subnets are here only for `rackwake dhcp export`.'),
    port: setting(port, '67', "The server's port, which relays use too."),
    client_port: setting(port, '68', 'The port that clients listen on.'),
    v6_port: setting(port, '547', "The DHCPv6 server's port."),
    unknown_clients: setting(
      flag,
      'true',
      'Give addresses to machines that are not enrolled. Discovery does in any case.',
    ),
    proxy: setting(
      flag,
      'false',
      "Offer boot files beside the site's own DHCP server, on IPv4 networks that have no subnet here. Flag: `--proxy-dhcp`.",
    ),
    proxy_port: setting(port, '4011', 'Where firmware asks again after such an offer.'),
  },
  pxe: {
    tftp_enabled: setting(flag, 'true', 'Serve the boot loaders over TFTP.'),
    tftp_port: setting(port, '69', "The TFTP server's port."),
    tftp_server: optional(text, "If it is one of this host's addresses, the default for `[netboot] interfaces`."),
    tftp_root: optional(text, 'A folder of your own files to serve to machines over TFTP.'),
    kernel_append_params: alsoNamed(
      setting(kernelParams, 'nofb vga=normal', "Added to the agent's kernel command line."),
      '[pxe] pxe_append_params',
    ),
  },
} as const;

/** The keys of each `[subnet:NAME]` section. */
export const SUBNET_SETTINGS = {
  cidr: optional(
    cidrText,
    'The network, IPv4 or IPv6. Needed only behind a relay: otherwise it is that of the interface.',
  ),
  range: optional(
    rangeText,
    'Addresses to lease, as `FIRST-LAST`. Without it, only reservations. Flag: `--dhcp-range`.',
  ),
  router: optional(ipText, 'The default gateway, for IPv4. Flag: `--dhcp-router`.'),
  dns_servers: setting(servers, '', 'Name servers. By default this server, if it answers DNS. Flag: `--dhcp-dns`.'),
  domain_name: optional(domainText, "The clients' domain. By default `[dns] zone`."),
  domain_search: setting(commaList.pipe(z.array(domainText).max(6)), '', 'The search list. By default the domain.'),
  ntp_servers: setting(servers, '', 'Time servers.'),
  log_servers: setting(servers, '', 'Syslog servers, for IPv4.'),
  mtu: optional(integer(68, 65535), "The link's MTU, for IPv4."),
  time_zone: optional(textAs(knownTimeZone, 'a time zone such as America/New_York'), 'A name from the tz database.'),
  lease_seconds: setting(leaseSeconds, '3600', 'How long a lease lasts.'),
  min_lease_seconds: optional(leaseSeconds, 'The least that an IPv4 client may ask for. By default `lease_seconds`.'),
  max_lease_seconds: optional(leaseSeconds, 'The most. By default `lease_seconds`.'),
} as const;
