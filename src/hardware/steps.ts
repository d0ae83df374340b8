/** A pipeline on the runner: a check of everything, then each stage's tasks, then a last look. */
import { plan } from '../conductor/step.ts';
import type { DriverStep } from '../drivers/interfaces.ts';
import { serialCheck } from '../drivers/management/serials.ts';
import { POWER_OFF } from '../drivers/power/steps.ts';
import type { Check, Permit } from '../model/hardware/check.ts';
import { barred, describe, dueOf } from '../model/hardware/check.ts';
import { runsOnAgent } from '../model/hardware/content.ts';
import type { PipelineName, StageName } from '../model/hardware/stages.ts';
import { configures, PIPELINES, STAGES } from '../model/hardware/stages.ts';
import { customTask, skipped, tasksOf, withPrerequisites } from '../model/hardware/tasks.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { own, printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { maskUrls } from '../model/secrets.ts';
import type { Outcome, PlannedStep } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import { sha256 } from '../platform/hash.ts';
import { checkNode, storeFindings } from './check.ts';
import type { Memory } from './custom/run.ts';
import { runCustom } from './custom/run.ts';
import { declaredFor, showParameters, updateRecord } from './declared.ts';
import type { TaskArgs, Terms } from './planned.ts';
import { planPipelineTask, TASK_STEP } from './planned.ts';
import type { Turn } from './subject.ts';
import { debug, hasAgent, leave } from './subject.ts';
import { adopt } from './tasks/access.ts';
import { BUILT_IN } from './tasks/built-in.ts';

/** Stands for the changes that a check leaves to be made. */
export const digestOf = (check: Check, permit: Permit): string =>
  sha256(JSON.stringify(dueOf(check, permit))).slice(0, 16);

type StartArgs = {
  readonly pipeline: PipelineName;
  readonly permit: Permit;
  /** The rollout that it is part of, and the digest of the changes that were agreed to. */
  readonly agreed: { readonly rollout: string; readonly digest: string } | null;
};

function objectionTo(check: Check, { permit, agreed }: StartArgs): string | undefined {
  if (check.unreachable || check.problems.length > 0) return check.unreachable ?? check.problems.join(' ');
  const isOther = agreed && dueOf(check, permit).length > 0 && digestOf(check, permit) !== agreed.digest;
  return isOther ? 'The machine or its parameters have changed since the plan was made. Make it again.' : undefined;
}

export const startPipeline: DriverStep<StartArgs> = {
  name: 'pipeline.start',
  onCrash: 'repeat',
  async run({ node, args, signal, note, write }, kit): Promise<Outcome<never>> {
    const { pipeline, permit, agreed } = args;
    const call = { kit, node, signal };
    const findings = await checkNode(call, { pipeline, permit, files: true });
    const { check, taken } = findings;
    write((tx) => storeFindings(tx, call, findings));
    if (taken) write(adopt(call, taken));
    const objection = objectionTo(check, args);
    if (objection && !agreed) return { kind: 'failed', error: objection };
    if (objection) {
      // Nothing was touched, so the node goes back to its state and not into maintenance.
      const last_error = printable(maskUrls(`Nothing was changed. ${objection}`));
      note({ kind: 'step', severity: 'error', message: last_error });
      return { kind: 'done', change: { last_error } };
    }
    const losses = dueOf(check, permit)
      .filter(({ destroys }) => destroys)
      .map(describe);
    const destroy = permit.data && (!agreed || losses.length > 0);
    const terms = { permit, planned: agreed !== null, destroy, ...(agreed && destroy && { losses }) };
    const stages = PIPELINES[pipeline]
      .filter((stage) => agreed || STAGES[stage].kind !== 'hook')
      .map((stage) => plan(startStage, { ...terms, stage }, { title: `Stage ${stage}` }));
    const finish = agreed
      ? [plan(finishPipeline, { rollout: agreed.rollout, left: false }, { title: 'Check the result' })]
      : [];
    // Only now is the BMC's login sure to be the present one. A deploy has made this check itself.
    const serial = agreed && configures(pipeline) ? serialCheck(call) : [];
    return { kind: 'done', insert: [...serial, ...stages, ...finish] };
  },
};

