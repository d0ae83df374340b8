/** The commands that look at machines and change them. */
import type { Client } from '../../client/client.ts';
import type { Drift } from '../../model/hardware/check.ts';
import { describe } from '../../model/hardware/check.ts';
import type { ShownRollout } from '../../model/hardware/rollout.ts';
import type { PipelineName } from '../../model/hardware/stages.ts';
import { PIPELINE_NAMES } from '../../model/hardware/stages.ts';
import { printable } from '../../model/json.ts';
import type { Plan } from '../../model/plan.ts';
import { invalid, isOutage } from '../../model/problem.ts';
import { counted, offer } from '../../model/spelling.ts';
import { sleep } from '../../platform/clock.ts';
import { formatFindings, formatOutcome } from '../plan-text.ts';
import type { PlanOptions } from '../plans.ts';
import { CHANGES_PENDING, runPlan } from '../plans.ts';
import { connect } from '../remote.ts';
import { formatTable, printJson } from '../terminal.ts';
import type { Common } from './api.ts';
import { candidates, check, hardwareOf, identify, query, selected, selecting } from './api.ts';

const ROLLOUTS = '/api/hardware/rollouts';
const POLL_MS = 300;
const PATIENCE_MS = 120_000;

function pipelineNamed(given: string): PipelineName {
  const name = PIPELINE_NAMES.find((each) => each === given || each === `universal-${given}`);
  const short = PIPELINE_NAMES.map((each) => each.replace('universal-', ''));
  if (!name)
    throw invalid(`There is no pipeline ${printable(given, 80)}. ${offer(given.replace('universal-', ''), short)}`);
  return name;
}

const shortId = ({ uuid }: ShownRollout): string => uuid.slice(0, 8);

const progressOf = ({ nodes }: ShownRollout): string =>
  Object.entries(nodes)
    .map(([status, names]) => `${names.length} ${status}`)
    .join(', ');

/** Until nothing more will happen of itself. The rollout is the server's, so a restart there is waited out. */
async function follow(client: Client, start: ShownRollout): Promise<ShownRollout> {
  console.error(`Rollout ${shortId(start)}. It goes on if you leave.`);
  let [rollout, said, heardAt] = [start, '', Date.now()];
  while (rollout.state === 'running' || rollout.nodes.running.length > 0) {
    await sleep(POLL_MS);
    try {
      rollout = await client.request('GET', `${ROLLOUTS}/${start.uuid}`);
      heardAt = Date.now();
    } catch (error) {
      if (!isOutage(error) || Date.now() - heardAt > PATIENCE_MS) throw error;
    }
    if (progressOf(rollout) !== said) console.error(progressOf(rollout));
    said = progressOf(rollout);
  }
  if (rollout.state === 'paused')
    console.error(
      `Paused. ${rollout.reason ? `${rollout.reason} ` : ''}Go on with \`rackwake hardware resume ${shortId(rollout)}\`, or cancel it.`,
    );
  if (rollout.nodes.waiting.length > 0) process.exitCode = CHANGES_PENDING;
  return rollout;
}

interface Applying extends Common, PlanOptions {
  readonly pipeline: string;
  readonly rebootDeployed?: boolean;
  readonly canary?: string;
  readonly parallel?: string;
  readonly perRack?: string;
  readonly maxFailures?: string;
}

export async function apply(terms: readonly string[], options: Applying): Promise<void> {
  const { canary, parallel, perRack: per_rack, maxFailures: max_failures } = options;
  const wishes = {
    pipeline: pipelineNamed(options.pipeline),
    reboot_deployed: String(Boolean(options.rebootDeployed)),
  };
  const client = await connect(options);
  await check(
    client,
    (await candidates(client, terms)).filter(({ ready }) => ready),
    `pipeline=${wishes.pipeline}&files=true`,
  );
  const plan = await client.request<Plan>('GET', `/api/hardware/plan?${query(terms, wishes)}`);
  await runPlan(plan, options, async (digest) => {
    const body = { select: selecting(terms), digest, ...wishes, canary, parallel, per_rack, max_failures };
    return (await follow(client, await client.request('POST', ROLLOUTS, body))).outcome;
  });
  // The others need not wait for a BMC that is down, but a script must not take this for success.
  if (plan.warnings.some(({ kind }) => kind === 'unreachable')) process.exitCode = 1;
}

