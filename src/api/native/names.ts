import * as z from 'zod';
import { MediaDesk } from '../../drivers/media/desk.ts';
import type { Subnet } from '../../model/address.ts';
import { hostsFile, namesOf } from '../../model/hosts.ts';
import { formatCidr, inCidr, isIpv4 } from '../../model/ip.ts';
import type { Ipv4 } from '../../model/ipv4.ts';
import { parseIpv4 } from '../../model/ipv4.ts';
import { commaList } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { ipv4Text } from '../../model/switch.ts';
import type { Services } from '../../provisioning/services.ts';
import { dhcpdConf } from '../../site/dhcpd-conf.ts';
import { readDhcpHosts, readHosts } from '../../store/names.ts';
import { addresses } from '../../store/tables.ts';
import type { Reply, Route } from '../route.ts';
import { route } from '../route.ts';

const FILE = { method: 'GET', rule: 'rackwake:address:get', answer: () => z.object({ text: z.string() }) } as const;

/** This process's listeners for machines. Where `[netboot] http_port` is 0, only they know their port. */
const ownPorts = (services: Services): Map<Ipv4, number> =>
  new Map(
    services.shared(MediaDesk).listeners.flatMap((listener): [Ipv4, number][] => {
      const bound = listener.address();
      if (typeof bound !== 'object' || !bound) return [];
      const address = parseIpv4(bound.address);
      return address ? [[address, bound.port]] : [];
    }),
  );

/** The one on the subnet or else, for a subnet behind a relay, the first. */
function serverFor({ cidr }: Subnet, servers: readonly Ipv4[]): Ipv4 {
  const server = servers.find((address) => inCidr(cidr, address)) ?? servers[0];
  if (server !== undefined) return server;
  throw invalid(
    `This process serves no machines, so say where those on ${formatCidr(cidr)} reach one that does: --server ADDRESS.`,
  );
}

export const NAME_ROUTES: readonly Route[] = [
  route({
    ...FILE,
    path: '/api/exports/hosts',
    summary: 'Make a hosts file of the nodes and switches',
    async handle({ services: { store, settings } }): Promise<Reply> {
      const { zone } = settings.dns;
      return { body: { text: hostsFile(namesOf(await readHosts(store.read, Date.now()), zone), zone) } };
    },
  }),

  route({
    ...FILE,
    path: '/api/exports/dhcpd',
    summary: 'Make a dhcpd.conf that answers as the built-in DHCP server does',
    query: z.strictObject({ server: commaList.pipe(z.array(ipv4Text)).optional() }),
    async handle({ services, query }): Promise<Reply> {
      const { store, settings } = services;
      const own = ownPorts(services);
      const servers = query.server ?? [...own.keys()];
      const subnets = services.subnets
        .filter((subnet): subnet is Subnet<Ipv4> => isIpv4(subnet.cidr.network))
        .map((subnet) => ({ subnet, server: serverFor(subnet, servers) }));
      if (subnets.length === 0)
        throw invalid('This process knows no IPv4 subnet. Give it a [subnet:NAME] section with a cidr.');
      const taken = (await addresses.list(store.read, { expires_at: null })).map(({ address }) => address);
      const httpPortAt = (server: Ipv4): number => own.get(server) ?? settings.netboot.http_port;
      const hosts = await readDhcpHosts(store.read);
      return { body: { text: dhcpdConf({ settings, subnets, httpPortAt, taken, hosts }) } };
    },
  }),
];
