/** Plans and drift for many machines. Both are made from stored checks, so any process can answer. */
import type { Kit } from '../drivers/interfaces.ts';
import type { Check, Drift } from '../model/hardware/check.ts';
import { changeOf, describe, driftOf, dueOf, permitFor, withheld } from '../model/hardware/check.ts';
import { runsOnAgent } from '../model/hardware/content.ts';
import type { Target } from '../model/hardware/rollout.ts';
import { parseSelector, rackOf } from '../model/hardware/selector.ts';
import type { PipelineName } from '../model/hardware/stages.ts';
import { PIPELINES, STAGES } from '../model/hardware/stages.ts';
import type { Declared } from '../model/hardware/tasks.ts';
import { tasksOf, withPrerequisites } from '../model/hardware/tasks.ts';
import { bmcHostsOf } from '../model/inspection/identity.ts';
import { plainIp } from '../model/ip.ts';
import { printable } from '../model/json.ts';
import { groupBy } from '../model/lists.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import type { Change, Finding, Plan } from '../model/plan.ts';
import { invalid } from '../model/problem.ts';
import { isNamed } from '../model/selector.ts';
import { didYouMean } from '../model/spelling.ts';
import { hasRun } from '../model/states.ts';
import { sealPlan } from '../platform/seal-plan.ts';
import { readFacts } from '../store/facts.ts';
import { nodes } from '../store/tables.ts';
import { kindOf } from './check.ts';
import { declaredFor, premiseOf } from './declared.ts';
import { digestOf } from './steps.ts';
import { hasAgent } from './subject.ts';

interface Member extends Declared {
  readonly node: Node;
}

const PAGE = 200;

/** A name that fits no node is refused, since a slip must not shrink a rollout unnoticed. */
export async function select(kit: Kit, terms: readonly string[]): Promise<Member[]> {
  const { names, holds } = parseSelector(terms);
  const unmet = new Set(names.filter((name) => name !== 'all'));
  const known: string[] = [];
  const members: Member[] = [];
  for await (const page of nodes.scan(kit.store.read, {}, PAGE)) {
    for (const node of page) {
      const naming = names.filter((name) => isNamed(name, node));
      for (const name of naming) unmet.delete(name);
      known.push(labelOf(node));
      if (names.length > 0 && naming.length === 0) continue;
      const declared = await declaredFor(kit.store.read, kit, node);
      if (holds({ node, params: declared.params, identity: declared.record.identity }))
        members.push({ ...declared, node });
    }
  }
  const slips = [...unmet].map((name) => `No node is named ${printable(name, 100)}.${didYouMean(name, known)}`);
  if (slips.length > 0) throw invalid(slips.slice(0, 10).join(' '));
  return members;
}

/** Its last check for a pipeline, unless its parameters have changed since. */
async function checkOf({ store }: Kit, member: Member, pipeline: PipelineName): Promise<Check | undefined> {
  const check = await readFacts(store.read, member.node.uuid, kindOf(pipeline));
  return check?.pipeline === pipeline && check.premise === premiseOf(member) ? check : undefined;
}

/** Why no pipeline can start on a node. */
export function unavailability({
  maintenance,
  provision_state: state,
  instance_uuid,
  paused_at,
}: Node): string | undefined {
  if (paused_at) return 'It is paused, since Ironic controls it.';
  if (maintenance) return 'It is in maintenance.';
  if (!['enroll', 'manageable', 'available', 'active'].includes(state)) return `It is in state "${state}".`;
  return state === 'available' && instance_uuid ? 'It has been claimed for an instance.' : undefined;
}

interface Request {
  readonly select: readonly string[];
  readonly pipeline: PipelineName;
  readonly reboot_deployed: boolean;
}

/** It would fail, and a health task only after the changes have been made. */
function hookOnAgent(member: Member, pipeline: PipelineName): string | undefined {
  const hooks = PIPELINES[pipeline].filter((stage) => STAGES[stage].kind === 'hook');
  const tasks = hooks.flatMap((stage) =>
    tasksOf(stage, member).flatMap((name) => withPrerequisites(name, stage, member)),
  );
  return hasAgent(member.node) ? undefined : tasks.find(runsOnAgent)?.name;
}

