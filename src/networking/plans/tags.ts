/** `networking tag`: puts NIC tags on links, or takes them off. Nothing else ever does. */
import type { Fleet, Link, Server } from '../../model/networks/fleet.ts';
import { linkWith } from '../../model/networks/fleet.ts';
import { change } from '../../model/plan.ts';
import { offer } from '../../model/spelling.ts';
import type { Findings } from '../findings.ts';
import { tagName } from '../topology-input.ts';
import type { FindServer } from './naming.ts';
import { findLink, serverFinder } from './naming.ts';
import { planTagRecords } from './registry.ts';

export interface Tagging {
  readonly server: string;
  /** A MAC, or the name of a port or an aggregation. */
  readonly nic: string;
  readonly tag: string;
}

interface Located {
  readonly server: Server;
  readonly link: Link;
  readonly tag: string;
}

export const locate = (taggings: readonly Tagging[], find: FindServer, found: Findings): Located[] =>
  taggings.flatMap(({ server: name, nic, tag }) => {
    const server = find(name);
    const link = server && findLink(server, nic, found);
    return link && found.read(tagName, tag, `The tag "${tag}"`) ? [{ server, link, tag }] : [];
  });

function objection({ topology }: Fleet, { server, link, tag }: Located, remove: boolean): string | undefined {
  if (!remove) {
    const holder = link.tags.includes(tag) ? undefined : linkWith(server.links, tag);
    return holder && `${holder.names[0]} has the tag ${tag} already. Take it off there first, with --remove.`;
  }
  const user = server.vnics.find(({ network, retired }) => !retired && topology.networks[network]?.tag === tag);
  return user && link.tags.includes(tag) ? `Its VNIC on ${user.network} needs the tag ${tag}.` : undefined;
}

function checkSpelling({ topology: { networks, roles } }: Fleet, located: readonly Located[], found: Findings): void {
  const described = [
    ...Object.values(networks).map(({ tag }) => tag),
    ...Object.values(roles).flatMap(({ tags }) => tags),
  ];
  for (const tag of new Set(located.map((each) => each.tag))) {
    if (described.length === 0 || described.includes(tag)) continue;
    found.warn(tag, 'unused tag', `No network or role has this tag. ${offer(tag, [...new Set(described)])}`);
  }
}

export function planTags(fleet: Fleet, taggings: readonly Tagging[], remove: boolean, found: Findings): void {
  const located = locate(taggings, serverFinder(fleet, found), found);
  if (!remove)
    planTagRecords(
      fleet,
      located.map(({ tag }) => tag),
      found,
    );
  if (!remove) checkSpelling(fleet, located, found);
  const wanted = new Map<Link, { server: Server; tags: Set<string> }>();
  const chosen = new Map<string, Link>();
  for (const each of located) {
    const { server, link, tag } = each;
    const earlier = remove ? link : (chosen.get(`${server.id} ${tag}`) ?? link);
    chosen.set(`${server.id} ${tag}`, link);
    if (earlier !== link) found.problem(server.name, 'tag in use', `The tag ${tag} is given to two of its NICs.`);
    const reason = objection(fleet, each, remove);
    // A tag is moved by taking it off first, so that is only warned of.
    if (reason && remove) found.warn(server.name, 'tag in use', reason);
    else if (reason) found.problem(server.name, 'tag in use', reason);
    const { tags } = wanted.get(link) ?? { tags: new Set(link.tags) };
    if (remove) tags.delete(tag);
    else tags.add(tag);
    wanted.set(link, { server, tags });
  }
  for (const [link, { server, tags }] of wanted) {
    if (tags.size === link.tags.length) continue;
    const differing = remove ? link.tags.filter((tag) => !tags.has(tag)) : [...tags].slice(link.tags.length);
    const later = link.aggregated && server.reachedBy === 'reboot' ? ', after its next reboot' : '';
    const what = change({
      subject: server.name,
      action: 'update',
      kind: 'NIC',
      summary: `${remove ? 'take' : 'put'} ${differing.join(', ')} ${remove ? 'off' : 'on'} ${link.names[0]}${later}`,
      before: [...link.tags],
      after: [...tags],
    });
    found.operations.push({ verb: 'set tags', server, link, tags: [...tags], change: what });
  }
}
