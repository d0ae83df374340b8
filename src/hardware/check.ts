/** Looking at a machine, out of band, and saying how it differs from what is declared. It changes nothing there. */
import type { Call } from '../drivers/interfaces.ts';
import { machineOf } from '../drivers/redfish/bmc.ts';
import type { Check, Difference, Permit, StagedDifference } from '../model/hardware/check.ts';
import { barred, permitFor, verdictOf } from '../model/hardware/check.ts';
import { runsOnAgent } from '../model/hardware/content.ts';
import type { Identity, NodeHardware, Pending } from '../model/hardware/params.ts';
import { withValues } from '../model/hardware/params.ts';
import type { PipelineName, StageName } from '../model/hardware/stages.ts';
import { PIPELINES, RESETS, STAGES } from '../model/hardware/stages.ts';
import { skipped, tasksOf, withPrerequisites } from '../model/hardware/tasks.ts';
import { own } from '../model/json.ts';
import { invalid, isOutage, messageOf, Problem } from '../model/problem.ts';
import { timestamp } from '../model/time.ts';
import { Snapshot } from '../protocols/redfish/snapshot.ts';
import type { Tx } from '../store/engine.ts';
import { readFacts, writeFacts } from '../store/facts.ts';
import { record as journal } from '../store/journal.ts';
import { nodes } from '../store/tables.ts';
import { filesOf, inputsOf } from './custom/job.ts';
import { runtimeOf } from './custom/remote.ts';
import { declaredFor, identityOf, premiseOf, updateRecord } from './declared.ts';
import type { Subject } from './subject.ts';
import { hasAgent, hasRedfish } from './subject.ts';
import { after, takenChange } from './tasks/access.ts';
import { BUILT_IN } from './tasks/built-in.ts';

interface CheckOptions {
  readonly pipeline: PipelineName;
  /** Also fetch and check the firmware that would be flashed. */
  readonly files: boolean;
  /** By default, the most that the node's state allows. */
  readonly permit?: Permit;
}

interface Findings {
  readonly check: Check;
  readonly identity: Identity | null;
  /** A change of login that the BMC took, and that its run did not live to see. */
  readonly taken: Pending | undefined;
}

/** Nothing can be read of what a script would do, so it counts as a change until its stage's flag is set. */
function compareCustom(subject: Subject, stage: StageName, name: string): Difference[] {
  const { kit, node } = subject;
  const tasks = withPrerequisites(name, stage, subject);
  for (const task of tasks) {
    if (task.image) runtimeOf(subject, task);
    inputsOf(subject, task);
    filesOf(subject, task);
  }
  const boots = tasks.some(runsOnAgent) && !hasAgent(node);
  const problems = boots && node.provision_state !== 'enroll' ? kit.interfacesOf(node).boot.validate(subject) : [];
  if (problems.length > 0) throw invalid(`It needs the agent. ${problems.join(' ')}`);
  const destroys = tasks.some(({ destroys_data }) => destroys_data);
  if (STAGES[stage].kind !== 'hook')
    return [{ kind: 'task', name, have: null, want: null, unseen: true, reboots: boots, destroys }];
  if (destroys) throw invalid(`It destroys data, and a task of the stage ${stage} runs on deployed machines too.`);
  return [];
}

/** The node's own parameters that the pipeline would clear before it compares anything. */
const flagsToClear = (subject: Subject, pipeline: PipelineName): StagedDifference[] =>
  PIPELINES[pipeline].flatMap((stage) =>
    tasksOf(stage, subject)
      .flatMap((task) => own(RESETS, task) ?? [])
      .filter((name) => name in subject.record.values)
      .map((name) => ({ stage, kind: 'flag', name, have: 'set', want: null, unseen: true })),
  );

