/** `networking apply`: every server gets the VNICs that its roles need, and loses those that they do not. */
import { formatIp, formatRange, inRange, sizeOf } from '../../model/ip.ts';
import { own } from '../../model/json.ts';
import { groupBy } from '../../model/lists.ts';
import type { Operation } from '../../model/networks/backend.ts';
import type { Attachment, Fleet, Server, Vnic } from '../../model/networks/fleet.ts';
import { labelOfSegment, segmentsOf } from '../../model/networks/topology.ts';
import { change } from '../../model/plan.ts';
import type { Findings } from '../findings.ts';
import type { Assessment, Need } from './needs.ts';
import { assess, isUnmet } from './needs.ts';

export function assessAll(fleet: Fleet): Assessment[] {
  const segments = segmentsOf(fleet.topology);
  return fleet.servers.map((server) => assess(server, fleet, segments));
}

/** Before the first role is given, every VNIC that an older tool made looks as if its server had lost one. */
const isFirstRun = ({ servers, topology }: Fleet): boolean =>
  !servers.some(({ roles }) => roles.some((role) => own(topology.roles, role)));

/** The VNICs that will be removed, unless they turn out to be in use. */
export function removable(fleet: Fleet, assessments: readonly Assessment[]): Attachment[] {
  const sparesOthers = isFirstRun(fleet);
  return assessments.flatMap(({ server, spare }) =>
    spare.filter(({ retired, ours }) => !retired && (ours || !sparesOthers)).map((vnic) => ({ server, vnic })),
  );
}

/** Counts servers that still lack their tag too, so that a range is not found short halfway through a rollout. */
export function checkRoom({ taken }: Fleet, assessments: readonly Assessment[], found: Findings): void {
  const wishes = assessments.flatMap(({ needs }) =>
    needs.flatMap(({ segment, lacking }) => lacking.map((pool) => ({ subject: labelOfSegment(segment), ...pool }))),
  );
  const groups = [...groupBy(wishes, ({ subject, family }) => `${subject} ${family}`).values()];
  const demands = groups.flatMap(([first, ...others]) =>
    first?.range ? { subject: first.subject, range: first.range, count: 1 + others.length } : [],
  );
  for (const { subject, range } of demands) {
    // The zones of a network that is not routed may share a subnet, and still no address is given twice.
    const wanted = demands
      .filter((other) => inRange(range, other.range.first) && inRange(range, other.range.last))
      .reduce((total, { count }) => total + count, 0);
    const free = sizeOf(range) - [...taken].filter((address) => inRange(range, address)).length;
    if (free >= wanted) continue;
    const message = `${formatRange(range)} has ${free} free, for ${wanted} more. Widen it.`;
    found.problem(subject, 'exhausted range', message);
  }
}

const WHEN = { ssh: '', deploy: '', reboot: ', up after its next reboot', rebuild: ', up after its next rebuild' };

function meet(server: Server, need: Need): Operation[] {
  const { segment, vnic } = need;
  const { network, zone, vlan, routes } = segment;
  const about = { subject: server.name, after: { server: server.id, network, zone, vlan, routes: [...routes] } };
  const operations: Operation[] = [];
  if (isUnmet(need)) {
    const isNew = !vnic || vnic.retired;
    const summary = `${isNew ? 'VNIC' : 'another address'} on ${network}${WHEN[server.reachedBy]}`;
    const what = change({ ...about, action: isNew ? 'create' : 'update', kind: 'VNIC', summary });
    operations.push({ verb: 'create vnic', server, segment, change: what });
  }
  if (server.reachedBy === 'ssh' && (isUnmet(need) || vnic?.onMachine !== 'current')) {
    const summary = `address and routes of ${network}, on the running machine`;
    const what = change({ ...about, action: 'update', kind: 'live interface', summary });
    operations.push({ verb: 'raise vnic', server, segment, change: what });
  }
  return operations;
}

function ending(server: Server, vnic: Vnic): Operation {
  const addresses = vnic.addresses.map(formatIp);
  const { network, retired } = vnic;
  const what = change({
    subject: server.name,
    action: 'delete',
    kind: retired ? 'reservation' : 'VNIC',
    summary: `${retired ? 'reservation left by its VNIC' : 'VNIC'} on ${network} (${addresses.join(', ')})`,
    before: { server: server.id, network, addresses },
  });
  return { verb: retired ? 'release addresses' : 'remove vnic', server, vnic, change: what };
}

/** `uses` says why some of the `removable` VNICs must stay. */
export function planVnics(
  fleet: Fleet,
  assessments: readonly Assessment[],
  uses: ReadonlyMap<string, string>,
  found: Findings,
): void {
  checkRoom(fleet, assessments, found);
  const candidates = new Set(removable(fleet, assessments).map(({ vnic }) => vnic));
  for (const { server, needs, spare, obstacles } of assessments) {
    found.warnings.push(...obstacles);
    const ended = spare.filter((vnic) => {
      if (vnic.retired) return vnic.onMachine === 'absent';
      const reason = candidates.has(vnic) ? uses.get(vnic.id) : 'no server has a role yet. Import or give roles first';
      if (reason)
        found.warn(server.name, 'VNIC kept', `Its VNIC on ${vnic.network} has no role, but stays: ${reason}.`);
      return !reason;
    });
    found.operations.push(...ended.map((vnic) => ending(server, vnic)));

    for (const need of needs.filter(({ possible }) => possible)) {
      // A server has one VNIC on a network, so that of its former zone must have gone for good.
      const former = spare.find(({ network }) => network === need.segment.network);
      if (former && !(ended.includes(former) && (former.retired || server.reachedBy === 'deploy'))) {
        const message = `It gets a VNIC on ${labelOfSegment(need.segment)} once the addresses of its former zone are released.`;
        found.warn(server.name, 'changed zone', message);
        continue;
      }
      found.operations.push(...meet(server, need));
      if (server.bootCaveat && isUnmet(need)) found.warn(server.name, 'boot-time networking', server.bootCaveat);
    }
  }
}
