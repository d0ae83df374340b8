/** `networking show`: each server that has a role or a VNIC, and all that is not as it should be. */
import { formatIp } from '../model/ip.ts';
import type { Fleet, Server } from '../model/networks/fleet.ts';
import type { Mismatch, ServerReport } from '../model/networks/report.ts';
import type { Need } from './plans/needs.ts';
import { isUnmet } from './plans/needs.ts';
import { assessAll } from './plans/vnics.ts';

const NATURAL = new Intl.Collator('en', { numeric: true });

const AWAITED = {
  reboot: ['reboot pending', 'Reboot the server.'],
  ssh: ['apply pending', 'Run `rackwake networking apply`.'],
  rebuild: ['rebuild pending', 'Rebuild the node, or give SSH access.'],
} as const;

function mismatchesOf({ registry }: Fleet, { reachedBy }: Server, need: Need): Mismatch[] {
  const { network, routes } = need.segment;
  const record = registry?.networks.find(({ name }) => name === network);
  const found: Mismatch[] = routes
    .filter(({ to, via }) => record && !via.includes(':') && record.routes[to] !== via)
    .map(({ to, via }) => ({ kind: 'missing route', message: `${network} has no route to ${to} via ${via}.` }));
  if (isUnmet(need)) {
    const what = need.vnic?.retired === false ? `${need.lacking[0]?.family} address` : 'VNIC';
    return [{ kind: 'missing VNIC', message: `It has no ${what} on ${network}.` }, ...found];
  }
  if (reachedBy === 'deploy' || need.vnic?.onMachine === 'current') return found;
  const [kind, advice] = AWAITED[reachedBy];
  return [
    ...found,
    need.vnic?.onMachine === 'outdated'
      ? { kind: 'missing route', message: `The machine has earlier routes or addresses on ${network}. ${advice}` }
      : { kind, message: `Its VNIC on ${network} is not on the machine yet. ${advice}` },
  ];
}

export function reportOn(fleet: Fleet): ServerReport[] {
  return assessAll(fleet)
    .filter(({ server }) => server.roles.length > 0 || server.vnics.length > 0)
    .map(({ server, needs, spare, obstacles }) => ({
      uuid: server.id,
      name: server.name,
      zone: server.zone ?? null,
      roles: server.roles,
      tags: [...new Set(server.links.flatMap(({ tags }) => tags))].sort(),
      vnics: server.vnics
        .filter(({ retired }) => !retired)
        .map(({ network, addresses }) => ({ network, addresses: addresses.map(formatIp) })),
      mismatches: [
        ...obstacles.map(({ kind, message }) => ({ kind, message })),
        ...needs.flatMap((need) => mismatchesOf(fleet, server, need)),
        ...server.links.flatMap(({ names, pendingTags = [] }) =>
          pendingTags.map((tag) => ({
            kind: 'reboot pending',
            message: `${names[0]} gets the tag ${tag} at a reboot.`,
          })),
        ),
        ...spare.map(({ network, retired }) =>
          retired
            ? { kind: 'address held', message: `Its addresses on ${network} are kept while the machine may use them.` }
            : { kind: 'spare VNIC', message: `No role needs its VNIC on ${network} in this zone.` },
        ),
      ],
    }))
    .sort((a, b) => NATURAL.compare(a.name, b.name));
}
