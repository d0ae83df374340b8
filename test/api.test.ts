import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { MAX_VERSION } from '../src/api/microversions.ts';
import { OPERATOR_ROUTES } from '../src/api/routes.ts';
import { nodes } from '../src/store/tables.ts';
import { testServer } from './support/server.ts';

const at = (version) => ({ version: `1.${version}` });

describe('microversions', () => {
  test('are negotiated as Ironic does', async () => {
    const { call } = await testServer();
    const answer = async (version, path = '/v1/nodes') => {
      const { status, headers } = await call('GET', path, undefined, { version });
      return [status, headers['x-openstack-ironic-api-version'], headers['x-openstack-ironic-api-maximum-version']];
    };
    const max = `1.${MAX_VERSION}`;
    expect(await answer(null)).toEqual([200, '1.1', max]);
    expect(await answer('latest')).toEqual([200, max, max]);
    expect(await answer('1.999')).toEqual([406, undefined, max]);
    expect(await answer('2.1')).toEqual([406, undefined, max]);
    expect(await answer('junk')).toEqual([406, undefined, undefined]);
    expect(await answer('1.5', '/')).toEqual([200, undefined, undefined]);
  });

  test("decide a new node's state, and which fields show", async () => {
    const { ok } = await testServer();
    const create = (version) => ok('POST', '/v1/nodes', { driver: 'fake-hardware' }, at(version));
    expect([
      (await create(1)).provision_state,
      (await create(10)).provision_state,
      (await create(11)).provision_state,
    ]).toEqual([null, 'available', 'enroll']);
    expect(['resource_class' in (await create(20)), 'resource_class' in (await create(21))]).toEqual([false, true]);
  });

  test('refuse what is too new, each in its own way', async () => {
    const { call, enrol } = await testServer();
    const { uuid } = await enrol({ name: 'a' });
    const cases = [
      ['POST', '/v1/nodes', { driver: 'fake-hardware', owner: 'x' }, 49, 406],
      ['PATCH', `/v1/nodes/${uuid}`, [{ op: 'add', path: '/owner', value: 'x' }], 49, 406],
      ['GET', '/v1/nodes?fields=owner', undefined, 49, 406],
      ['GET', '/v1/nodes?driver=ipmi', undefined, 15, 406],
      ['PUT', `/v1/nodes/${uuid}/states/provision`, { target: 'manage' }, 3, 406],
      ['PUT', `/v1/nodes/${uuid}/states/power`, { target: 'soft power off' }, 26, 406],
      ['GET', '/v1/nodes/a', undefined, 4, 404],
    ];
    for (const [method, path, body, version, status] of cases) {
      expect([path, (await call(method, path, body, at(version))).status]).toEqual([path, status]);
      await expect.poll(async () => (await call(method, path, body, at(version + 1))).status).toBeLessThan(300);
    }
  });
});

