import { expect, onTestFinished, vi } from 'vitest';
import { COMMON_STEPS } from '../../src/drivers/common-steps.ts';
import { IMPLEMENTATIONS } from '../../src/drivers/implementations.ts';
import { ALL_STEPS } from '../../src/server/services.ts';
import { testServer } from './server.ts';

const offered = Object.entries(IMPLEMENTATIONS).flatMap(([kind, byName]) =>
  Object.entries(byName).flatMap(([name, { steps = {} }]) =>
    Object.entries(steps).map(([step, code]) => [code, `${name} ${kind}.${step}`]),
  ),
);

/** Every step in the code, with a name for it. Interfaces that share a step's code share an entry. */
export const STEPS = new Map([
  // The step that runs the offered ones is left out: crashing them crashes it.
  ...ALL_STEPS.filter(({ name }) => name !== 'task.run').map((step) => [step, step.name]),
  ...Object.entries(COMMON_STEPS).map(([name, step]) => [step, name]),
  ...offered.reverse(),
]);

export const MOMENTS = ['before its effect', 'between effect and commit'];

/**
 * Makes the conductor die in each step that it meets, once at each of the moments, and come back under a new lease.
 * A step that is called several times, with different arguments or with something remembered, dies in each such call.
 */
export function crashEveryStep({ cluster, conductor }) {
  const counts = new Map();
  async function die() {
    const [profile] = cluster.members;
    await cluster.lease.end();
    await cluster.keepLease(profile);
    await conductor.executor.rescue();
    return { kind: 'failed', error: 'This came from a dead conductor, and must never be committed.' };
  }
  for (const [step, name] of STEPS) {
    const { run } = step;
    const spy = vi.spyOn(step, 'run').mockImplementation(async (context, tools) => {
      const key = JSON.stringify([name, context.args, context.memory !== undefined], (field, value) =>
        field === 'sealed' ? null : value,
      );
      const moment = MOMENTS[counts.get(key) ?? 0];
      if (!moment) return run(context, tools);
      counts.set(key, MOMENTS.indexOf(moment) + 1);
      if (moment === MOMENTS[1]) await run(context, tools);
      crashed.add(`${name}: ${moment}`);
      return die();
    });
    onTestFinished(() => spy.mockRestore());
  }
}

/** For a step that declares itself unsafe to repeat: both crashes fail the work and ask for a person, and a third try works. */
export async function asksAfterEachCrash(attempt) {
  for (const _ of MOMENTS) expect((await attempt()).last_error).toContain('repeating it is not safe');
  expect((await attempt()).last_error).toBeNull();
}

/** Each step and moment that has been crashed so far. */
export const crashed = new Set();

export const step = (name, args = {}, more = {}) => ({
  interface: name.split('.')[0],
  step: name.split('.')[1],
  args,
  ...more,
});
export const clean = (...clean_steps) => ({ target: 'clean', clean_steps });

export async function crashingServer(settings = {}) {
  const server = await testServer({ 'DEFAULT.log_level': 'error', ...settings });
  crashEveryStep(server.services);
  const act = async (method, path, body?) => {
    await server.ok(method, `/v1/nodes/n/${path}`, body);
    return server.settled('n');
  };
  const reaches = (state) => expect.poll(async () => (await server.node('n')).provision_state).toBe(state);
  return { ...server, act, reaches };
}
