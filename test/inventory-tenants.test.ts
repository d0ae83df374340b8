import { expect, test } from 'vitest';
import { mac, set } from './support/inventory.ts';
import { guardedServer } from './support/logins.ts';

async function site() {
  const server = await guardedServer();
  const { admin } = server;
  const nodes = { missing: crypto.randomUUID() };
  for (const [name, owner] of Object.entries({ first: 'blue', second: 'blue', foreign: 'red' })) {
    nodes[name] = (await admin.enrol({ name, owner })).uuid;
    await admin.ok('PUT', `/v1/nodes/${name}/states/power`, { target: 'power off' });
    await admin.settled(name);
  }
  return { ...server, nodes };
}

test("a project keeps a node's parts on its own nodes, and learns nothing of the others", async () => {
  const { as, nodes } = await site();
  const [blue, red] = [await as('admin', 'blue'), await as('admin', 'red')];
  for (const [kind, fields] of Object.entries({
    ports: { address: mac(1) },
    portgroups: {},
    'volume/connectors': { type: 'iqn', connector_id: 'iqn.a' },
    'volume/targets': { volume_type: 'iscsi', volume_id: 'v', boot_index: 0 },
  })) {
    const { uuid } = await blue.ok('POST', `/v1/${kind}`, { node_uuid: nodes.first, ...fields });
    const path = `/v1/${kind}/${uuid}`;
    for (const node_uuid of [nodes.foreign, nodes.missing]) {
      expect((await blue.call('POST', `/v1/${kind}`, { node_uuid, ...fields })).status, kind).toBe(403);
      expect((await blue.call('PATCH', path, set('/node_uuid', node_uuid))).status, kind).toBe(403);
    }
    expect((await blue.ok('PATCH', path, set('/node_uuid', nodes.second))).node_uuid).toBe(nodes.second);
    for (const hidden of [path, `/v1/nodes/second/${kind}`]) expect((await red.call('GET', hidden)).status).toBe(404);
    expect(Object.values(await red.ok('GET', `/v1/${kind}`))).toEqual([[]]);
  }
  expect((await red.call('POST', '/v1/ports', { node_ident: 'first', address: mac(2) })).status).toBe(403);
});

test("a target's properties are for administrators", async () => {
  const { as, admin, nodes } = await site();
  const target = {
    node_uuid: nodes.first,
    volume_type: 'iscsi',
    volume_id: 'v',
    boot_index: 0,
    properties: { lun: 1 },
  };
  await admin.ok('POST', '/v1/volume/targets', target);
  const seenBy = async (role) =>
    Object.keys((await (await as(role, 'blue')).ok('GET', '/v1/volume/targets?detail=true')).targets[0].properties);
  expect([await seenBy('admin'), await seenBy('member')]).toEqual([['lun'], ['redacted_contents']]);
});

test("a project's managers can run its own runbooks, its members public ones, and neither any other", async () => {
  const { as, admin } = await site();
  const [manager, member] = [await as('manager', 'blue'), await as('member', 'blue')];
  const steps = [{ interface: 'bios', step: 'factory_reset', order: 1 }];
  const others = { public: { public: true }, red: { owner: 'red' }, system: {} };
  for (const [name, fields] of Object.entries(others)) {
    await admin.ok('POST', '/v1/runbooks', { name, steps, ...fields });
  }
  for (const fields of [others.public, others.red]) {
    expect((await manager.call('POST', '/v1/runbooks', { name: 'own', steps, ...fields })).status).toBe(400);
  }
  expect((await manager.ok('POST', '/v1/runbooks', { name: 'own', steps })).owner).toBe('blue');
  expect((await manager.call('PATCH', '/v1/runbooks/own', set('/public', true))).status).toBe(403);
  expect((await manager.call('PUT', '/v1/runbooks/public/traits/CUSTOM_A')).status).toBe(403);
  expect((await member.ok('GET', '/v1/runbooks')).runbooks.map(({ name }) => name)).toEqual(['public', 'own']);

  await admin.ok('PUT', '/v1/nodes/first/traits/CUSTOM_A');
  await admin.move('first', 'manage');
  const answers = [];
  for (const runbook of ['own', 'public', 'red', 'system']) {
    await admin.ok('PUT', `/v1/runbooks/${runbook}/traits/CUSTOM_A`);
    const order = { target: 'clean', runbook };
    if (runbook === 'own')
      expect((await member.call('PUT', '/v1/nodes/first/states/provision', order)).status).toBe(403);
    const user = runbook === 'public' ? member : manager;
    answers.push((await user.call('PUT', '/v1/nodes/first/states/provision', order)).status);
    await admin.settled('first');
  }
  expect(answers).toEqual([202, 202, 404, 404]);
});
