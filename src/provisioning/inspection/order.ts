import type { Order } from '../../conductor/conductor.ts';
import { plan } from '../../conductor/step.ts';
import { timestamp } from '../../model/time.ts';
import type { Job } from '../services.ts';
import { assertValid } from '../validation.ts';
import { finishInspection } from './steps.ts';

export function inspectionOrder(job: Job): Order {
  const { kit, node } = job;
  assertValid(kit, node, 'inspect', ['power', 'inspect']);
  const work = kit.interfacesOf(node).inspect.inspect(job);
  return {
    change: { inspection_started_at: timestamp(Date.now()), inspection_finished_at: null },
    workflow: {
      ...work,
      steps: [...work.steps, plan(finishInspection, {}, { title: 'Finish the inspection' })],
      finish: 'done',
    },
  };
}
