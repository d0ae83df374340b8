/** From the steps that operators ask for to the tasks of a run. */
import type { Call, Interfaces } from '../drivers/interfaces.ts';
import { automatedRaidSteps, checkAgentRaidStep } from '../drivers/raid/agent.ts';
import { argsFor, offeredStep } from '../drivers/tasks.ts';
import { printable } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { invalid, problemsOf } from '../model/problem.ts';
import type { Recipe, RequestedStep, StepKind } from '../model/recipes.ts';
import { STEP_INTERFACES } from '../model/recipes.ts';
import { offer } from '../model/spelling.ts';
import type { Agenda, Task } from '../model/task.ts';
import { byPriority, nameOf } from '../model/task.ts';
import type { Vault } from '../platform/vault.ts';
import type { Reader } from '../store/engine.ts';
import { deployTemplates } from '../store/recipes.ts';
import { childrenOf } from './family.ts';
import type { Job } from './services.ts';

/** A template's or runbook's steps with their secrets in the clear. */
export const stepsOf = <Step extends RequestedStep>(vault: Vault, recipe: Recipe<Step>): Step[] =>
  vault.unveil({ masked: { steps: [...recipe.steps] }, sealed: recipe.secrets }).steps;

/** The fields under which a template or runbook keeps its steps. */
export function keepSteps<Step extends RequestedStep>(
  vault: Vault,
  steps: readonly Step[],
): Pick<Recipe<Step>, 'steps' | 'secrets'> {
  const { masked, sealed } = vault.veil({ steps: [...steps] });
  return { steps: masked.steps, secrets: sealed };
}

type RankedStep = RequestedStep & { readonly priority: number };

/** Every step of one kind that a node's interfaces have, at its own priority. */
export function stepsOffered(interfaces: Interfaces, kind: StepKind): RankedStep[] {
  const offered: RankedStep[] = [];
  for (const name of STEP_INTERFACES) {
    for (const [step, { priority }] of Object.entries(interfaces[name].steps ?? {}))
      if (priority[kind] !== undefined) offered.push({ interface: name, step, args: {}, priority: priority[kind] });
  }
  return offered;
}

function taskFor({ kit, node }: Call, kind: StepKind, wanted: RequestedStep, agentRuns: boolean): Task {
  const interfaces = kit.interfacesOf(node);
  const name = printable(nameOf(wanted), 100);
  const found = offeredStep(interfaces, wanted);
  const step = found?.priority[kind] === undefined ? undefined : found;
  if (step) argsFor(step, wanted.args, name);
  else if (!agentRuns && wanted.priority !== 0) {
    throw invalid(
      `Node ${labelOf(node)} has no ${kind} step ${name}. ${offer(name, stepsOffered(interfaces, kind).map(nameOf))}`,
    );
  } else if (wanted.priority !== 0) checkAgentRaidStep(node, wanted);
  return {
    interface: wanted.interface,
    step: wanted.step,
    priority: wanted.priority ?? step?.priority[kind] ?? 0,
    args: kit.vault.veil(wanted.args),
    abortable: step?.abortable ?? false,
    inBand: !step,
  };
}

async function tasksFor(
  job: Job,
  kind: StepKind,
  steps: readonly RequestedStep[],
  agentRuns: boolean,
): Promise<Task[]> {
  const children = steps.some((step) => step.execute_on_child_nodes) ? await childrenOf(job.tx, job.node) : [];
  const tasksOf = (wanted: RequestedStep): Task[] => {
    const { limit_child_node_execution: only = [] } = wanted;
    if (!wanted.execute_on_child_nodes) {
      if (only.length === 0) return [taskFor(job, kind, wanted, agentRuns)];
      throw invalid('limit_child_node_execution needs execute_on_child_nodes, or the step would run on the parent.');
    }
    const chosen = children.filter(({ uuid }) => only.length === 0 || only.includes(uuid));
    const [task] = chosen.map((node) => taskFor({ ...job, node }, kind, wanted, false));
    return task ? [{ ...task, children: chosen.map(({ uuid }) => uuid) }] : [];
  };
  const tasks: Task[] = [];
  const problems = steps.flatMap((wanted) => problemsOf(() => tasks.push(...tasksOf(wanted))));
  if (problems.length > 0) throw invalid([...new Set(problems)].slice(0, 10).join(' '));
  return tasks;
}

/** Steps that run exactly as they are listed. */
export async function listedAgenda(
  job: Job,
  kind: StepKind,
  steps: readonly RequestedStep[],
  disableRamdisk: boolean,
): Promise<Agenda> {
  const agentRuns = job.kit.interfacesOf(job.node).deploy.usesAgent && !disableRamdisk;
  return { kind, tasks: await tasksFor(job, kind, steps, agentRuns), automatic: false, disableRamdisk };
}

/** The node's own steps, by priority. `overrides` add to them, move them or turn them off. */
export async function automaticAgenda(
  job: Job,
  kind: StepKind,
  overrides: readonly RequestedStep[] = [],
): Promise<Agenda> {
  const interfaces = job.kit.interfacesOf(job.node);
  const { usesAgent } = interfaces.deploy;
  const wanted = [
    ...overrides.map((step) => ({ ...step, priority: step.priority ?? 0 })),
    ...stepsOffered(interfaces, kind),
  ];
  const tasks = await tasksFor(job, kind, byPriority(wanted), usesAgent);
  // The agent's steps are not known yet, so what turns one of them off has to be passed on.
  const off = usesAgent ? overrides.filter((step) => step.priority === 0 && !offeredStep(interfaces, step)) : [];
  const raid = usesAgent && kind === 'clean' ? await tasksFor(job, kind, automatedRaidSteps(job), true) : [];
  return { kind, tasks: [...(await tasksFor(job, kind, off, true)), ...tasks, ...raid], automatic: true };
}

/** The traits that an instance asks for. Each must be one of the node's. */
function instanceTraits(node: Node): string[] {
  const traits = node.instance_info.traits ?? [];
  if (!Array.isArray(traits) || !traits.every((trait) => typeof trait === 'string')) {
    throw invalid('instance_info.traits must be a list of strings.');
  }
  const missing = traits.filter((trait) => !node.traits.includes(trait));
  if (missing.length > 0)
    throw invalid(`instance_info.traits has traits that the node lacks: ${printable(missing.join(', '), 500)}.`);
  return traits;
}

/** The steps of the deploy templates that an instance's traits name. */
export async function templateSteps(db: Reader, { kit, node }: Call): Promise<RequestedStep[]> {
  const traits = [...new Set(instanceTraits(node))];
  if (traits.length === 0) return [];
  const templates = await deployTemplates.list(db, { name: { oneOf: traits } });
  const steps = templates.flatMap((template) => stepsOf(kit.vault, template));
  assertDistinct(steps, `The deploy templates ${templates.map(({ name }) => name).join(', ')}`);
  return steps;
}

export function assertDistinct(steps: readonly RequestedStep[], source: string): void {
  const twice = steps.map(nameOf).find((name, at, names) => names.indexOf(name) !== at);
  if (twice) throw invalid(`${source} have the step ${printable(twice, 100)} more than once.`);
}
