/** `networking set`: stores a new description, unless VNICs that exist would no longer fit it. */
import type { Ip } from '../../model/ip.ts';
import { inCidr } from '../../model/ip.ts';
import type { Json } from '../../model/json.ts';
import { own } from '../../model/json.ts';
import type { Fleet } from '../../model/networks/fleet.ts';
import type { Segment, Topology } from '../../model/networks/topology.ts';
import { labelOfSegment, segmentIn, segmentsOf } from '../../model/networks/topology.ts';
import { change } from '../../model/plan.ts';
import { parseUuid } from '../../model/uuid.ts';
import { Findings } from '../findings.ts';
import { planRegistry } from './registry.ts';
import { assessAll, checkRoom } from './vnics.ts';

function checkVnics({ servers, topology: before }: Fleet, topology: Topology, found: Findings): void {
  const segments = segmentsOf(topology);
  const vnics = servers.flatMap((server) => server.vnics);
  const holds = ({ pools }: Segment, address: Ip): boolean => pools.some(({ cidr }) => inCidr(cidr, address));
  for (const was of segmentsOf(before)) {
    const now = segmentIn(segments, was.zone, was.network);
    const isInPlace = now?.tag === was.tag && now.vlan === was.vlan;
    const stranded = vnics.filter(
      ({ network, addresses }) =>
        network === was.network && addresses.some((each) => holds(was, each) && !(isInPlace && holds(now, each))),
    );
    if (stranded.length === 0) continue;
    const message = `VNICs on it (${stranded.length}) would lose their subnet, VLAN or tag. Remove them first.`;
    found.problem(labelOfSegment(was), 'network in use', message);
  }
}

function differences(before: Topology, after: Topology): string[] {
  const parts = ({ zones, networks, roles }: Topology): Record<string, Json> =>
    Object.fromEntries([
      ...zones.map((zone) => [`zone ${zone}`, true]),
      ...Object.entries(networks).map(([name, network]) => [`network ${name}`, network]),
      ...Object.entries(roles).map(([name, role]) => [`role ${name}`, role]),
    ]);
  const [old, next] = [parts(before), parts(after)];
  return Object.keys({ ...old, ...next })
    .filter((part) => JSON.stringify(old[part]) !== JSON.stringify(next[part]))
    .map((part) => `${own(old, part) ? (own(next, part) ? 'change' : 'drop') : 'add'} ${part}`);
}

/** `fleet` has the old description, and its servers the roles that they are about to have. */
export function planDescription(fleet: Fleet, topology: Topology, found: Findings): void {
  checkVnics(fleet, topology, found);
  for (const [name, { owners }] of Object.entries(fleet.registry ? topology.networks : {})) {
    for (const owner of owners.filter((each) => parseUuid(each) !== each))
      found.problem(name, 'bad owner', `On Triton an owner is an account's UUID, in lower case, and not ${owner}.`);
  }
  // Whatever would stop the next `apply` is named now.
  const future = { ...fleet, topology };
  const ahead = new Findings();
  planRegistry(future, ahead);
  checkRoom(future, assessAll(future), ahead);
  found.problems.push(...ahead.problems);

  const summary = differences(fleet.topology, topology).join(', ');
  if (!summary) return;
  const isFirst = fleet.topology.zones.length === 0;
  const what = change({
    subject: 'All zones',
    action: isFirst ? 'create' : 'update',
    kind: 'description',
    summary,
    before: isFirst ? null : fleet.topology,
    after: topology,
  });
  found.operations.unshift({ verb: 'describe', topology, change: what });
}
