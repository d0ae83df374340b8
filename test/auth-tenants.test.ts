import { expect, test } from 'vitest';
import { fileWith, guardedServer } from './support/logins.ts';

async function site(values?) {
  const server = await guardedServer(values);
  const holders = { leased: { owner: 'blue', lessee: 'green' }, other: { owner: 'red' }, spare: {} };
  for (const [at, [name, held]] of Object.entries(holders).entries()) {
    const driver_info = { address: 'bmc-of-the-owner', password: 'hunter2' };
    const { uuid } = await server.admin.enrol({ name, ...held, resource_class: 'small', driver_info });
    await server.admin.ok('POST', '/v1/ports', { node_uuid: uuid, address: `52:54:00:00:00:0${at}` });
  }
  return server;
}

test("lists hold only a project's own, whatever the filter", async () => {
  const { as } = await site();
  const names = async (api, query = '') => (await api.ok('GET', `/v1/nodes${query}`)).nodes.map(({ name }) => name);
  expect(await names(await as('reader'))).toEqual(['leased', 'other', 'spare']);
  expect(await names(await as('admin', 'nobody'))).toEqual([]);
  for (const project of ['blue', 'green']) {
    const api = await as('admin', project);
    expect([await names(api), await names(api, '/detail'), await names(api, '?owner=red')]).toEqual([
      ['leased'],
      ['leased'],
      [],
    ]);
    expect((await api.call('GET', '/v1/nodes?project=red')).status).toBe(403);
    expect((await api.ok('GET', '/v1/ports')).ports.map(({ address }) => address)).toEqual(['52:54:00:00:00:00']);
    expect((await api.ok('GET', '/v1/ports?address=52:54:00:00:00:01')).ports).toEqual([]);
  }
});

test('paging and sorting give away nothing that a project may not see', async () => {
  const { as, admin } = await site();
  const lessee = await as('admin', 'green');
  const status = async (path) => (await lessee.call('GET', path)).status;
  expect(await status(`/v1/nodes?marker=${(await admin.node('other')).uuid}`)).toBe(404);
  expect(await status(`/v1/nodes?marker=${(await admin.node('leased')).uuid}`)).toBe(200);
  expect(await status('/v1/nodes?sort_key=last_error')).toBe(403);
  expect(await status('/v1/chassis/00000000-0000-4000-8000-000000000001/nodes')).toBe(200);
});

test('what a project may not patch on a node, it may not create the node with', async () => {
  const { call } = await (await site()).as('admin', 'blue');
  const create = async (fields) => (await call('POST', '/v1/nodes', { driver: 'fake-hardware', ...fields })).status;
  const tries = [{}, { shard: 'a' }, { conductor_group: 'a' }, { disable_power_off: true }];
  expect(await Promise.all(tries.map(create))).toEqual([201, 403, 403, 403]);
});

test("another project's node cannot be told from one that does not exist", async () => {
  const { as, admin } = await site();
  const api = await as('admin', 'blue');
  const { uuid } = await admin.node('other');
  const ask = async () => {
    const answers = await Promise.all([
      api.call('GET', '/v1/nodes/other'),
      api.call('DELETE', `/v1/nodes/${uuid}`),
      api.patch('other', 'remove', '/extra/absent'),
      api.call('GET', '/v1/ports?node=other'),
      api.call('GET', '/v1/nodes?parent_node=other'),
      api.call('POST', '/v1/allocations', { resource_class: 'small', candidate_nodes: ['other'] }),
    ]);
    return answers.map(({ status, fault }) => [status, fault]);
  };
  const whileItExists = await ask();
  expect(whileItExists.map(([status]) => status)).toEqual([404, 404, 404, 404, 404, 400]);
  await admin.ok('DELETE', '/v1/nodes/other');
  expect(await ask()).toEqual(whileItExists);
});

test('a lessee sees nothing of the BMC, and nobody its password', async () => {
  const { as } = await site();
  const [owner, lessee] = [await as('reader', 'blue'), await as('admin', 'green')];
  expect((await owner.node('leased')).driver_info).toEqual({ address: 'bmc-of-the-owner', password: '******' });
  const redacted = (field) => `** Redacted - requires baremetal:node:get:${field} permission. **`;
  for (const node of [
    await lessee.node('leased'),
    (await lessee.ok('GET', '/v1/nodes/detail')).nodes[0],
    (await lessee.patch('leased', 'add', '/extra/a', 1)).body,
  ]) {
    expect(node).toMatchObject({
      driver_info: { content: redacted('driver_info') },
      driver_internal_info: { content: redacted('driver_internal_info') },
      last_error: redacted('last_error'),
      reservation: redacted('reservation'),
    });
  }
  expect((await lessee.ok('GET', '/v1/nodes/leased/states')).last_error).toBe(redacted('last_error'));
});

test('each field of a node has its own rule', async () => {
  const { as } = await site();
  const callers = [
    await as('member'),
    await as('manager', 'blue'),
    await as('member', 'blue'),
    await as('member', 'green'),
  ];
  for (const [path, value, expected] of [
    ['/extra/a', 1, [200, 200, 200, 200]],
    ['/driver_info/a', 1, [200, 200, 200, 403]],
    ['/lessee', 'green', [200, 200, 200, 403]],
    ['/driver', 'fake-hardware', [200, 200, 403, 403]],
    ['/owner', 'blue', [200, 403, 403, 403]],
    ['/automated_clean', 'false', [403, 403, 403, 403]],
  ]) {
    const statuses = [];
    for (const api of callers) statuses.push((await api.patch('leased', 'add', path, value)).status);
    expect([path, statuses]).toEqual([path, expected]);
  }
});

test('what a project makes is its own', async () => {
  const api = await (await site()).as('admin', 'blue');
  expect((await api.enrol()).owner).toBe('blue');
  expect((await api.call('POST', '/v1/nodes', { driver: 'fake-hardware', owner: 'red' })).status).toBe(400);
  expect((await api.ok('POST', '/v1/allocations', { resource_class: 'small' })).owner).toBe('blue');
  expect((await api.call('POST', '/v1/allocations', { resource_class: 'small', owner: 'red' })).status).toBe(403);
});

test('a policy file changes what a route allows, and a bad one stops the start', async () => {
  const rule = '"baremetal:node:set_maintenance": "role:technician or rule:ops"\nops: "rule:admin_api"\n';
  const { as } = await site({ 'oslo_policy.policy_file': fileWith(rule) });
  const status = async (api) => (await api.call('PUT', '/v1/nodes/spare/maintenance', {})).status;
  expect([await status(await as('member')), await status(await as('admin'))]).toEqual([403, 202]);
  const path = fileWith('{"a": "rule:a"}');
  await expect(site({ 'oslo_policy.policy_file': path })).rejects.toThrow(`${path}: the rule "a" depends on itself`);
});

test("steps do not reach another project's child node", async () => {
  const { as, admin } = await site();
  await admin.patch('other', 'add', '/parent_node', 'leased');
  await admin.move('leased', 'manage');
  const clean_steps = [{ interface: 'power', step: 'power_off', execute_on_child_nodes: true }];
  const owner = await as('admin', 'blue');
  const order = () => owner.call('PUT', '/v1/nodes/leased/states/provision', { target: 'clean', clean_steps });
  expect((await order()).status).toBe(403);
  await admin.patch('other', 'add', '/owner', 'blue');
  expect((await order()).status).toBe(202);
});
