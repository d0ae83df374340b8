import { expect, test } from 'vitest';
import { nodes } from '../src/store/tables.ts';
import { testServer } from './support/server.ts';

async function fleet() {
  const api = await testServer();
  const change = (name, fields) =>
    api.services.store.write(async (tx) => {
      const node = await nodes.find(tx, { name });
      await nodes.update(tx, node, { ...node, ...fields });
    });
  return {
    ...api,
    change,
    /** A node that is free for an allocation, unless `fields` spoil that. */
    async add(name, fields = {}) {
      const node = await api.enrol({ name, resource_class: 'large' });
      await change(name, { provision_state: 'available', power_state: 'power off', ...fields });
      return node.uuid;
    },
    async allocate(fields = {}) {
      const { uuid } = await api.ok('POST', '/v1/allocations', { resource_class: 'large', ...fields });
      return api.ok('GET', `/v1/allocations/${uuid}`);
    },
  };
}

test('concurrent allocations never share a node', async () => {
  const { add, allocate } = await fleet();
  for (let index = 0; index < 12; index++) await add(`n${index}`);
  const made = await Promise.all(Array.from({ length: 20 }, () => allocate()));
  const held = made.flatMap(({ node_uuid }) => node_uuid ?? []);
  expect([held.length, new Set(held).size]).toEqual([12, 12]);
  expect(made.filter(({ state }) => state === 'error')).toHaveLength(8);
});

test('an allocation goes by traits, candidates, owner or lessee, and its own name', async () => {
  const { add, allocate, node } = await fleet();
  await add('plain');
  const [gpu, named, candidate, leased] = [
    await add('gpu', { traits: ['CUSTOM_GPU'] }),
    await add('named'),
    await add('candidate'),
    await add('leased', { lessee: 'p' }),
  ];
  expect((await allocate({ name: 'named' })).node_uuid).toBe(named);
  expect((await allocate({ owner: 'p' })).node_uuid).toBe(leased);
  expect((await allocate({ candidate_nodes: ['named', 'candidate'] })).node_uuid).toBe(candidate);
  const { uuid, node_uuid } = await allocate({ traits: ['CUSTOM_GPU'] });
  expect(node_uuid).toBe(gpu);
  expect(await node('gpu')).toMatchObject({
    instance_uuid: uuid,
    allocation_uuid: uuid,
    instance_info: { traits: ['CUSTOM_GPU'] },
  });
});

test('a failed one counts the nodes that each condition ruled out', async () => {
  const { add, allocate } = await fleet();
  await add('a', { power_state: null });
  await add('b', { power_state: null });
  await add('c', { maintenance: true });
  await add('d');
  expect((await allocate({ traits: ['CUSTOM_GPU'] })).last_error).toContain(
    'Ruled out: 2 with an unknown power state, 1 in maintenance, 1 without the trait CUSTOM_GPU.',
  );
});

test('one that finds its node locked is taken up later by the conductor', async () => {
  const { add, allocate, change, ok } = await fleet();
  const node_uuid = await add('n', { reservation: 'someone' });
  const { uuid, state } = await allocate();
  expect(state).toBe('allocating');
  await change('n', { reservation: null });
  await expect.poll(() => ok('GET', `/v1/allocations/${uuid}`)).toMatchObject({ state: 'active', node_uuid });
});

test('it cannot be deleted under a deployed node, and goes with the instance', async () => {
  const { add, allocate, move, call, patch } = await fleet();
  await add('n');
  const first = await allocate();
  await patch('n', 'remove', '/instance_uuid');
  expect((await call('GET', `/v1/allocations/${first.uuid}`)).status).toBe(404);

  const { uuid } = await allocate();
  await move('n', 'active');
  expect((await call('DELETE', '/v1/nodes/n/allocation')).status).toBe(409);
  expect(await move('n', 'deleted')).toMatchObject({ instance_uuid: null, allocation_uuid: null });
  expect((await call('GET', `/v1/allocations/${uuid}`)).status).toBe(404);
});
