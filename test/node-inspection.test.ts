/** What `rackwake node manage` and `node inspect` do. The lab's `rack` runs the commands, with a real agent. */
import { expect, test } from 'vitest';
import { connect } from '../src/cli/remote.ts';
import { assertInspectable, inspectNode, manageNode } from '../src/client/journeys.ts';
import { testServer } from './support/server.ts';

const quietly = () => {};

test('a node is managed once, inspected from each idle state, and neither takes it from its use', async () => {
  const server = await testServer();
  const client = await connect({ url: server.url });
  const inspect = async (name) => inspectNode(client, await client.node(name), false, quietly);
  const manage = async (name) => (await manageNode(client, await client.node(name), quietly)).provision_state;
  const inspected = { provision_state: 'manageable', inspection_finished_at: expect.any(String) };
  for (const name of ['a', 'b']) await server.enrol({ name });

  expect(await inspect('a')).toMatchObject(inspected);
  expect(await manage('b')).toBe('manageable');
  await server.move('b', 'provide');
  expect(await manage('b')).toBe('available');
  expect(await inspect('b')).toMatchObject(inspected);

  const node = await client.node('b');
  for (const [change, refusal] of [
    [{ provision_state: 'active' }, 'b is active, so it cannot be inspected'],
    [{ instance_uuid: node.uuid }, 'has been claimed'],
    [{ inspect_interface: 'no-inspect' }, 'Add --agent'],
  ])
    expect(() => assertInspectable({ ...node, ...change }, false)).toThrow(refusal);
  expect(() => assertInspectable({ ...node, inspect_interface: 'no-inspect' }, true)).not.toThrow();
});
