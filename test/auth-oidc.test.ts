import { SignJWT, UnsecuredJWT } from 'jose';
import { expect, onTestFinished, test, vi } from 'vitest';
import { standInProvider } from './support/identity-provider.ts';
import { bearer, guardedServer } from './support/logins.ts';

function skipAhead(seconds) {
  vi.setSystemTime(Date.now() + seconds * 1000);
  onTestFinished(() => vi.useRealTimers());
}

test("a provider's token gives its roles, and no other token gets in", async () => {
  const provider = await standInProvider();
  const signed = await provider.addKey('one');
  const { whoami, as } = await guardedServer(provider.settings);
  expect((await whoami(await signed({ roles: ['Member'] }))).body).toEqual({
    name: 'oidc:ana',
    roles: ['member', 'reader'],
    project: null,
  });
  expect((await whoami(await signed())).body.roles).toEqual([]);
  const scim = { roles: [{ value: 'reader', display: 'admin' }, { display: 'admin' }] };
  for (const typ of ['JWT', 'at+jwt', 'application/AT+JWT'])
    expect((await whoami(await signed(scim, { typ }))).body.roles).toEqual(['reader']);
  expect((await (await as('reader')).call('GET', '/v1/nodes')).status).toBe(200);

  const symmetric = new SignJWT(provider.claims()).setProtectedHeader({ alg: 'HS256', kid: 'one' });
  for (const [headers, cause] of [
    [await signed({ aud: 'another' }), '"aud"'],
    [await signed({ iss: 'another' }), '"iss"'],
    [await signed({}, { typ: 'logout+jwt' }), 'its type is logout+jwt'],
    [await signed({ nbf: Date.now() / 1000 + 300 }), '"nbf"'],
    [await signed({ exp: 1 }), 'it has expired'],
    [await signed({ exp: undefined }), '"exp"'],
    [await signed({ sub: undefined }), '"sub"'],
    [await (await provider.addKey('one', { published: false }))(), 'signature'],
    [await (await provider.addKey('two', { published: false }))(), 'no applicable key'],
    [bearer(await symmetric.sign(new Uint8Array(32))), '"alg"'],
    [bearer(new UnsecuredJWT(provider.claims()).encode()), '"alg"'],
    [bearer('nonsense'), 'refused'],
  ]) {
    expect(await whoami(headers)).toMatchObject({ status: 401, fault: expect.stringContaining(cause) });
  }
});

test('claims map to roles and a project, and a missing project is not system scope', async () => {
  const provider = await standInProvider();
  const signed = await provider.addKey('one');
  const { whoami } = await guardedServer({
    ...provider.settings,
    'oidc.roles_claim': 'realm_access.roles',
    'oidc.role_map': 'urn:rack:viewers:reader',
    'oidc.project_claim': 'urn:example.org/project',
  });
  const inProject = async (project) =>
    whoami(
      await signed({ realm_access: { roles: ['admin', 'urn:rack:viewers'] }, 'urn:example.org/project': project }),
    );
  expect((await inProject('blue')).body).toMatchObject({ roles: ['reader'], project: 'blue' });
  expect((await inProject('*')).body.project).toBe(null);
  for (const project of [undefined, '', ['blue', 'red']]) expect((await inProject(project)).status).toBe(401);
});

test('the server outlasts an outage of the provider, and follows its new keys', async () => {
  const provider = await standInProvider();
  const signed = await provider.addKey('one');
  provider.down = true;
  const { whoami } = await guardedServer(provider.settings);
  expect((await whoami(await signed())).status).toBe(503);
  provider.down = false;
  skipAhead(6);
  expect((await whoami(await signed())).status).toBe(200);
  const rotated = await provider.addKey('two');
  skipAhead(31);
  expect((await whoami(await rotated())).status).toBe(200);
});

test('settings that would let anyone in are refused', async () => {
  await expect(guardedServer({ 'oidc.issuer': 'https://127.0.0.1/realm' })).rejects.toThrow('needs [oidc] audience');
  await expect(guardedServer({ 'oidc.issuer': 'http://login.invalid' })).rejects.toThrow('must be an https URL');
});