/** `moves` has the nodes whose BMCs are to get new addresses. Those in the way may be outside the selection. */
async function addressClashes(kit: Kit, moves: readonly { node: Node; to: string }[]): Promise<Finding[]> {
  if (moves.length === 0) return [];
  const byAddress = groupBy(moves, ({ to }) => to);
  const findings: Finding[] = [];
  for await (const page of nodes.scan(kit.store.read, {}, PAGE)) {
    for (const holder of page) {
      const hosts = bmcHostsOf(holder.driver_info).map((host) => plainIp(host.replace(/^\[|\]$/g, '')));
      const arriving = [...new Set(hosts)].flatMap((host) => byAddress.get(host) ?? []);
      for (const { node, to } of arriving.filter(({ node }) => node.uuid !== holder.uuid)) {
        const message = `The BMC of ${labelOf(holder)} has the address ${to}. Move that one first.`;
        findings.push({ subject: labelOf(node), kind: 'address taken', message });
      }
    }
  }
  return findings;
}

export async function planFor(kit: Kit, request: Request): Promise<{ plan: Plan; targets: Target[] }> {
  const { pipeline, reboot_deployed } = request;
  const draft = { changes: [] as Change[], problems: [] as Finding[], warnings: [] as Finding[] };
  const targets: Target[] = [];
  const moves: { node: Node; to: string }[] = [];
  const members = await select(kit, request.select);
  if (members.length === 0) throw invalid('No node fits the selector.');
  for (const member of members) {
    const { node } = member;
    const subject = labelOf(node);
    const warn = (kind: string, message: string): unknown => draft.warnings.push({ subject, kind, message });
    const object = (kind: string, message: string): unknown => draft.problems.push({ subject, kind, message });
    const unavailable = unavailability(node);
    const check = unavailable ? undefined : await checkOf(kit, member, pipeline);
    if (unavailable) warn('left out', unavailable);
    else if (!check) object('not checked', 'It has no check under its present parameters. Make the plan again.');
    else if (check.unreachable) warn('unreachable', check.unreachable);
    if (!check || check.unreachable) continue;

    const permit = permitFor(node, pipeline, reboot_deployed);
    for (const message of check.problems) object('cannot be done', message);
    for (const difference of check.differences) {
      const reason = withheld(difference, permit);
      if (reason) warn('left as it is', `${describe(difference)}: ${reason}.`);
    }
    const due = dueOf(check, permit);
    draft.changes.push(...due.map((difference) => changeOf(subject, difference)));
    if (due.length === 0) continue;
    const hook = !permit.reboot && check.problems.length === 0 && hookOnAgent(member, pipeline);
    if (hook)
      object(
        'cannot be done',
        `${hook} needs a reboot into the agent, which was not allowed. A task with a url needs none.`,
      );
    const move = due.find(({ stage, name }) => stage === 'ipmi-configure' && name === 'address');
    if (move) moves.push({ node, to: String(move.want) });
    const place = { node: node.uuid, name: subject, rack: rackOf(member), state: node.provision_state };
    targets.push({ ...place, permit, changes: due.length, agreed: digestOf(check, permit), status: 'waiting' });
  }
  draft.problems.push(...(await addressClashes(kit, moves)));
  const addressed = members.filter(({ params }) => params.get('ipmi/configure/address'));
  for (const [address, sharing] of groupBy(addressed, ({ params }) => String(params.get('ipmi/configure/address')))) {
    const message = `Several nodes give their BMC the address ${address}.`;
    if (sharing.length > 1)
      draft.problems.push(...sharing.map(({ node }) => ({ subject: labelOf(node), kind: 'address taken', message })));
  }
  return { plan: sealPlan(draft, [pipeline, targets]), targets };
}

/** A machine that is being worked on, or that nobody manages yet, cannot be said to drift. */
export const isWatched = ({ provision_state: state }: Node): boolean => state !== 'enroll' && !hasRun(state);

export async function driftFor(kit: Kit, terms: readonly string[]): Promise<Drift> {
  const fleet = [];
  for (const member of await select(kit, terms)) {
    if (isWatched(member.node))
      fleet.push({ name: labelOf(member.node), check: await checkOf(kit, member, 'universal-hardware') });
  }
  return driftOf(fleet);
}
