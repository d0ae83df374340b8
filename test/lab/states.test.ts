import { expect, test } from 'vitest';
import { STATES } from '../../src/model/states.ts';
import { run } from '../support/programs.ts';

const DUMP = 'import json; from ironic.common.states import machine; print(json.dumps(list(machine)))';

test("our state table has every transition of Debian's Ironic", async () => {
  const transitions = JSON.parse(await run(['/usr/bin/python3', '-c', DUMP]));
  expect(transitions.length).toBeGreaterThan(60);
  // Later releases of Ironic call this event "fail".
  const ours = ([from, event]) => STATES[from].on[event === 'error' ? 'fail' : event];
  expect(transitions.filter((transition) => ours(transition) !== transition[2])).toEqual([]);
});
