import { expect, onTestFinished, test, vi } from 'vitest';
import { createApp } from '../src/api/app.ts';
import { OPERATOR_ROUTES } from '../src/api/routes.ts';
import { Problem } from '../src/model/problem.ts';
import { periodicJobs } from '../src/provisioning/periodic/jobs.ts';
import { readAudit, recordWrite } from '../src/store/audit.ts';
import { trimEvents } from '../src/store/events.ts';
import { record, recordAlone } from '../src/store/journal.ts';
import { postgresServer, testStore } from './support/database.ts';
import { follow } from './support/events.ts';
import { guardedServer } from './support/logins.ts';
import { apiAt, testServer } from './support/server.ts';

const note = (message) => ({ kind: 'bmc', message });
const messages = (events) => events.map(({ message }) => message);

function later(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

/** A second listener on a server, with a stand-in policy: a project may do anything to what it holds. */
async function asProject({ services }, project) {
  const credentials = { revoked: false };
  const access = {
    caller: { name: `member of ${project}`, roles: [], project },
    allows: (rule, target = {}) => /^rackwake:(events|audit)/.test(rule) || Object.values(target).includes(project),
  };
  const admit = async () => {
    if (credentials.revoked) throw new Problem('unauthenticated', 'Revoked.');
    return access;
  };
  const app = createApp({ services, routes: OPERATOR_ROUTES, admit });
  onTestFinished(() => app.close());
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  return { ...apiAt(url), url, credentials };
}

test('the audit trail says who did what, keeps no values, and outlives the node', async () => {
  const { call, ok, enrol, patch, move } = await testServer();
  const { uuid } = await enrol({ name: 'a', driver_info: { ipmi_password: 'hunter2' } });
  const { headers } = await patch('a', 'add', '/extra/pin', 'hunter3');
  expect((await patch('a', 'remove', '/extra/absent')).status).toBe(400);
  await move('a', 'manage');
  await ok('DELETE', '/v1/nodes/a');

  const { entries } = await ok('GET', `/api/audit?node=${uuid}`);
  expect(entries).toMatchObject([
    { method: 'DELETE', action: 'deleted', path: '/v1/nodes/a' },
    { route: '/v1/nodes/:node/states/provision', summary: { target: 'manage' } },
    { action: 'updated', request_id: headers['openstack-request-id'], summary: { patch: ['add /extra/pin'] } },
    { action: 'created', summary: { fields: ['driver', 'name', 'driver_info'] } },
  ]);
  expect(entries[0]).toMatchObject({
    user: 'anonymous',
    project: null,
    client: '127.0.0.1',
    kind: 'node',
    subject: uuid,
  });
  expect(JSON.stringify([entries, await ok('GET', '/api/events')])).not.toContain('hunter');
  expect((await call('GET', '/api/audit?since=yesterday')).fault).toContain('since must be a date');
});

test('the audit trail filters, pages and expires', async () => {
  const server = await testServer({ 'audit.retention_days': 1 });
  const { ok, enrol, services, url } = server;
  for (const name of ['a', 'b', 'c']) await enrol({ name, owner: 'red' });
  const red = await asProject(server, 'red');
  await red.patch('b', 'add', '/extra/x', 1);
  const count = async (query, api = server) => (await api.ok('GET', `/api/audit?${query}`)).entries.length;
  const queries = ['node=b', 'project=red', 'user=anonymous', 'method=PATCH', 'kind=port', 'until=2020-01-01'];
  expect(await Promise.all(queries.map((query) => count(query)))).toEqual([2, 1, 3, 1, 0, 0]);
  expect(await count('since=2020-01-01T00:00:00+01:00')).toBe(4);
  expect([await count('', red), await count('project=blue', red)]).toEqual([1, 0]);

  const first = await ok('GET', '/api/audit?method=POST&limit=2');
  const second = await ok('GET', first.next.slice(url.length));
  expect([...first.entries, ...second.entries].map(({ id }) => id)).toEqual([3, 2, 1]);
  expect(second.next).toBeUndefined();

  const { store } = services;
  await store.write((tx) => tx.run('update audit set at = at - ? where id <= 3', [25 * 3600 * 1000]));
  const trimming = periodicJobs(services).find(({ name }) => name.includes('audit'));
  await trimming.round(new AbortController().signal);
  expect(await count('')).toBe(1);
});

test('a filter finds an entry far back in the audit trail', async () => {
  const store = await testStore();
  await store.write(async (tx) => {
    await recordWrite(tx, { at: 1, kind: null, node_uuid: null, write: { user: 'early' } });
    await tx.run(`insert into audit (at, doc) with recursive n (i) as (select 1 union all select i + 1 from n where i < 12000)
      select i, '{"user":"late"}' from n`);
  });
  expect(await readAudit(store.read, { user: 'early' }, 10)).toMatchObject([{ id: 1 }]);
  expect(new Set((await readAudit(store.read, { user: 'late' }, 20_000)).map(({ id }) => id)).size).toBe(12_000);
});

test('a stream that is cut and resumed gives each event once, even those of a deleted node', async () => {
  const { url, ok, enrol, move } = await testServer();
  const before = await follow(`${url}/api/events`);
  expect(before.response.headers['content-type']).toBe('text/event-stream');
  await enrol({ name: 'a' });
  await expect.poll(() => before.events).toContainEqual(expect.objectContaining({ kind: 'node', action: 'created' }));
  before.stop();
  await move('a', 'manage');
  await ok('DELETE', '/v1/nodes/a');

  const after = await follow(`${url}/api/events?after=0`, { 'last-event-id': before.frames.at(-1).id });
  await expect.poll(() => after.events.at(-1)?.action).toBe('deleted');
  const { events } = await ok('GET', '/api/events');
  expect([...before.events, ...after.events]).toEqual(events);
  expect(events.map(({ id }) => id)).toEqual(events.map((_, at) => at + 1));
  expect(after.events).toContainEqual(expect.objectContaining({ type: 'journal', kind: 'state' }));
});

test('pages of events filter by node, type and kind, and leave nothing out', async () => {
  const { ok, enrol, services } = await testServer();
  const [a, b] = [await enrol({ name: 'a' }), await enrol({ name: 'b' })];
  await ok('POST', '/v1/ports', { node_uuid: b.uuid, address: '52:54:00:00:00:01' });
  const sent = Array.from({ length: 600 }, (_, at) => `call ${at}`);
  await recordAlone(services.store, a.uuid, ...sent.map(note));

  expect((await ok('GET', '/api/events?node=b&type=change')).events).toMatchObject([
    { kind: 'node' },
    { kind: 'port' },
  ]);
  const seen = [];
  for (let page = { cursor: 0, more: true }; page.more; seen.push(...page.events)) {
    page = await ok('GET', `/api/events?kind=bmc,dhcp&limit=170&after=${page.cursor}`);
  }
  expect(messages(seen)).toEqual(sent);
  expect(await ok('GET', '/api/events?after=latest')).toEqual({ events: [], cursor: seen.at(-1).id, more: false });
});

test('a project hears only of what it holds, and only while its credentials last', async () => {
  const server = await testServer();
  const { ok, enrol, patch, move } = server;
  const red = await asProject(server, 'red');
  const stream = await follow(`${red.url}/api/events`);
  const blue = await enrol({ name: 'blue', owner: 'blue' });
  const leased = await enrol({ name: 'leased', owner: 'blue', lessee: 'red' });
  await patch('blue', 'add', '/parent_node', leased.uuid);
  await ok('POST', '/v1/ports', { node_uuid: blue.uuid, address: '52:54:00:00:00:01' });
  await ok('POST', '/v1/ports', { node_uuid: leased.uuid, address: '52:54:00:00:00:02' });
  await move('blue', 'manage');
  await move('leased', 'manage');
  await ok('DELETE', '/v1/nodes/blue');
  await ok('DELETE', '/v1/nodes/leased');

  const { events } = await ok('GET', `/api/events?node=${leased.uuid}`);
  expect(events.at(-1)).toMatchObject({ action: 'deleted' });
  await expect.poll(() => stream.events).toEqual(events);
  expect((await red.ok('GET', '/api/events')).events).toEqual(events);

  red.credentials.revoked = true;
  later(16_000);
  expect(await stream.ended).toBe(true);
});

test('under the default policy, a tenant hears of its own allocations and nodes and cannot read the trail', async () => {
  const { admin, as } = await guardedServer();
  const [red, blue] = [await as('member', 'red'), await as('member', 'blue')];
  await admin.enrol({ owner: 'red' });
  await admin.enrol();
  await admin.ok('POST', '/v1/chassis', {});
  const { uuid } = await blue.ok('POST', '/v1/allocations', { resource_class: 'small' });
  await blue.ok('DELETE', `/v1/allocations/${uuid}`);

  const heard = async (api) =>
    (await api.ok('GET', '/api/events')).events.map(({ kind, action = 'noted' }) => `${kind} ${action}`);
  expect(await heard(red)).toEqual(['state noted', 'node created']);
  expect(await heard(blue)).toEqual(['allocation created', 'allocation deleted']);
  expect(await heard(admin)).toEqual(expect.arrayContaining(['token created', 'chassis created']));
  expect(await heard(await as('reader'))).not.toContain('token created');
  expect((await blue.call('GET', '/api/audit')).status).toBe(403);
  expect((await admin.ok('GET', '/api/audit?project=blue')).entries).toHaveLength(2);
});

test('a cursor that is no longer kept, or was never given, is told so', async () => {
  const { call, enrol, services } = await testServer();
  const { uuid } = await enrol();
  await recordAlone(services.store, uuid, ...['x', 'y', 'z'].map(note));
  await trimEvents(services.store, 2);
  const { events, cursor } = (await call('GET', '/api/events')).body;
  expect(messages(events)).toEqual(['y', 'z']);
  expect((await call('GET', `/api/events?after=${cursor - 2}`)).status).toBe(200);
  expect(await call('GET', `/api/events?after=${cursor - 3}`)).toMatchObject({
    status: 410,
    fault: expect.stringContaining('no longer'),
  });
  expect((await call('GET', `/api/events?after=${cursor + 1}`)).status).toBe(410);
  expect((await call('GET', '/api/events', undefined, { headers: { 'last-event-id': 'x' } })).status).toBe(400);
});

test('nothing is read ahead for a stalled reader, which is told when it has fallen too far behind', async () => {
  const { url, enrol, services } = await testServer();
  const { uuid } = await enrol();
  const stream = await follow(`${url}/api/events`);
  stream.response.pause();
  // Far more than the kernel's socket buffers hold.
  const bulky = Array(1000).fill({ ...note('bulky'), detail: { text: 'x'.repeat(8000) } });
  const reads = vi.spyOn(services.store.read, 'all');
  for (let round = 0; round < 3; round++) await recordAlone(services.store, uuid, ...bulky);
  const witness = await follow(`${url}/api/events?after=oldest&kind=dhcp`);
  await recordAlone(services.store, uuid, { kind: 'dhcp', message: 'last' });
  await expect.poll(() => messages(witness.events)).toEqual(['last']);
  expect(
    reads.mock.calls.filter(([sql]) => /from events where id > \? and id <= \? order/.test(sql)).length,
  ).toBeLessThan(8);

  await trimEvents(services.store, 1);
  stream.response.resume();
  expect(await stream.ended).toBe(true);
  expect(stream.frames.at(-1)).toMatchObject({ event: 'gone' });
  expect(stream.events.at(-1).id - stream.events[0].id).toBe(stream.events.length - 1);
});

test('stopping the server ends its streams cleanly', async () => {
  const { url, close, call } = await testServer();
  const stream = await follow(`${url}/api/events`);
  expect((await call('HEAD', '/api/events', undefined, { headers: { accept: 'text/event-stream' } })).status).toBe(200);
  await close();
  expect(await stream.ended).toBe(true);
});

// SQLite has one writer, so there these cases cannot arise.
if (postgresServer()) {
  test('an event that commits late comes after the cursor of one that overtook it', async () => {
    const { ok, enrol, given } = await testServer();
    const [a, b] = [await enrol(), await enrol()];
    const other = await testStore(given['database.connection']);
    let commit: () => void;
    let slow: Promise<void>;
    await new Promise((written) => {
      slow = other.write(async (tx) => {
        await record(tx, a.uuid, note('begun first'));
        await new Promise((resolve) => {
          commit = resolve;
          written();
        });
      });
    });
    await recordAlone(other, b.uuid, note('committed first'));
    const first = await ok('GET', '/api/events?kind=bmc');
    commit();
    await slow;
    expect(messages(first.events)).toEqual(['committed first']);
    expect(messages((await ok('GET', `/api/events?after=${first.cursor}`)).events)).toEqual(['begun first']);
  });

  test('two servers stream the same events under the same ids while both write and roll back', async () => {
    const one = await testServer();
    const two = await testServer({ ...one.given, 'DEFAULT.host': 'two' }, one.folder);
    const nodes = await Promise.all(Array.from({ length: 8 }, () => one.enrol()));
    const streams = await Promise.all([one, two].map(({ url }) => follow(`${url}/api/events?kind=bmc`)));
    const writing = nodes.map(async ({ uuid }, at) => {
      for (let round = 0; round < 50; round++) {
        const written = (at % 2 ? one : two).services.store.write(async (tx) => {
          await record(tx, uuid, note(`${round}`));
          await tx.all('select pg_sleep(?)', [((round * at) % 7) / 500]);
          if (round % 5 === 4) throw new Error('Rolled back.');
        });
        await written.catch(() => {});
      }
    });
    await Promise.all(writing);
    await expect.poll(() => streams.map(({ events }) => events.length)).toEqual([320, 320]);
    expect(streams[0].events).toEqual(streams[1].events);
    const committed = Array.from({ length: 50 }, (_, round) => `${round}`).filter((round) => round % 5 !== 4);
    for (const { uuid } of nodes) {
      expect(messages(streams[0].events.filter(({ node_uuid }) => node_uuid === uuid))).toEqual(committed);
    }
  });
}
