/** Whether the parts of a description agree with each other. */
import { formatCidr, formatIp, formatRange, inCidr, inRange, overlap } from '../model/ip.ts';
import { own } from '../model/json.ts';
import type { Pool, Segment, Topology } from '../model/networks/topology.ts';
import { labelOfSegment, segmentsOf } from '../model/networks/topology.ts';
import { offer } from '../model/spelling.ts';
import type { Findings } from './findings.ts';

function checkPool(subject: string, { cidr, range, gateway }: Pool, found: Findings): void {
  const subnet = formatCidr(cidr);
  if (range && !(inCidr(cidr, range.first) && inCidr(cidr, range.last)))
    found.problem(subject, 'range outside subnet', `${formatRange(range)} is not all host addresses of ${subnet}.`);
  if (gateway === undefined) return;
  if (!inCidr(cidr, gateway))
    found.problem(subject, 'gateway outside subnet', `${formatIp(gateway)} is not a host address of ${subnet}.`);
  else if (range && inRange(range, gateway))
    found.problem(
      subject,
      'gateway in range',
      `${formatIp(gateway)} could be handed out. Leave it out of ${formatRange(range)}.`,
    );
}

function checkGateways({ networks }: Topology, segment: Segment, all: readonly Segment[], found: Findings): void {
  const peers = all.filter((other) => other.network === segment.network && other !== segment);
  for (const { family } of segment.pools.filter(({ gateway }) => gateway === undefined)) {
    const isRouted =
      networks[segment.network]?.routed && peers.some(({ pools }) => pools.some((pool) => pool.family === family));
    const purpose = segment.default_route ? 'its default route' : isRouted && 'the routes to its other zones';
    if (purpose) found.problem(labelOfSegment(segment), 'no gateway', `It needs an ${family} gateway, for ${purpose}.`);
  }
}

/** A network that is not routed stays in its zone, so it may have the same subnet in each. */
function checkOverlaps({ networks }: Topology, segments: readonly Segment[], found: Findings): void {
  const subnets = segments.flatMap((segment) => segment.pools.map(({ cidr }) => ({ segment, cidr })));
  for (const [index, { segment, cidr }] of subnets.entries()) {
    const isApart = (other: Segment): boolean =>
      other.network === segment.network && !networks[segment.network]?.routed;
    const clash = subnets.find((other, at) => at < index && !isApart(other.segment) && overlap(cidr, other.cidr));
    if (!clash) continue;
    const message = `${formatCidr(cidr)} overlaps ${formatCidr(clash.cidr)}, of ${labelOfSegment(clash.segment)}.`;
    found.problem(labelOfSegment(segment), 'overlapping subnets', message);
  }
}

export function checkTopology(topology: Topology, found: Findings): void {
  const { zones, networks, roles } = topology;
  const segments = segmentsOf(topology);
  for (const segment of segments) {
    const subject = labelOfSegment(segment);
    if (!zones.includes(segment.zone))
      found.problem(subject, 'unknown zone', `${segment.zone} is not among the zones. ${offer(segment.zone, zones)}`);
    for (const pool of segment.pools) checkPool(subject, pool, found);
    checkGateways(topology, segment, segments, found);
  }
  checkOverlaps(topology, segments, found);
  for (const [name, role] of Object.entries(roles)) {
    for (const network of role.networks.filter((each) => !own(networks, each))) {
      const message = `${network} is not described. ${offer(network, Object.keys(networks))}`;
      found.problem(`role ${name}`, 'unknown network', message);
    }
  }
  const needed = new Set(Object.values(roles).flatMap((role) => role.networks));
  for (const segment of segments.filter(({ network, pools }) => needed.has(network) && pools.length > 0)) {
    if (!segment.pools.some(({ range }) => range))
      found.problem(labelOfSegment(segment), 'no range', 'A role needs VNICs on it, so give it a range.');
  }
}
