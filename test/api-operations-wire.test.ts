import { expect, test } from 'vitest';
import { testServer } from './support/server.ts';

const at = (minor) => ({ version: `1.${minor}` });

test('the standard version header is read, and wins over the legacy one', async () => {
  const { call } = await testServer();
  const ask = (value, version = '') =>
    call('GET', '/v1/nodes', undefined, { version, headers: { 'openstack-api-version': value } });
  expect((await ask('compute 2.1, Baremetal 1.50', '1.20')).headers).toMatchObject({
    'x-openstack-ironic-api-version': '1.50',
    'openstack-api-version': 'baremetal 1.50',
  });
  expect((await ask('compute 2.1', '1.20')).headers['x-openstack-ironic-api-version']).toBe('1.20');
  expect((await ask('baremetal latest')).headers['x-openstack-ironic-api-version']).toBe('1.115');
  for (const bad of ['baremetal 1.999', 'baremetal one']) expect((await ask(bad)).status).toBe(406);
});

test('.json is a suffix before 1.91, and part of the name from then on', async () => {
  const { call, enrol } = await testServer();
  await enrol({ name: 'a' });
  await enrol({ name: 'a.json' });
  expect((await call('GET', '/v1/nodes/a.json', undefined, at(90))).body.name).toBe('a');
  expect((await call('GET', '/nodes/a.json/', undefined, at(91))).body.name).toBe('a.json');
  expect((await call('GET', '/v1/nodes.json', undefined, at(91))).status).toBe(404);
  expect((await call('GET', '/v1/nodes.json', undefined, { version: 'junk' })).status).toBe(406);
});

test('the request id has a second header from 1.107, on refusals too', async () => {
  const { call } = await testServer();
  expect((await call('GET', '/v1/nodes', undefined, at(106))).headers).not.toHaveProperty('x-openstack-request-id');
  for (const path of ['/v1/nodes', '/v1/nodes/absent', '/v1/absent']) {
    const { headers } = await call('GET', path, undefined, at(107));
    expect(headers['x-openstack-request-id']).toMatch(/^req-/);
    expect(headers['x-openstack-request-id']).toBe(headers['openstack-request-id']);
  }
});

test('unusual methods and unknown paths get the statuses that Ironic 21.4 gives', async () => {
  const { call } = await testServer();
  const statuses = (method) =>
    Promise.all(['/v1', '/v1/nodes', '/v1/absent'].map(async (path) => (await call(method, path)).status));
  expect(await statuses('OPTIONS')).toEqual([200, 200, 200]);
  for (const method of ['HEAD', 'TRACE', 'PROPFIND', 'PUT']) expect(await statuses(method)).toEqual([405, 405, 404]);
  for (const method of ['HEAD', 'OPTIONS', 'PUT']) expect((await call(method, '/')).status).toBe(200);
  expect((await call('HEAD', '/v1/nodes')).headers.allow).toBe('GET, POST');
  expect((await call('GET', '/v1/absent', undefined, at(999))).status).toBe(406);
});
