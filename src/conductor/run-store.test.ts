import { expect, test } from 'vitest';
import { testStore } from '../../test/support/database.ts';
import { aNode } from '../../test/support/records.ts';
import { nodes } from '../store/tables.ts';
import { begin } from './progress.ts';
import { claimRun, release, reload, save } from './run-store.ts';

test('one of several claimants gets a run, and an older fence is worthless even to the same owner', async () => {
  const store = await testStore();
  const node = aNode();
  const owner = (name) => ({ uuid: name, hostname: name });
  const { run: first } = await store.write(async (tx) => {
    await nodes.insert(tx, node);
    const workflow = { steps: [{ name: 'a', args: {} }], finish: null };
    const begun = begin({ node, run: null, notes: [] }, workflow, { uuid: 'run', actor: null }, owner('one'), 0);
    return save(tx, { node, run: null }, begun, { conductor: 'one', actor: null });
  });
  await store.write((tx) => release(tx, first, true));

  const claims = await Promise.all(
    [1, 2, 3].map(() => store.write((tx) => claimRun(tx, node.uuid, 'run', owner('one')))),
  );
  expect(claims.filter(Boolean)).toMatchObject([{ run: { owner: 'one', fence: first.fence + 1, interrupted: true } }]);
  expect(await store.write((tx) => reload(tx, first))).toBeUndefined();
});
