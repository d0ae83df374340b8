import type { Host, NameRecord } from '../model/hosts.ts';
import type { Ip } from '../model/ip.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import type { Mac } from '../model/mac.ts';
import type { Reader } from './engine.ts';
import { Table } from './table.ts';

/** What the site's name server may have from us. A record enters before it is sent, and leaves once it is taken back. */
export const publishedNames = new Table<NameRecord>({
  name: 'published_names',
  noun: 'DNS record',
  key: 'key',
  columns: [],
});

/** A lease that a reservation has overtaken is about to be given up. */
const ofNodes = (table: string): string =>
  `select nodes.name, held.address from ${table} held
   join ports on ports.address = held.mac join nodes on nodes.uuid = ports.node_uuid
   where nodes.name is not null and (held.kind = 'reserved' or held.kind = 'leased' and held.expires_at > ?
     and not exists (select 1 from ${table} where mac = held.mac and kind = 'reserved'))
   order by nodes.id, held.address`;

/** Each address of everything that has a name: switches first, and then the older before the newer. */
export async function readHosts(db: Reader, now: number): Promise<Host[]> {
  const [ofSwitches, ipv4, ipv6] = await Promise.all([
    db.all<[string, Ip]>('select name, address from switches where address is not null order by id'),
    db.all<[string, Ip]>(ofNodes('addresses'), [now]),
    db.all<[string, Ip]>(ofNodes('addresses6'), [now]),
  ]);
  const hosts = (kind: Host['kind'], rows: [string, Ip][]): Host[] =>
    rows.map(([name, address]) => ({ kind, name, address }));
  return [...hosts('switch', ofSwitches), ...hosts('node', ipv4), ...hosts('node', ipv6)];
}

/** What a DHCP server has to know of one NIC. */
export interface DhcpHost {
  readonly mac: Mac;
  readonly name: string | null;
  readonly addresses: readonly Ipv4[];
  readonly bootInterface: string | null;
}

/** Every NIC that is a node's or has a reservation. */
export async function readDhcpHosts(db: Reader): Promise<DhcpHost[]> {
  const [owned, reserved] = await Promise.all([
    db.all<[Mac, string | null, string | null]>(
      `select ports.address, nodes.name, nodes.doc ->> 'boot_interface' from ports join nodes on nodes.uuid = ports.node_uuid`,
    ),
    db.all<[Mac, Ipv4, string | null]>(
      `select held.mac, held.address, switches.name from addresses held left join switches on switches.mac = held.mac
       where held.kind = 'reserved' order by held.address`,
    ),
  ]);
  const hosts = new Map<Mac, DhcpHost>(
    owned.map(([mac, name, bootInterface]) => [mac, { mac, name, bootInterface, addresses: [] }]),
  );
  for (const [mac, address, name] of reserved) {
    const host = hosts.get(mac) ?? { mac, name, bootInterface: null, addresses: [] };
    hosts.set(mac, { ...host, addresses: [...host.addresses, address] });
  }
  return [...hosts.values()].sort((a, b) => (a.mac < b.mac ? -1 : 1));
}
