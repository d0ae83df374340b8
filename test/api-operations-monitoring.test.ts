import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createApp } from '../src/api/app.ts';
import { OPERATOR_ROUTES } from '../src/api/routes.ts';
import { UNRESTRICTED } from '../src/auth/access.ts';
import { apiAt, testServer } from './support/server.ts';

test('probes need no credentials, and the other operational routes do', async () => {
  const { call } = await testServer({ 'DEFAULT.auth_strategy': 'http_basic' });
  const paths = ['/healthz', '/readyz', '/metrics', '/api/audit', '/api/events', '/api/openapi.json'];
  const statuses = [];
  for (const path of paths) statuses.push((await call('GET', path)).status);
  expect(statuses).toEqual([200, 200, 401, 401, 401, 401]);
  expect((await call('HEAD', '/healthz')).status).toBe(200);
});

test('without its database a server is alive, not ready, and says so in its metrics', async () => {
  const { call, ok, services } = await testServer();
  const broken = vi.spyOn(services.store.read, 'first').mockRejectedValue(new Error('Connection lost.'));
  expect((await call('GET', '/healthz')).status).toBe(200);
  expect(await call('GET', '/readyz')).toMatchObject({ status: 503, fault: 'The database does not answer.' });
  expect(await ok('GET', '/metrics')).toContain('\nrackwake_database_up 0\n');
  broken.mockRestore();
  expect((await call('GET', '/readyz')).status).toBe(200);
});

test('metrics count requests by route, and the fleet by state', async () => {
  const { call, ok, enrol, move } = await testServer();
  for (const name of ['a', 'b', 'c']) await enrol({ name });
  await move('a', 'manage');
  await ok('PUT', '/v1/nodes/b/maintenance', {});
  await call('GET', '/v1/nodes/absent');
  await call('GET', '/made/up');
  const { body, headers } = await call('GET', '/metrics');
  expect(headers['content-type']).toBe('text/plain; version=0.0.4; charset=utf-8');
  expect(body.split('\n')).toEqual(
    expect.arrayContaining([
      'rackwake_http_requests_total{method="POST",route="/v1/nodes",status="201"} 3',
      'rackwake_http_requests_total{method="GET",route="/v1/nodes/:node",status="404"} 1',
      'rackwake_http_requests_total{method="GET",route="unmatched",status="404"} 1',
      'rackwake_http_request_duration_seconds_bucket{method="POST",route="/v1/nodes",le="10"} 3',
      'rackwake_http_request_duration_seconds_count{method="POST",route="/v1/nodes"} 3',
      'rackwake_nodes_by_provision_state{provision_state="enroll"} 2',
      'rackwake_nodes_by_provision_state{provision_state="manageable"} 1',
      'rackwake_nodes_by_provision_state{provision_state="deploy failed"} 0',
      'rackwake_nodes_by_maintenance{maintenance="true"} 1',
      'rackwake_nodes_by_fault{fault="none"} 3',
      'rackwake_runs{state="due"} 0',
      'rackwake_allocations{state="active"} 0',
      expect.stringMatching(/^rackwake_nodes_by_power_state\{power_state="unknown"\} [23]$/),
      expect.stringMatching(/^process_resident_memory_bytes \d+$/),
    ]),
  );
});

test('writes and failures are logged at info and reads at debug, with no query or body', async () => {
  const { services } = await testServer();
  const lines = [];
  const log = pino({ level: 'debug' }, { write: (line) => lines.push(JSON.parse(line)) });
  const app = createApp({ services: { ...services, log }, routes: OPERATOR_ROUTES, admit: async () => UNRESTRICTED });
  onTestFinished(() => app.close());
  const { call, enrol } = apiAt(await app.listen({ host: '127.0.0.1', port: 0 }));
  await enrol({ name: 'a', driver_info: { ipmi_password: 'hunter2' } });
  const { headers } = await call('GET', '/v1/nodes/a');
  await call('GET', '/v1/nodes?token=hunter2');
  await call('GET', '/hunter2');
  await expect
    .poll(() => lines)
    .toMatchObject([
      { level: 30, method: 'POST', route: '/v1/nodes', status: 201, user: 'anonymous', client: '127.0.0.1' },
      { level: 20, path: '/v1/nodes/a', status: 200, request: headers['openstack-request-id'] },
      { level: 30, path: '/v1/nodes', status: 400 },
      { level: 30, route: 'unmatched', status: 404 },
    ]);
  expect(JSON.stringify(lines)).not.toContain('hunter2');
});

test('the OpenAPI document has every route, each with an id of its own', async () => {
  const { ok } = await testServer();
  const document = await ok('GET', '/api/openapi.json');
  const { paths } = document;
  for (const [, pointer] of JSON.stringify(document).matchAll(/"\$ref":"#\/?([^"]*)"/g)) {
    expect(document).toHaveProperty(pointer.split('/'));
  }
  const ids = Object.values(paths).flatMap((item) => Object.values(item).map(({ operationId }) => operationId));
  expect(new Set(ids).size).toBe(OPERATOR_ROUTES.length);
  expect(paths['/healthz'].get.security).toEqual([]);
  expect(Object.keys(paths['/api/events'].get.responses[200].content)).toContain('text/event-stream');
  expect(paths['/api/audit'].get.parameters.map(({ name }) => name)).toContain('since');
});

test('the OpenAPI document follows the microversion', async () => {
  const { call, ok, enrol } = await testServer();
  await enrol({ name: 'a' });
  for (const version of ['1.49', '1.50', '1.115']) {
    const { paths, components } = await ok('GET', `/api/openapi.json?version=${version}`);
    const shown = await ok('GET', '/v1/nodes/a', undefined, { version });
    expect(Object.keys(components.schemas.node.properties).sort()).toEqual(Object.keys(shown).sort());
    const { get, post } = paths['/v1/nodes'];
    const hasOwners = version !== '1.49';
    expect(get.parameters.some(({ name }) => name === 'owner')).toBe(hasOwners);
    expect('owner' in post.requestBody.content['application/json'].schema.properties).toBe(hasOwners);
    expect('/v1/allocations' in paths).toBe(version === '1.115');
  }
  expect((await call('GET', '/api/openapi.json?version=2.1')).fault).toContain('from 1.1 to 1.115');
});
