import { expect, test } from 'vitest';
import { aNode } from '../../test/support/records.ts';
import { transition } from './lifecycle.ts';
import { isBusy, STATE_NAMES, STATES } from './states.ts';

test('every state can be reached, and every run can end in failure', () => {
  const reached = new Set(['enroll']);
  for (const state of reached) for (const next of Object.values(STATES[state].on)) reached.add(next);
  expect([...reached].sort()).toEqual([...STATE_NAMES].sort());
  expect(STATE_NAMES.filter((state) => isBusy(state) && !STATES[state].on.fail)).toEqual([]);
});

test('every waiting state has an activity to time out by, and a way to resume', () => {
  const waiting = STATE_NAMES.filter((state) => STATES[state].phase === 'waiting');
  expect(waiting).toHaveLength(5);
  for (const state of waiting) expect(STATES[STATES[state].on.resume].activity).toBe(STATES[state].activity ?? 'some');
});

test('a failed cleaning keeps its target, and takes the node out of use', () => {
  const cleaning = aNode({ provision_state: 'cleaning', target_provision_state: 'manageable', last_error: 'Why' });
  expect(transition(cleaning, 'fail', 0)).toMatchObject({
    provision_state: 'clean failed',
    target_provision_state: 'manageable',
    provision_updated_at: '1970-01-01T00:00:00.000000+00:00',
    maintenance: true,
    maintenance_reason: 'Why',
    fault: 'clean failure',
  });
});
