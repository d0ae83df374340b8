import { expect, onTestFinished, test, vi } from 'vitest';
import { findConnection } from '../src/client/connection.ts';
import { Session } from '../src/integrations/openstack/session.ts';
import { basic, fileWith } from './support/logins.ts';
import { standInCloud, withToken } from './support/openstack.ts';
import { apiAt, settingsOf, testServer } from './support/server.ts';

async function bench(settings = {}) {
  const cloud = await standInCloud();
  const server = await testServer({ ...cloud.settings('keystone_authtoken'), ...settings });
  const whoami = (token, more = {}) => apiAt(server.url, { ...withToken(token), ...more }).call('GET', '/api/caller');
  const as = (...who) => apiAt(server.url, withToken(cloud.issue(...who)));
  return { ...server, cloud, whoami, as };
}

function later(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test('a project sees its own nodes, the system sees all, and other scopes see nothing', async () => {
  const { as, cloud, whoami, call, folder, url } = await bench();
  const system = as('root', ['admin'], null);
  for (const name of ['alpha', 'beta']) await system.enrol({ name, owner: `id-of-${name}` });
  const alpha = as('ana', ['member'], 'alpha');
  expect((await alpha.ok('GET', '/v1/nodes')).nodes.map(({ name }) => name)).toEqual(['alpha']);
  expect((await alpha.call('PUT', '/v1/nodes/beta/states/power', { target: 'power on' })).status).toBe(404);
  expect(await alpha.ok('GET', '/api/caller')).toEqual({
    name: 'keystone:ana',
    roles: ['member', 'reader'],
    project: 'id-of-alpha',
  });

  const ofDomain = cloud.issue('dora', ['admin'], null, { system: undefined, domain: { id: 'default' } });
  expect(await whoami(ofDomain)).toMatchObject({ status: 403, fault: expect.stringContaining('must be scoped') });
  const limited = cloud.issue('app', ['admin'], 'alpha', { application_credential: { access_rules: [{}] } });
  expect((await whoami(limited)).status).toBe(403);
  for (const answer of [await call('GET', '/v1/nodes'), await whoami('made-up'), await whoami('not a token é')])
    expect(answer).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': `Keystone uri="${cloud.url}/keystone"` },
    });

  const { password } = await findConnection({ data: folder.root }, {});
  expect((await apiAt(url, basic('admin', password)).ok('GET', '/v1/nodes')).nodes).toHaveLength(2);
});

test("policies see Keystone's names and ids", async () => {
  const { as } = await bench({
    'DEFAULT.rbac_service_role_elevated_access': true,
    'oslo_policy.policy_file': fileWith('"baremetal:node:create": "user_id:id-of-ana"'),
  });
  await as('ana', ['reader'], null).enrol();
  expect((await as('nova', ['service'], 'service').ok('GET', '/v1/nodes')).nodes).toHaveLength(1);
  expect((await as('nova', ['service'], 'alpha').ok('GET', '/v1/nodes')).nodes).toHaveLength(0);
});

test('a token is asked about once, until the cache forgets it or it expires', async () => {
  const { cloud, whoami } = await bench();
  const revoked = cloud.issue('ana', ['reader'], null);
  const brief = cloud.issue('ben', ['reader'], null, { expires_at: new Date(Date.now() + 100_000).toISOString() });
  await Promise.all([revoked, revoked, revoked, brief].map((token) => whoami(token)));
  expect([cloud.count(/^POST/), cloud.count(/^GET/)]).toEqual([1, 2]);
  cloud.tokens.delete(revoked);
  later(200_000);
  expect([(await whoami(revoked)).status, (await whoami(brief)).status, cloud.count(/^GET/)]).toEqual([200, 401, 2]);
  const vouched = (roles) => whoami(brief, { 'x-service-token': cloud.issue('nova', roles, 'service') });
  expect([(await vouched(['service'])).status, (await vouched(['admin'])).status]).toEqual([200, 401]);
  vi.setSystemTime(Date.now() + 101_000);
  expect((await whoami(revoked)).status).toBe(401);
});

test('our own token is renewed before it expires, and when it is refused', async () => {
  const { cloud, whoami } = await bench();
  const fresh = async () => (await whoami(cloud.issue('ana', ['reader'], null))).status;
  await fresh();
  cloud.tokens.clear();
  expect([await fresh(), cloud.count(/^POST/)]).toEqual([200, 2]);
  later(0.9 * cloud.lifeMs);
  expect([await fresh(), cloud.count(/^POST/)]).toEqual([200, 3]);
});

test('a Keystone that is down, or refuses us, lets nobody in', async () => {
  const { cloud, whoami } = await bench();
  const token = cloud.issue('ana', ['admin'], null);
  for (const status of [503, 401, 403, 200]) {
    cloud.fault = () => status;
    expect(await whoami(token)).toMatchObject({ status: 503, fault: expect.stringContaining('Keystone cannot check') });
  }
  expect(cloud.requests).toHaveLength(6);
  cloud.fault = undefined;
  expect((await whoami(token)).status).toBe(200);
});

test('a session names the service that is slow, missing from the catalog, or refuses its login', async () => {
  const cloud = await standInCloud();
  const { glance } = settingsOf(cloud.settings('glance'));
  const ask = (change) => new Session('glance', { ...glance, ...change }).request('/images');
  await expect(ask({ password: 'wrong' })).rejects.toThrow('Keystone refuses the login of [glance]');
  await expect(ask({ region_name: 'two' })).rejects.toThrow(
    'no internal or public endpoint of Glance in the region two',
  );
  const session = new Session('glance', glance);
  await session.token();
  glance.timeout = 0.05;
  cloud.fault = () => 'silence';
  await expect(session.request('/images')).rejects.toThrow(
    /^Glance at .* failed GET .*images 3 times \((no answer|silent)/,
  );
});

test.each([
  [{ 'DEFAULT.auth_strategy': 'keystone' }, 'needs auth_url and a login in [keystone_authtoken]'],
  [{ 'glance.auth_url': 'http://127.0.0.1:1', 'glance.username': 'u' }, '[glance] needs username and password'],
  [{ 'nova.auth_url': 'http://127.0.0.1:1', 'nova.auth_type': 'v3totp' }, '[nova] needs an auth_type out of'],
])('incomplete settings stop the start: %j', async (settings, message) => {
  await expect(testServer(settings)).rejects.toThrow(message);
});