export async function checkNode(call: Call, options: CheckOptions): Promise<Findings> {
  const { pipeline, files, permit = permitFor(call.node, pipeline, true) } = options;
  const { kit, node, signal } = call;
  const problems: string[] = [];
  let unreachable: string | null = null;
  async function trying<T>(work: () => Promise<T>, object: (message: string) => unknown): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      if (error.kind === 'invalid') object(messageOf(error));
      else unreachable ??= messageOf(error);
      return undefined;
    }
  }

  const stored: Subject = { ...call, ...(await declaredFor(kit.store.read, kit, node)) };
  const taken = await takenChange(stored);
  const reached = taken ? after(stored, taken) : stored;
  const snapshot = hasRedfish(reached) ? machineOf(reached, Snapshot) : undefined;
  const system = await trying(
    async () => snapshot?.system(),
    (message) => problems.push(message),
  );
  const identity =
    identityOf(system?.text('Manufacturer'), system?.text('Model'), system?.text('SerialNumber')) ??
    stored.record.identity;
  const amended = async (change: (record: NodeHardware) => NodeHardware): Promise<Subject> => ({
    ...reached,
    ...(await declaredFor(kit.store.read, kit, node, () => change({ ...reached.record, identity }))),
    snapshot,
  });
  const isKnown = JSON.stringify(identity) === JSON.stringify(stored.record.identity);
  const present = isKnown ? { ...reached, snapshot } : await amended((record) => record);
  const flags = flagsToClear(present, pipeline);
  const cleared = Object.fromEntries(flags.map(({ name }) => [name, null]));
  const subject = flags.length > 0 ? await amended((record) => withValues(record, cleared)) : present;

  async function compare(stage: StageName, task: string): Promise<StagedDifference[]> {
    const held = skipped(stage, subject.params);
    const builtIn = own(BUILT_IN, task);
    if (held && !builtIn) return [];
    const idle = held ?? barred(stage, permit);
    const standsAs: Difference[] = [];
    // What cannot be done is no obstacle where it will not be tried. It is still a way in which the machine differs.
    const object = (message: string): unknown =>
      idle
        ? standsAs.push({
            kind: 'stage',
            name: stage,
            have: message,
            want: 'as declared',
            unseen: node.provision_state === 'enroll',
          })
        : problems.push(`${task}: ${message}`);
    const found = await trying(
      async () =>
        builtIn ? builtIn.compare?.(subject, { files: files && !idle }) : compareCustom(subject, stage, task),
      object,
    );
    return (found ?? standsAs).map((difference) => ({ ...difference, stage, held: held ?? difference.held }));
  }

  const stages = unreachable ? [] : PIPELINES[pipeline];
  const compared = await Promise.all(
    stages.flatMap((stage) => tasksOf(stage, subject).map((task) => compare(stage, task))),
  );
  const work = (kind: string, name: string, stage: StageName): StagedDifference => ({
    stage,
    kind,
    name,
    have: null,
    want: null,
    unseen: true,
  });
  const differences = [
    ...(taken ? [work('BMC login', 'that an interrupted run had changed', 'ipmi-configure')] : []),
    ...(pipeline === 'universal-discover' ? [work('inventory', 'of the machine', 'ipmi-inventory')] : []),
    ...flags,
    ...compared.flat(),
  ];
  const gone = subject.record.profiles.flatMap((name) => subject.library.missing('profile', name));
  const found = {
    pipeline,
    premise: premiseOf(present),
    differences,
    problems: [...gone, ...problems.sort()],
    unreachable,
  };
  return { check: { ...found, at: timestamp(Date.now()), verdict: verdictOf(found) }, identity, taken };
}

export const kindOf = (pipeline: PipelineName): 'hardware_check' | 'hardware_preview' =>
  pipeline === 'universal-hardware' ? 'hardware_check' : 'hardware_preview';

/** The unit must have read the node. The journal hears of drift when it begins. */
export async function storeFindings(tx: Tx, { kit, node }: Call, { check, identity }: Findings): Promise<undefined> {
  const kind = kindOf(check.pipeline);
  const last = await readFacts(tx, node.uuid, kind);
  await writeFacts(tx, node.uuid, kind, check);
  if (identity) await updateRecord(tx, kit, node.uuid, (record) => ({ ...record, identity }));
  if (
    kind === 'hardware_check' &&
    check.verdict === 'drifted' &&
    last?.verdict === 'in_step' &&
    last.premise === check.premise
  ) {
    const names = check.differences.filter(({ unseen }) => !unseen).map(({ name }) => name);
    await journal(tx, node.uuid, {
      kind: 'monitoring',
      severity: 'warning',
      message: `Drifted from its profiles: ${names.join(', ')}`,
    });
  }
}

/** Holds no lock meanwhile. */
export async function checkAndStore(call: Call, options: CheckOptions): Promise<Check> {
  const findings = await checkNode(call, options);
  await call.kit.store.write(async (tx) => (await nodes.get(tx, call.node.uuid)) && storeFindings(tx, call, findings));
  return findings.check;
}
