/** The pipelines that run of themselves: when a machine enrols itself, and before a deploy. */
import { plan } from '../conductor/step.ts';
import { prepareInstaller } from '../drivers/anaconda/steps.ts';
import { bootAgent } from '../drivers/deploy/with-agent.ts';
import { checkImage } from '../drivers/images/steps.ts';
import type { Call, Work } from '../drivers/interfaces.ts';
import type { Permit } from '../model/hardware/check.ts';
import type { PipelineName } from '../model/hardware/stages.ts';
import { parseBoolean } from '../model/parse.ts';
import type { PlannedStep } from '../model/step.ts';
import type { Reader } from '../store/engine.ts';
import { declaredFor } from './declared.ts';
import { startPipeline } from './steps.ts';

/** The steps in which a deploy finds out whether it can work. */
const CHECKS = [checkImage.name, prepareInstaller.name];

const starting = (pipeline: PipelineName, permit: Permit): PlannedStep =>
  plan(startPipeline, { pipeline, permit, agreed: null }, { title: `Pipeline ${pipeline}` });

export async function onDiscovery(db: Reader, { kit, node }: Call): Promise<PlannedStep[]> {
  const { params } = await declaredFor(db, kit, node);
  const permit = { reboot: false, data: false, unverified: true };
  return params.get('universal/on-discovery').map((pipeline) => starting(pipeline, permit));
}

/** They come after the deploy's own checks, so that no volume is lost to a deploy that could never have worked. */
export async function beforeDeploy(db: Reader, call: Call, work: Work): Promise<Work> {
  const { kit, node } = call;
  const pipelines = (await declaredFor(db, kit, node)).params.get('universal/before-deploy');
  if (pipelines.length === 0) return work;
  const keepsData = parseBoolean(String(node.instance_info.preserve_ephemeral)) === true;
  const steps = pipelines.map((pipeline) =>
    starting(pipeline, { reboot: true, data: !keepsData && pipeline !== 'universal-maintenance', unverified: false }),
  );
  const at = work.steps.findLastIndex((step) => CHECKS.includes(step.name)) + 1;
  return { ...work, steps: work.steps.toSpliced(at, 0, ...steps), reboot: work.reboot ?? bootAgent(call) };
}