describe('nodes', () => {
  test('answer at every form of their path, with links from the Host header', async () => {
    const { ok, enrol, url } = await testServer();
    const { uuid } = await enrol({ name: 'a' });
    for (const path of ['/v1/nodes/a', '/nodes/a', `/v1/nodes/${uuid.toUpperCase()}/`]) {
      expect(await ok('GET', `${path}?fields=name`)).toEqual({
        name: 'a',
        links: [
          { href: `${url}/v1/nodes/${uuid}`, rel: 'self' },
          { href: `${url}/nodes/${uuid}`, rel: 'bookmark' },
        ],
      });
    }
    expect((await ok('GET', '/v1/nodes/a.json', undefined, at(82))).uuid).toBe(uuid);
  });

  test('come in pages that keep the filters and hold each node once', async () => {
    const { ok, enrol, url } = await testServer();
    for (const number of [1, 2, 3, 4, 5, 6, 7])
      await enrol({ name: `n${number}`, resource_class: number % 3 ? 'a b' : 'other' });
    const names = [];
    for (let next = '/v1/nodes?resource_class=a+b&limit=2&sort_key=name&sort_dir=desc&fields=name'; next; ) {
      const page = await ok('GET', next.replace(url, ''));
      names.push(...page.nodes.map(({ name }) => name));
      next = page.next;
    }
    expect(names).toEqual(['n7', 'n5', 'n4', 'n2', 'n1']);
  });

  test('take JSON Patch as Ironic does', async () => {
    const { enrol, patch, call } = await testServer();
    await enrol({ name: 'a', extra: { list: [1] } });
    expect((await patch('a', 'add', '/extra/list/-', 2)).body).toMatchObject({
      extra: { list: [1, 2] },
      updated_at: expect.stringMatching(/\.\d{6}\+00:00$/),
    });
    expect((await patch('a', 'replace', '/maintenance', 'True')).body.maintenance).toBe(true);
    expect((await patch('a', 'remove', '/extra')).body.extra).toEqual({});
    expect((await call('PATCH', '/v1/nodes/a', [])).status).toBe(200);
    const refused = [
      ['replace', '/extra/absent', 1],
      ['remove', '/extra/toString'],
      ['add', '/extra/x'],
      ['add', '/extra/__proto__/x', 1],
      ['add', '/nope', 1],
      ['replace', '/provision_state', 'active'],
      ['remove', '/driver'],
      ['replace', '/driver', 'ipmi'],
    ];
    for (const operation of refused)
      expect([operation, (await patch('a', ...operation)).status]).toEqual([operation, 400]);
  });

  test('lose no update to concurrent patches', async () => {
    const { enrol, patch, node } = await testServer();
    await enrol({ name: 'a' });
    await Promise.all(Array.from({ length: 40 }, (_, key) => patch('a', 'add', `/extra/${key}`, key)));
    expect(Object.keys((await node('a')).extra)).toHaveLength(40);
  });

  test('mask secrets, and keep them when the mask is written back', async () => {
    const { enrol, patch, services } = await testServer();
    const { uuid, driver_info } = await enrol({
      driver_info: { ipmi_password: 'real', ipmi_address: 'a' },
      extra: { password: 'plain' },
    });
    expect(driver_info).toEqual({ ipmi_password: '******', ipmi_address: 'a' });
    expect((await patch(uuid, 'replace', '/driver_info', { ...driver_info, ipmi_address: 'b' })).body.extra).toEqual({
      password: 'plain',
    });
    expect(services.vault.reveal(await nodes.get(services.store.read, uuid)).driver_info).toEqual({
      ipmi_password: 'real',
      ipmi_address: 'b',
    });
  });

  test('refuse kernel parameters that could become commands, wherever they are written', async () => {
    const { enrol, patch, call } = await testServer();
    const kernel_append_params = 'quiet\nchain http://elsewhere/';
    await enrol({ name: 'a' });
    for (const field of ['driver_info', 'instance_info']) {
      const answers = [
        await call('POST', '/v1/nodes', { driver: 'ipmi', [field]: { kernel_append_params } }),
        await patch('a', 'add', `/${field}/kernel_append_params`, kernel_append_params),
      ];
      expect(answers).toMatchObject(
        Array(2).fill({
          status: 400,
          fault: expect.stringContaining(`${field}.kernel_append_params must be printable`),
        }),
      );
    }
  });

  test('go through their lifecycle on fake hardware, and are guarded on the way', async () => {
    const { enrol, move, call, patch } = await testServer();
    await enrol({ name: 'a', instance_uuid: crypto.randomUUID() });
    const provision = (target) => call('PUT', '/v1/nodes/a/states/provision', { target });
    expect(await provision('active')).toMatchObject({
      status: 400,
      fault: expect.stringContaining('while it is in state "enroll"'),
    });
    expect((await move('a', 'manage', 'provide', 'active', 'rebuild')).provision_state).toBe('active');
    expect((await call('DELETE', '/v1/nodes/a')).status).toBe(409);
    await patch('a', 'replace', '/protected', true);
    expect([(await provision('deleted')).status, (await provision('rebuild')).status]).toEqual([403, 403]);
    await patch('a', 'replace', '/protected', false);
    expect(await move('a', 'deleted')).toMatchObject({ provision_state: 'available', instance_uuid: null });
    expect([(await call('DELETE', '/v1/nodes/a')).status, (await call('GET', '/v1/nodes/a')).status]).toEqual([
      204, 404,
    ]);
  });
});

test('a MAC is one address in any notation, at every door', async () => {
  const { enrol, ok, call } = await testServer();
  const node_uuid = (await enrol({ name: 'a' })).uuid;
  const port = await ok('POST', '/v1/ports', { node_uuid, address: 'E2:8A:5B:5E:45:3E' });
  expect(port.address).toBe('e2:8a:5b:5e:45:3e');
  expect((await call('POST', '/v1/ports', { node_uuid, address: 'e28a.5b5e.453e' })).status).toBe(409);
  expect((await ok('GET', '/v1/ports?address=E2-8A-5B-5E-45-3E')).ports).toHaveLength(1);
  expect(
    (await ok('PATCH', `/v1/ports/${port.uuid}`, [{ op: 'replace', path: '/address', value: 'AA-BB-CC-00-00-01' }]))
      .address,
  ).toBe('aa:bb:cc:00:00:01');
  expect(
    (await call('POST', '/v1/ports', { node_uuid: crypto.randomUUID(), address: '02:00:00:00:00:01' })).status,
  ).toBe(400);
  await ok('DELETE', '/v1/nodes/a');
  expect((await ok('GET', '/v1/ports')).ports).toEqual([]);
});

