import type { Order } from '../../conductor/conductor.ts';
import { plan } from '../../conductor/step.ts';
import { PROCESS_INVENTORY } from '../../drivers/inspect/steps.ts';
import { timestamp } from '../../model/time.ts';
import type { Job } from '../services.ts';
import { assertValid } from '../validation.ts';
import { checkRulesFile, finishInspection } from './steps.ts';

export function inspectionOrder(job: Job): Order {
  const { kit, node } = job;
  assertValid(kit, node, 'inspect', ['power', 'inspect']);
  const work = kit.interfacesOf(node).inspect.inspect(job);
  const readsFile = kit.settings.inspection_rules.built_in_rules && work.steps.includes(PROCESS_INVENTORY);
  const check = readsFile ? [plan(checkRulesFile, {}, { title: 'Check the built-in rules' })] : [];
  return {
    change: { inspection_started_at: timestamp(Date.now()), inspection_finished_at: null },
    workflow: {
      ...work,
      steps: [...check, ...work.steps, plan(finishInspection, {}, { title: 'Finish the inspection' })],
      finish: 'done',
    },
  };
}
