/** `networking role`: gives servers a role and a zone, or takes a role away. */
import type { Fleet, Server } from '../../model/networks/fleet.ts';
import { change } from '../../model/plan.ts';
import { offer } from '../../model/spelling.ts';
import type { Findings } from '../findings.ts';
import { serversNamed } from './naming.ts';

/** Returns the server as it will be. */
export function planRoles(
  server: Server,
  wanted: readonly string[],
  zone: string | undefined,
  found: Findings,
): Server {
  const before = { roles: server.roles.toSorted(), zone: server.zone ?? null };
  const after = { roles: [...new Set(wanted)].sort(), zone: zone ?? before.zone };
  if (JSON.stringify(before) === JSON.stringify(after)) return server;
  const summary = `roles: ${after.roles.join(', ') || 'none'}${after.zone === before.zone ? '' : `; zone: ${zone}`}`;
  const what = change({ subject: server.name, action: 'update', kind: 'server', summary, before, after });
  found.operations.push({ verb: 'set roles', server, roles: after.roles, zone, change: what });
  return { ...server, roles: after.roles, zone: zone ?? server.zone };
}

export function checkZone({ registry }: Fleet, zone: string | undefined, found: Findings): void {
  if (!registry || zone === undefined || zone === registry.zone) return;
  const message = `This Triton is ${registry.zone}. If that is another name for it, set [networking] zone.`;
  found.problem(zone, 'another zone', message);
}

interface Wish {
  readonly role: string;
  readonly servers: readonly string[];
  readonly zone?: string | undefined;
  readonly remove: boolean;
}

export function planRole(fleet: Fleet, { role, servers, zone, remove }: Wish, found: Findings): void {
  const { roles, zones } = fleet.topology;
  const known = Object.keys(roles);
  if (!remove && !known.includes(role))
    found.problem(role, 'unknown role', `It is not described. ${offer(role, known)}`);
  if (zone && !zones.includes(zone)) found.problem(zone, 'unknown zone', `It is not described. ${offer(zone, zones)}`);
  else checkZone(fleet, zone, found);
  for (const server of serversNamed(fleet, servers, found)) {
    const others = server.roles.filter((each) => each !== role);
    planRoles(server, remove ? others : [...others, role], zone, found);
  }
}
