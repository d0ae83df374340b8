import * as z from 'zod';
import { integer } from '../model/parse.ts';
import type { Outcome } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import type { OfferedStep } from './interfaces.ts';
import { ON_REQUEST, offered } from './interfaces.ts';
import { powerSteps } from './power/steps.ts';

const DAY_IN_SECONDS = 86_400;

const power = (target: 'power on' | 'power off' | 'rebooting'): OfferedStep => ({
  priority: ON_REQUEST,
  onCrash: 'repeat',
  run: async ({ node }) =>
    target === 'rebooting' && node.netboot === 'agent'
      ? { kind: 'reboot', resume: 'next' }
      : { kind: 'done', insert: powerSteps(node, target) },
});

/** Steps that every node has, under any interface's name. */
export const COMMON_STEPS: Readonly<Record<string, OfferedStep>> = {
  power_on: power('power on'),
  power_off: power('power off'),
  reboot: power('rebooting'),

  hold: {
    priority: ON_REQUEST,
    onCrash: 'repeat',
    abortable: true,
    run: async ({ memory }) => (memory ? DONE : { kind: 'hold', memory: true }),
  },

  /** For some seconds or, with none given, for the agent's next heartbeat. */
  wait: offered<{ seconds?: number }, { until: number }>({
    priority: ON_REQUEST,
    onCrash: 'repeat',
    abortable: true,
    args: z.strictObject({ seconds: integer(0, DAY_IN_SECONDS).optional() }),
    async run({ node, args: { seconds }, memory, callbacks }): Promise<Outcome<{ until: number }>> {
      const now = Date.now();
      const until = memory?.until ?? now + 1000 * (seconds ?? 0);
      if (seconds === undefined && node.agent && !(memory && callbacks.length > 0)) {
        return { kind: 'wait', reason: "the agent's next heartbeat", memory: { until } };
      }
      if (now >= until) return DONE;
      return { kind: 'wait', reason: `${seconds} s to pass`, pollMs: until - now, alive: true, memory: { until } };
    },
  }),
};