export async function baseline(node: string, profile: string, options: Common): Promise<void> {
  const client = await connect(options);
  const { uuid } = await client.node(node);
  const naming = (name: string | null): Promise<void> =>
    client.request('POST', hardwareOf(uuid), { params: { 'universal/baseline-profile': name } });
  await naming(profile);
  try {
    await apply([uuid], { ...options, pipeline: 'baseline', yes: true });
  } finally {
    await naming(null);
  }
  if (!process.exitCode && !options.json) console.log(`See it with \`rackwake hardware show profile ${profile}\`.`);
}

const listRollouts = async (client: Client): Promise<ShownRollout[]> =>
  (await client.request<{ rollouts: ShownRollout[] }>('GET', ROLLOUTS)).rollouts;

export async function rollouts(options: Common): Promise<void> {
  const all = await listRollouts(await connect(options));
  if (options.json) return printJson(all);
  if (all.length === 0) return console.log('There have been no rollouts.');
  const rows = all.map((each) => [
    shortId(each),
    `${each.created_at.slice(0, 16)}Z`,
    each.pipeline,
    each.state,
    progressOf(each),
  ]);
  console.log(formatTable([['ID', 'STARTED', 'PIPELINE', 'STATE', 'MACHINES'], ...rows]));
}

export async function steer(id: string | undefined, state: ShownRollout['state'], options: Common): Promise<void> {
  const client = await connect(options);
  const fitting = (await listRollouts(client)).filter((each) =>
    id ? each.uuid.startsWith(id) : each.state === 'running' || each.state === 'paused',
  );
  const [only, rival] = fitting;
  if (!only) throw invalid(id ? `There is no rollout ${printable(id, 80)}.` : 'No rollout is running or paused.');
  if (rival) throw invalid(`Name one of these rollouts: ${fitting.map(shortId).join(', ')}.`);
  const steered = await client.request<ShownRollout>('PUT', `${ROLLOUTS}/${only.uuid}/state`, { state });
  const rollout = state === 'running' ? await follow(client, steered) : steered;
  if (state === 'running' && rollout.outcome.failures.length > 0) process.exitCode = 1;
  if (options.json) printJson(rollout);
  else if (state === 'running') console.log(formatOutcome(rollout.outcome, process.stdout));
  else console.log(`Rollout ${shortId(rollout)} is ${rollout.state}: ${progressOf(rollout)}.`);
}

function formatDrift({ nodes, differences, unknown, since }: Drift): string {
  const groups = differences.map(({ nodes: names, ...difference }) => {
    const heading = `${describe(difference)} (${counted(names.length, 'machine')})`;
    return `${heading}\n  ${printable(names.join(', '), Number.POSITIVE_INFINITY)}`;
  });
  const unjudged = unknown.map(({ node, reason }) => ({ subject: node, kind: 'cannot be judged', message: reason }));
  const age = since ? ` The oldest check is from ${since.slice(0, 16)}Z.` : '';
  const totals = `${nodes.in_step} in step, ${nodes.drifted} drifted, ${nodes.unknown} unknown.${age}`;
  return [...groups, formatFindings('Warning', unjudged), totals].filter(Boolean).join('\n\n');
}

export async function drift(given: readonly string[], options: Common & { readonly now?: boolean }): Promise<void> {
  const terms = given.length > 0 ? given : ['all'];
  const client = await connect(options);
  await identify(client, terms);
  const read = (): Promise<Drift> => client.request('GET', `/api/hardware/drift?${query(terms)}`);
  const unknown = new Set(options.now ? [] : (await read()).unknown.map(({ node }) => node));
  const nodes = (await selected(client, terms)).filter(
    ({ watched, name }) => watched && (options.now || unknown.has(name)),
  );
  await check(client, nodes, 'pipeline=universal-hardware');
  const found = await read();
  if (options.json) printJson(found);
  else console.log(formatDrift(found));
  if (found.nodes.drifted > 0) process.exitCode = CHANGES_PENDING;
  else if (found.nodes.unknown > 0) process.exitCode = 1;
}
