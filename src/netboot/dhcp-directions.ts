/** What the table of clients tells one of them. */
import type { Blanks, ClientRow } from '../model/dhcp-clients.ts';
import { fillIn, LOADER, platformIn, rowFor } from '../model/dhcp-clients.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import { encodeOption, traitsOf } from '../protocols/dhcp/options.ts';
import type { DhcpPacket } from '../protocols/dhcp/packet.ts';
import { bootClientOf, romOf } from '../protocols/dhcp/pxe.ts';
import type { Asker, DhcpSite } from './dhcp-asker.ts';

interface Directions {
  readonly bootFile: string | undefined;
  readonly options: readonly (readonly [number, Buffer])[];
}

export const rowOf = ({ services }: DhcpSite<Ipv4>, request: DhcpPacket): ClientRow | undefined =>
  rowFor(services.settings.clients, traitsOf(request));

export function directionsFor(
  site: DhcpSite<Ipv4>,
  request: DhcpPacket,
  asker: Asker,
  row: ClientRow | undefined,
): Directions {
  const { boot_file = '', options = [] } = row ?? {};
  const blanks = (): Blanks => ({
    http: site.httpOrigin,
    server: formatIpv4(site.address),
    mac: request.mac.replaceAll(':', '-'),
    platform: platformIn(traitsOf(request).vendorClass),
  });

  function bootFile(): string | undefined {
    if (!asker.mayBoot) return undefined;
    if (boot_file === LOADER) return asker.bootFile(bootClientOf(request) ?? romOf(request));
    if (boot_file) return fillIn(boot_file, blanks());
    if (options.length > 0 || !bootClientOf(request)) return undefined;
    return asker.note('there is no boot loader for its architecture', 'warning');
  }
  return { bootFile: bootFile(), options: options.map((option) => [option.code, encodeOption(option, blanks())]) };
}