test('a bad request is refused with its cause, and the server goes on', async () => {
  const { url, call } = await testServer();
  const deep = JSON.parse(`${'{"a":'.repeat(40)}1${'}'.repeat(40)}`);
  const cases = [
    ['POST', '/v1/nodes', { driver: 'nope' }, 400, 'No hardware type "nope"'],
    ['POST', '/v1/nodes', { driver: 'ipmi', colour: 1 }, 400, '"colour"'],
    ['POST', '/v1/nodes', { driver: 'ipmi', name: 'a b' }, 400, 'name must be 1 to 255'],
    ['POST', '/v1/nodes', { driver: 'ipmi', extra: deep }, 400, 'nested more than 25'],
    ['POST', '/v1/nodes', { driver: 'ipmi', owner: 'a\0' }, 400, 'NUL'],
    ['POST', '/v1/nodes', [], 400, 'must be of type object'],
    ['GET', '/v1/nodes?fields=nope', undefined, 400, '"nope"'],
    ['GET', '/v1/nodes?colour=red', undefined, 400, '"colour"'],
    ['GET', '/v1/nodes?limit=0', undefined, 400, 'limit must be at least 1'],
    ['GET', '/v1/nodes?sort_key=extra', undefined, 400, 'invalid field for sorting'],
    ['GET', `/v1/nodes?marker=${crypto.randomUUID()}`, undefined, 404, 'could not be found'],
    ['GET', '/v1/nodes/%ff', undefined, 400, 'not a valid url'],
    ['PUT', '/v1/nodes', undefined, 405, 'does not take PUT'],
    ['GET', '/v1/nope', undefined, 404, 'nothing at this path'],
  ];
  for (const [method, path, body, status, cause] of cases) {
    expect(await call(method, path, body)).toMatchObject({ status, fault: expect.stringContaining(cause) });
  }

  const raw = async (text) => {
    const socket = connect(new URL(url).port, '127.0.0.1');
    socket.write(text);
    const [answer] = await once(socket, 'data');
    socket.destroy();
    return String(answer).slice(9, 12);
  };
  const post = (length, body) =>
    `POST /v1/nodes HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${length}\r\n\r\n${body}`;
  expect([await raw('\0\xffjunk\r\n\r\n'), await raw(post(5, '{"a":')), await raw(post(1e9, '{'))]).toEqual([
    '400',
    '400',
    '413',
  ]);
  expect((await call('GET', '/v1/nodes')).status).toBe(200);
});

describe('safe defaults', () => {
  test('every route but those for machines needs the credentials from a private clouds.yaml', async () => {
    const { call, folder, url } = await testServer({ 'DEFAULT.auth_strategy': 'http_basic' });
    const open = [];
    for (const { method, path } of OPERATOR_ROUTES) if ((await call(method, path)).status !== 401) open.push(path);
    expect(open).toEqual([
      '/',
      '/v1',
      '/v1/continue_inspection',
      '/v1/continue',
      '/v1/lookup',
      '/v1/heartbeat/:node',
      '/v1/heartbeat/:node',
      '/healthz',
      '/readyz',
    ]);

    const { auth } = parse(readFileSync(folder.clouds, 'utf8')).clouds.rackwake;
    const as = async (login) =>
      (await call('GET', '/v1/nodes', undefined, { headers: { authorization: `Basic ${btoa(login)}` } })).status;
    expect([
      await as(`admin:${auth.password}`),
      await as('admin:wrong'),
      await as(`other:${auth.password}`),
      await as('\0'),
    ]).toEqual([200, 401, 401, 401]);
    expect([auth.endpoint, statSync(folder.clouds).mode & 0o777, statSync(folder.secretsKey).mode & 0o777]).toEqual([
      url,
      0o600,
      0o600,
    ]);
  });

  test('a foreign web page cannot call the API, even by pointing its own name at it', async () => {
    const { call, url } = await testServer();
    const status = async (headers) => (await call('POST', '/v1/nodes', { driver: 'ipmi' }, { headers })).status;
    for (const headers of [
      { origin: 'http://other.example' },
      { origin: 'null' },
      { 'sec-fetch-site': 'cross-site' },
      { host: 'other.example', origin: 'http://other.example' },
    ]) {
      expect([headers, await status(headers)]).toEqual([headers, 403]);
    }
    expect(await status({ origin: url, 'sec-fetch-site': 'same-origin' })).toBe(201);
  });

  test('nothing is served to machines until an interface is named', async () => {
    expect((await testServer()).machineUrls).toEqual([]);
    await expect(testServer({ 'subnet:a.range': '192.0.2.1-192.0.2.9' })).rejects.toThrow('Name one with --interface');
  });

  test('going without credentials beyond loopback takes a second setting', async () => {
    await expect(testServer({ 'api.host_ip': '0.0.0.0' })).rejects.toThrow('allow_remote_noauth');
  });
});
