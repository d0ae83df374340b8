/** Brings a back end's own records of tags and networks into line with the description. */
import { formatCidr, formatIp, formatRange, overlap } from '../../model/ip.ts';
import type { Fleet, NetworkFields, NetworkRecord, Registry } from '../../model/networks/fleet.ts';
import type { Pool, Segment } from '../../model/networks/topology.ts';
import { labelOfSegment, segmentsOf } from '../../model/networks/topology.ts';
import { change } from '../../model/plan.ts';
import { offer } from '../../model/spelling.ts';
import type { Findings } from '../findings.ts';

export function planTagRecords({ registry }: Fleet, tags: readonly string[], found: Findings): void {
  for (const tag of new Set(tags)) {
    if (!registry || registry.tags.includes(tag)) continue;
    const what = { action: 'create', kind: 'NIC tag', summary: `NIC tag ${tag}`, after: tag } as const;
    found.operations.push({ verb: 'create tag', tag, change: change({ subject: registry.zone, ...what }) });
  }
}

/** Routes and owners are only ever added to: others may have put theirs there. */
function fieldsFor(segment: Segment, pool: Pool, record: NetworkRecord | undefined, registry: Registry): NetworkFields {
  const routes = segment.routes.filter(({ via }) => !via.includes(':')).map(({ to, via }) => [to, via]);
  // As `manta-net.sh` does for the network that leads out.
  const borrowed = segment.default_route ? registry.networks.find(({ name }) => name === 'external') : undefined;
  const leadsOut = segment.default_route && pool.gateway !== undefined;
  // A network with no owners is open to all, and naming some would shut out everyone else.
  const isOpen = record?.owners.length === 0;
  return {
    range: pool.range ? formatRange(pool.range) : (record?.range ?? ''),
    gateway: leadsOut ? formatIp(pool.gateway) : (record?.gateway ?? null),
    resolvers: segment.resolvers.length > 0 ? segment.resolvers : ((record ?? borrowed)?.resolvers ?? []),
    routes: { ...record?.routes, ...Object.fromEntries(routes) },
    owners: isOpen ? [] : [...new Set([...(record?.owners ?? []), ...segment.owners])],
  };
}

function planNew(segment: Segment, pool: Pool, registry: Registry, found: Findings): undefined {
  const [subject, subnet] = [labelOfSegment(segment), formatCidr(pool.cidr)];
  if (!pool.range)
    return found.problem(subject, 'missing network', 'Triton lacks it, and it has no range to be made with.');
  const clash = registry.networks.find(({ cidr }) => overlap(cidr, pool.cidr));
  if (clash) {
    const message = `${subnet} overlaps ${formatCidr(clash.cidr)}, of Triton's network ${clash.name}.`;
    return found.problem(subject, 'overlapping subnets', message);
  }
  const fields = fieldsFor(segment, pool, undefined, registry);
  const routes = Object.keys(fields.routes).join(', ');
  const summary = `network ${subnet} on tag ${segment.tag}, VLAN ${segment.vlan}${routes && `, with routes to ${routes}`}`;
  const after = { subnet, tag: segment.tag, vlan: segment.vlan, ...fields };
  const what = change({ subject, action: 'create', kind: 'network', summary, after });
  found.operations.push({ verb: 'create network', segment, subnet, fields, change: what });
}

function planKnown(segment: Segment, pool: Pool, record: NetworkRecord, registry: Registry, found: Findings): void {
  const subject = labelOfSegment(segment);
  const fixed = [
    ['subnet', formatCidr(record.cidr), formatCidr(pool.cidr)],
    ['tag', record.tag, segment.tag],
    // A network with no range is somebody else's, and the description need not know its VLAN.
    ['VLAN', record.vlan, pool.range ? segment.vlan : record.vlan],
  ].filter(([, has, wanted]) => has !== wanted);
  for (const [what, has, wanted] of fixed)
    found.problem(
      subject,
      'network differs',
      `In Triton its ${what} is ${has}, not ${wanted}, and NAPI cannot change that.`,
    );

  const differing = Object.entries(fieldsFor(segment, pool, record, registry)).filter(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(record[key as keyof NetworkFields]),
  );
  if (fixed.length > 0 || differing.length === 0) return;
  const fields = Object.fromEntries(differing);
  const before = Object.fromEntries(differing.map(([key]) => [key, record[key as keyof NetworkFields]]));
  const summary = differing.map(([key, value]) => `${key} to ${JSON.stringify(value).replaceAll('"', '')}`).join('; ');
  const what = change({ subject, action: 'update', kind: 'network', summary, before, after: fields });
  found.operations.push({ verb: 'update network', record, fields, change: what });
}

export function planRegistry(fleet: Fleet, found: Findings): undefined {
  const { registry, topology } = fleet;
  if (!registry) return;
  if (!topology.zones.includes(registry.zone)) {
    const message = `This data centre is not among the zones. Describe it, or set [networking] zone. ${offer(registry.zone, topology.zones)}`;
    return found.problem(registry.zone, 'unknown zone', message);
  }
  const local = segmentsOf(topology).filter(({ zone }) => zone === registry.zone);
  const tags = [...local.map(({ tag }) => tag), ...Object.values(topology.roles).flatMap((role) => role.tags)];
  planTagRecords(fleet, tags, found);
  for (const segment of local) {
    for (const pool of segment.pools) {
      const record = registry.networks.find(({ name }) => name === segment.network);
      if (!fleet.families.includes(pool.family))
        found.warn(labelOfSegment(segment), 'not applied', `Its ${pool.family} subnet is left out on Triton.`);
      else if (record) planKnown(segment, pool, record, registry, found);
      else planNew(segment, pool, registry, found);
    }
  }
}
