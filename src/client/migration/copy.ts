/** Plans the copy, makes it, and checks it. It only reads Ironic. */

import { sum } from '../../model/lists.ts';
import { LEFT_OUT } from '../../model/migration.ts';
import { labelOf } from '../../model/node.ts';
import type { Finding, Outcome, Plan } from '../../model/plan.ts';
import { outcomeOf } from '../../model/plan.ts';
import { sealPlan } from '../../platform/seal-plan.ts';
import type { Api } from '../api.ts';
import type { IronicNode, Reading, Source } from './reading.ts';
import { chooseFamilies, readCommon, readMachines, readNodes } from './reading.ts';

const APPLY_MS = 600_000;

export interface Move {
  readonly plan: Plan;
  perform(): Promise<Outcome>;
}

export const failuresIn = ({ failures }: Outcome): Finding[] => failures.flatMap(({ findings }) => findings);

const distinct = (findings: readonly Finding[]): Finding[] => [
  ...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values(),
];

export async function pausedNodes(client: Api): Promise<{ uuid: string; name: string | null }[]> {
  return (await client.request<{ nodes: { uuid: string; name: string | null }[] }>('GET', '/api/migration/paused'))
    .nodes;
}

/** The UUIDs of the nodes that Rackwake controls. */
export async function resumedNodes(client: Api): Promise<Set<string>> {
  const here = new Set((await client.nodes(['uuid'])).map(({ uuid }) => uuid));
  for (const { uuid } of await pausedNodes(client)) here.delete(uuid);
  return here;
}

/** Such as one that was enrolled here with its UUID, or whose maintenance someone has ended in Ironic. */
export const contested = (nodes: readonly IronicNode[], resumed: ReadonlySet<string>): Finding[] =>
  nodes
    .filter(({ uuid, maintenance, handed_over }) => resumed.has(uuid) && !maintenance && !handed_over)
    .map((node) => ({
      subject: labelOf(node),
      kind: 'controlled by both',
      message: 'It is in use here, and Ironic acts on it too. Put it in maintenance there, or delete it here.',
    }));

async function plansFor(client: Api, { consignments }: Reading): Promise<Plan[]> {
  const plans: Plan[] = [];
  for (const consignment of consignments)
    plans.push(await client.request('POST', '/api/migration/plan', { consignment }));
  return plans;
}

/** Each record that is not here as it is in the reading, with the reason. */
async function differences(client: Api, reading: Reading): Promise<Finding[]> {
  const plans = await plansFor(client, reading);
  return [
    ...plans
      .flatMap(({ changes }) => changes)
      .map(({ subject, summary }) => ({ subject, kind: 'differs', message: `Still to do: ${summary}.` })),
    ...[...reading.warnings, ...plans.flatMap(({ warnings }) => warnings)].filter(({ kind }) => kind === LEFT_OUT),
  ];
}

/** Compares the copies, secrets too, with what Ironic has at this moment. */
export async function verify(client: Api, source: Source, families: readonly IronicNode[][]): Promise<Finding[]> {
  if (families.length === 0) return [];
  const now = await readNodes(source.ironic);
  const present = new Set(now.map(({ uuid }) => uuid));
  const wanted = families.flat();
  const gone = wanted.filter(({ uuid }) => !present.has(uuid));
  const uuids = wanted.map(({ uuid }) => uuid).filter((uuid) => present.has(uuid));
  const reading = await readMachines(source, uuids.length > 0 ? chooseFamilies(uuids, now) : [], 'records');
  const found = await differences(client, reading);
  // One that was renamed is still to be found under the name that the caller knows.
  const labels = new Map(now.map((node) => [node.uuid, labelOf(node)]));
  const renamed = wanted.filter((node) => present.has(node.uuid) && labels.get(node.uuid) !== labelOf(node));
  return [
    ...found,
    ...gone.map((node) => ({ subject: labelOf(node), kind: 'differs', message: 'Ironic no longer has it.' })),
    ...renamed.map((node) => ({ subject: labelOf(node), kind: 'differs', message: 'It has been renamed in Ironic.' })),
  ];
}

export async function prepareCopy(client: Api, source: Source, terms: readonly string[]): Promise<Move> {
  const paused = await pausedNodes(client);
  const all = await readNodes(source.ironic);
  const resumed = await resumedNodes(client);
  const chosen = chooseFamilies(terms, all);
  const families = chosen.filter((family) => family.some(({ uuid }) => !resumed.has(uuid)));
  const parts = [await readCommon(source), await readMachines(source, families, 'with details')];
  const reading = {
    consignments: parts.flatMap(({ consignments }) => consignments),
    warnings: parts.flatMap(({ warnings }) => warnings),
  };
  const plans = await plansFor(client, reading);
  const theirs = new Set(all.map(({ uuid }) => uuid));
  const message = 'It is paused here, and this Ironic does not have it. `rackwake node delete --force` removes it.';
  const orphans = paused.filter(({ uuid }) => !theirs.has(uuid));
  const warnings = [
    ...reading.warnings,
    ...plans.flatMap((plan) => plan.warnings),
    ...contested(chosen.flat(), resumed),
    ...orphans.map((node) => ({ subject: labelOf(node), kind: 'not in Ironic', message })),
  ];
  const changes = plans.flatMap((plan) => plan.changes);
  // What holds for the whole server comes with each consignment.
  const plan = sealPlan({
    changes,
    problems: [],
    warnings: distinct(warnings),
  });

  async function perform(): Promise<Outcome> {
    const outcomes: Outcome[] = [];
    for (const [at, consignment] of reading.consignments.entries()) {
      const { changes: due = [], digest } = plans[at] ?? {};
      if (due.length > 0)
        outcomes.push(await client.request('POST', '/api/migration/apply', { consignment, digest }, APPLY_MS));
    }
    const failures = outcomes.flatMap(failuresIn);
    const copied = new Set(changes.map(({ subject }) => subject));
    for (const { subject } of failures) copied.delete(subject);
    const arrived = families.filter((family) => family.some((node) => copied.has(labelOf(node))));
    const found = [...(await differences(client, reading)), ...(await verify(client, source, arrived))].filter(
      ({ subject }) => copied.has(subject),
    );
    const applied = sum(outcomes.map((outcome) => outcome.applied));
    return outcomeOf(applied, [...failures, ...distinct(found)]);
  }
  return { plan, perform };
}
