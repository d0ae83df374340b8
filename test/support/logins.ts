import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findConnection } from '../../src/client/connection.ts';
import { scratch } from './scratch.ts';
import { apiAt, testServer } from './server.ts';

export const basic = (name, password) => ({
  authorization: `Basic ${Buffer.from(`${name}:${password}`).toString('base64')}`,
});
export const bearer = (token) => ({ authorization: `Bearer ${token}` });

export function fileWith(content, name = 'file') {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return path;
}

/** A server that asks for credentials. Its own `call` sends none. */
export async function guardedServer(values = {}) {
  const server = await testServer({ 'DEFAULT.auth_strategy': 'http_basic', ...values });
  const { password } = await findConnection({ data: server.folder.root }, {});
  const admin = apiAt(server.url, basic('admin', password));
  let made = 0;
  return {
    ...server,
    admin,
    whoami: (headers) => server.call('GET', '/api/caller', undefined, { headers }),
    /** The API as the holder of a new token sees it. */
    async as(role, project?) {
      const { secret } = await admin.ok('POST', '/api/tokens', { name: `as-${made++}`, roles: [role], project });
      return apiAt(server.url, bearer(secret));
    },
  };
}
