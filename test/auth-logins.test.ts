import { rmSync, writeFileSync } from 'node:fs';
import { hashSync } from 'bcryptjs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Bcrypt } from '../src/auth/bcrypt.ts';
import { tokens } from '../src/store/credentials.ts';
import { basic, bearer, fileWith, guardedServer } from './support/logins.ts';
import { settingsOf } from './support/server.ts';

const entry = (name, password) => `${name}:${hashSync(password, 4).replace('$2b$', '$2y$')}\n`;
const withUsers = (path, values = {}) => guardedServer({ 'DEFAULT.http_basic_auth_user_file': path, ...values });

describe('htpasswd', () => {
  test('users are system admins unless the settings say otherwise', async () => {
    const text = `\uFEFF# staff\n\n${entry('admin', 'a:ü')}${entry('ben@example.org', 'b')}`.replaceAll('\n', ' \r\n');
    const { whoami, admin } = await withUsers(fileWith(text), { 'auth.user_roles': 'ben@example.org: Member@blue' });
    expect((await whoami(basic('admin', 'a:ü'))).body).toMatchObject({ roles: { 0: 'admin' }, project: null });
    expect((await whoami(basic('ben@example.org', 'b'))).body).toEqual({
      name: 'ben@example.org',
      roles: ['member', 'reader'],
      project: 'blue',
    });
    expect((await admin.ok('GET', '/api/caller')).name).toBe('admin');
    for (const wrong of [basic('admin', 'b'), basic('nobody', 'a:ü'), { authorization: 'Basic !' }, {}]) {
      expect(await whoami(wrong)).toMatchObject({
        status: 401,
        headers: { 'www-authenticate': 'Basic realm="Baremetal API"' },
      });
    }
  });

  test('a change counts at once, and a bad line shuts out only its own user', async () => {
    const path = fileWith(entry('ana', 'old'));
    const { whoami } = await withUsers(path);
    const status = async (password) => (await whoami(basic('ana', password))).status;
    expect([await status('old'), await status('new')]).toEqual([200, 401]);
    writeFileSync(path, `ben:plain\n${entry('ana', 'new')}`);
    expect([await status('old'), await status('new')]).toEqual([401, 200]);
    rmSync(path);
    expect(await status('new')).toBe(401);
  });

  test('a password is hashed once, however many requests bring it', async () => {
    const matches = vi.spyOn(Bcrypt.prototype, 'matches');
    onTestFinished(() => matches.mockRestore());
    const { whoami } = await withUsers(fileWith(entry('ana', 'a')));
    const answers = await Promise.all(Array.from({ length: 10 }, () => whoami(basic('ana', 'a'))));
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
    expect(matches).toHaveBeenCalledOnce();
  });

  test('a bad file stops the start without repeating a password', async () => {
    const path = fileWith('ana:hunter2\nhunter2\n');
    await expect(withUsers(path)).rejects.toMatchObject({
      message: `${path} line 1: the password of ana is not a bcrypt hash. Set it with \`htpasswd -B\`.\n${path} line 2 is not NAME:HASH.`,
    });
    expect(() => settingsOf({ 'auth.user_roles': 'ana=reader' })).toThrow('must be USER:ROLE or USER:ROLE@PROJECT');
    expect(() => settingsOf({ 'auth.user_roles': 'ana:reader, ana:admin' })).toThrow('has one name twice');
  });
});

describe('API tokens', () => {
  test('one works in either header until it is revoked, and its secret is not kept', async () => {
    const { admin, whoami, services } = await guardedServer();
    const wanted = { name: 'ci', roles: ['member'], project: 'blue' };
    const { secret, ...shown } = await admin.ok('POST', '/api/tokens', wanted);
    expect(shown).toMatchObject({ ...wanted, expires_at: null, created_by: 'admin' });
    expect(await admin.ok('GET', '/api/tokens')).toEqual({ tokens: [shown] });
    expect(JSON.stringify(await tokens.list(services.store.read))).not.toContain(secret.slice(4));
    expect((await admin.call('POST', '/api/tokens', wanted)).status).toBe(409);
    for (const headers of [bearer(secret), { 'x-auth-token': secret }]) {
      expect((await whoami(headers)).body).toEqual({ name: 'token:ci', roles: ['member', 'reader'], project: 'blue' });
    }
    await admin.ok('DELETE', '/api/tokens/ci');
    expect(await whoami(bearer(secret))).toMatchObject({ status: 401, fault: expect.stringContaining('revoked') });
    expect((await admin.call('DELETE', `/api/tokens/${shown.uuid}`)).status).toBe(404);
  });

  test('one expires', async () => {
    const { admin, whoami } = await guardedServer();
    const { secret } = await admin.ok('POST', '/api/tokens', { name: 'brief', roles: ['reader'], expires_in: 5 });
    expect((await whoami(bearer(secret))).status).toBe(200);
    vi.setSystemTime(Date.now() + 5000);
    onTestFinished(() => vi.useRealTimers());
    expect((await whoami(bearer(secret))).fault).toMatch('The token brief expired at');
  });

  test('letting projects make them is no way to more rights', async () => {
    const rules = ['get', 'create', 'delete'].map((verb) => `"rackwake:token:${verb}": "role:manager"\n`);
    const server = await guardedServer({ 'oslo_policy.policy_file': fileWith(rules.join('')) });
    await server.admin.ok('POST', '/api/tokens', { name: 'system', roles: ['admin'] });
    const manager = await server.as('manager', 'blue');
    const make = (fields) => manager.call('POST', '/api/tokens', { name: 'own', roles: ['member'], ...fields });
    expect([(await make({ roles: ['admin'] })).status, (await make({ project: 'red' })).status]).toEqual([403, 403]);
    expect((await make({ project: null })).body.project).toBe('blue');
    expect((await manager.ok('GET', '/api/tokens')).tokens.map(({ project }) => project)).toEqual(['blue', 'blue']);
    expect((await manager.call('DELETE', '/api/tokens/system')).status).toBe(404);
  });
});

describe('failed logins', () => {
  test('past the limit an address must wait, also when its guesses came together', async () => {
    const { whoami, admin, call } = await withUsers(fileWith(entry('ana', 'a')), { 'auth.max_failed_logins': 3 });
    const answers = await Promise.all(Array.from({ length: 8 }, (_, n) => whoami(basic('ana', `wrong ${n}`))));
    expect(answers.map(({ status }) => status).sort()).toEqual([401, 401, 401, 429, 429, 429, 429, 429]);
    const refused = await admin.call('GET', '/v1/nodes');
    expect(refused.fault).toMatch(/3 failed logins from 127.0.0.1. Try again in \d+ s/);
    expect(refused.fault).toContain(` ${refused.headers['retry-after']} s.`);
    expect((await call('GET', '/v1')).status).toBe(200);
  });

  test('one stale password, or none, shuts nobody out; nor does another client of a proxy', async () => {
    const { whoami, admin } = await guardedServer({ 'auth.max_failed_logins': 2, 'auth.trusted_proxies': '127.0.0.1' });
    for (const headers of [{}, {}, bearer('old'), bearer('old'), bearer('old')]) await whoami(headers);
    const forwarded = (token) => whoami({ ...bearer(token), 'x-forwarded-for': '127.0.0.9' });
    for (const token of ['a', 'b']) await forwarded(token);
    expect([(await forwarded('c')).status, (await admin.call('GET', '/v1/nodes')).status]).toEqual([429, 200]);
  });
});
