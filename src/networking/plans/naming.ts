/** Finds the servers and NICs that an operator names. */

import { groupBy } from '../../model/lists.ts';
import { parseMac } from '../../model/mac.ts';
import type { Fleet, Link, Server } from '../../model/networks/fleet.ts';
import { parseUuid } from '../../model/uuid.ts';
import type { Findings } from '../findings.ts';

export type FindServer = (name: string) => Server | undefined;

/** Each name that fits no server, or several, is reported once. */
export function serverFinder({ servers }: Fleet, found: Findings): FindServer {
  const byId = new Map(servers.map((server) => [server.id, server]));
  const byName = groupBy(servers, ({ name }) => name);
  const reported = new Set<string>();
  return (name) => {
    const [named, namesake] = byName.get(name) ?? [];
    const server = byId.get(parseUuid(name) ?? '') ?? (namesake ? undefined : named);
    if (server || reported.has(name)) return server;
    reported.add(name);
    const message = namesake ? 'Several servers have this name. Give the UUID.' : 'No server has this name or UUID.';
    return found.problem(name, 'unknown server', message);
  };
}

export const serversNamed = (fleet: Fleet, names: readonly string[], found: Findings): Server[] => {
  const find = serverFinder(fleet, found);
  return [...new Set(names.flatMap((name) => find(name) ?? []))];
};

export function findLink({ name, links }: Server, nic: string, found: Findings): Link | undefined {
  // illumos prints a MAC without its leading zeros.
  const mac = parseMac(nic.trim().replace(/(?<=^|:)[\da-f](?=:|$)/gi, '0$&'));
  const [link, other] = links.filter(({ names }) => names.includes(mac ?? nic));
  if (link && !other) return link;
  const bond = mac && links.find(({ macs }) => macs.includes(mac));
  if (bond)
    return found.problem(name, 'unknown NIC', `${mac} is in the aggregation ${bond.names[0]}. Name that instead.`);
  const known = links.map(({ names }) => names[0]).join(', ') || 'none';
  return found.problem(name, 'unknown NIC', `It has ${link ? 'more than one' : 'no'} NIC ${nic}. It has: ${known}.`);
}