/** Its list is read only now, since an earlier task may have set it. */
const startStage: DriverStep<Terms & { stage: StageName }> = {
  name: 'pipeline.stage',
  onCrash: 'repeat',
  async run({ node, args, note }, kit): Promise<Outcome<never>> {
    const declared = await declaredFor(kit.store.read, kit, node);
    const { params } = declared;
    const reason = skipped(args.stage, params) ?? barred(args.stage, args.permit);
    const tasks = tasksOf(args.stage, declared);
    debug({ params, note }, () => {
      const { parameters } = showParameters(declared, {});
      const prefix = args.stage.replace(/-.*/, '');
      const used = parameters.filter(({ name }) => name.includes(prefix) && !name.includes('-current-'));
      const values = used.map(({ name, value, sources }) => `${name}=${JSON.stringify(value)} (${sources.join(', ')})`);
      return `${args.stage} ${reason ? `is skipped: ${reason}` : `has the tasks ${tasks.join(', ')}`}. ${values.join(' ')}`;
    });
    return reason ? DONE : { kind: 'done', insert: tasks.map((task) => planPipelineTask({ ...args, task })) };
  },
};

/** Why a custom task is passed over. A hook never is: going on without a drain would do harm. */
function reasonToLeave(turn: Turn<Json>): string | undefined {
  const { args, permit, node, memory } = turn;
  if (memory !== undefined) return undefined;
  const tasks = withPrerequisites(args.task, args.stage, turn);
  const objection =
    !turn.destroy && tasks.some(({ destroys_data }) => destroys_data) && `${args.task} would destroy data`;
  if (STAGES[args.stage].kind === 'hook') {
    if (objection) throw invalid(`${objection}.`);
    return undefined;
  }
  if (objection) return objection;
  return !permit.reboot && !hasAgent(node) && tasks.some(runsOnAgent)
    ? `${args.task} needs a reboot into the agent`
    : undefined;
}

const runPipelineTask: DriverStep<TaskArgs, Json> = {
  name: TASK_STEP,
  onCrash: 'look',
  async run(context, kit): Promise<Outcome> {
    const { node, args } = context;
    const { task, stage, once: _, ...terms } = args;
    const turn: Turn<Json> = { ...context, ...(await declaredFor(kit.store.read, kit, node)), ...terms, kit };
    const builtIn = own(BUILT_IN, task);
    if (builtIn) return builtIn.run(turn);
    const custom = customTask(task, stage, turn);
    if (!custom) return { kind: 'failed', error: 'This release has no such task.' };
    const reason = reasonToLeave(turn);
    return reason ? leave(turn, reason) : runCustom(turn as Turn<Memory>, custom);
  },
};

const finishPipeline: DriverStep<{ rollout: string; left: boolean }> = {
  name: 'pipeline.finish',
  onCrash: 'repeat',
  async run({ node, args, signal, write }, kit): Promise<Outcome<never>> {
    if (node.netboot === 'agent' && !args.left) {
      const leaving: readonly PlannedStep[] =
        node.target_provision_state === 'active' ? kit.interfacesOf(node).boot.toDisk : [POWER_OFF];
      return {
        kind: 'done',
        insert: [...leaving, plan(finishPipeline, { ...args, left: true }, { title: 'Check the result' })],
      };
    }
    const call = { kit, node, signal };
    const findings = await checkNode(call, { pipeline: 'universal-hardware', files: false });
    write((tx) => storeFindings(tx, call, findings));
    write((tx) => updateRecord(tx, kit, node.uuid, (record) => ({ ...record, finished: args.rollout })));
    return DONE;
  },
};

export const HARDWARE_STEPS: readonly DriverStep<JsonObject, Json>[] = [
  startPipeline,
  startStage,
  runPipelineTask,
  finishPipeline,
];
