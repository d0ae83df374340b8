import { expect, test } from 'vitest';
import { testStore } from '../../test/support/database.ts';
import { aNode } from '../../test/support/records.ts';
import { createLog } from '../platform/log.ts';
import { readJournal } from '../store/journal.ts';
import { nodes } from '../store/tables.ts';
import { Traffic } from './traffic.ts';

test("a flood reaches a node's journal as a few entries, and costs another node nothing", async () => {
  const store = await testStore();
  const [flooded, other] = [aNode(), aNode()];
  for (const node of [flooded, other]) await store.write((tx) => nodes.insert(tx, node));
  const traffic = new Traffic(store, createLog('silent'));
  for (let count = 0; count < 5000; count++) {
    traffic.note(flooded.uuid, { kind: 'dhcp', message: `request ${count}` });
    traffic.note(other.uuid, { kind: 'dhcp', message: 'the same request' });
  }
  const entries = async (node) => (await readJournal(store.read, node.uuid, 1000)).length;
  await expect.poll(async () => [await entries(flooded), await entries(other)]).toEqual([20, 1]);
});

test('a client that has hung up is logged as a stranger, not as an error', async () => {
  const lines = [];
  const log = { info: (_, message) => lines.push(message), error: ({ err }) => lines.push(err) };
  new Traffic(await testStore(), log).noteFrom(undefined, { kind: 'http', message: 'Asked for a.raw' });
  await expect.poll(() => lines).toEqual(['Asked for a.raw']);
});
