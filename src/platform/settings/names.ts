import * as z from 'zod';
import { bootFileText, optionsText } from '../../model/dhcp-clients.ts';
import { domainText } from '../../model/domain.ts';
import { ipText } from '../../model/ip.ts';
import { commaList, flag, integer } from '../../model/parse.ts';
import { optional, port, seconds, setting, text } from './declare.ts';
import { leaseSeconds } from './netboot.ts';

export const NAME_SETTINGS = {
  dns: {
    zone: optional(domainText, 'The domain in which nodes and switches have their names. Without it there is no DNS.'),
    ttl: setting(seconds, '60', 'Seconds for which an answer may be cached.'),
    enabled: setting(flag, 'true', 'Answer for the zone on `[netboot] interfaces`.'),
    port: setting(port, '53', "The DNS server's port."),
    forwarders: setting(
      commaList.pipe(z.array(ipText).max(4)),
      '',
      "Resolvers for other names, for clients on this server's subnets. Without one such questions are refused.",
    ),
    update_server: optional(
      ipText,
      "Your own primary server for the zone, to be kept up to date by RFC 2136's updates.",
    ),
    update_key_file: optional(text, 'The key that signs those updates, as `tsig-keygen` writes it.'),
    update_interval: setting(seconds, '10', 'Seconds between looks for names that have changed.'),
    remote_port: setting(port, '53', 'The port of the forwarders and of `update_server`.'),
  },
  onie: {
    installer_dir: optional(
      text,
      "A folder of switch installers, under ONIE's default names. Without it ONIE gets none.",
    ),
    http_port: setting(port, '80', 'Where ONIE looks for those names by itself. It is open only with `installer_dir`.'),
  },
} as const;

const words = commaList.pipe(z.array(z.string().regex(/^[ -~]{1,255}$/, 'must be ASCII')));
const numbers = (max: number): z.ZodType<number[]> =>
  commaList.pipe(z.array(integer(0, max)) as z.ZodType<number[], string[]>);

/** The keys of each `[client:NAME]` section. A built-in row has defaults of its own. */
export const CLIENT_SETTINGS = {
  enabled: setting(flag, 'true', 'Use this row.'),
  vendor_class: setting(words, '', 'Matches if option 60 starts with one of these.'),
  user_class: setting(words, '', 'Matches if option 77 starts with one of these.'),
  architecture: setting(numbers(65535), '', "Matches if the firmware's type, option 93, is one of these."),
  asks_for: setting(numbers(254), '', 'Matches if the client asks for one of these options.'),
  boot_file: setting(bootFileText, '', "For machines that may boot: a name, a URL, or `{loader}` for the node's own."),
  options: setting(optionsText, '', 'More options, each as `CODE TYPE VALUE`, with `;` between them.'),
  max_lease_seconds: optional(leaseSeconds, "A limit below the subnet's."),
} as const;
