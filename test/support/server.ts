import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ALL_BOOT_FILES } from '../../src/artifacts/boot-files.ts';
import { dataFolder } from '../../src/platform/data-folder.ts';
import { createLog } from '../../src/platform/log.ts';
import { resolveSettings } from '../../src/platform/settings-sources.ts';
import { readBody, send } from '../../src/protocols/http.ts';
import { startServer } from '../../src/server/server.ts';
import { emptyDatabase, postgresServer } from './database.ts';
import { scratch } from './scratch.ts';

/** From `{ 'section.key': value }`. */
export function settingsOf(values) {
  const given = Object.entries(values).map(([name, value]) => {
    const [section, key] = name.split('.');
    return { section, key, value: String(value), origin: 'the test' };
  });
  return resolveSettings(given).settings;
}

export const ON_LOOPBACK = { 'netboot.interfaces': '127.0.0.1', 'netboot.http_port': 0, 'pxe.tftp_port': 0 };

export function standInBootFiles(folder) {
  mkdirSync(folder.boot, { recursive: true });
  for (const name of ALL_BOOT_FILES) writeFileSync(join(folder.boot, name), `stand-in for ${name}`);
}

/** Calls an API. `fault` is the sentence in a refusal. */
export function caller(url, defaults = {}) {
  return async (method, path, json?, { version = 'latest', headers = {} } = {}) => {
    const versionHeader = version && { 'x-openstack-ironic-api-version': version };
    const response = await send(url + path, {
      method,
      json,
      timeoutMs: 30_000,
      headers: { ...versionHeader, ...defaults, ...headers },
    });
    const text = String(await readBody(response, 2 ** 28));
    const body = text && response.headers['content-type']?.includes('json') ? JSON.parse(text) : text;
    const inner = body?.error_message && JSON.parse(body.error_message);
    return {
      status: response.statusCode,
      headers: response.headers,
      body,
      fault: inner?.faultstring ?? inner?.description,
    };
  };
}

export function apiAt(url, headers?, call = caller(url, headers)) {
  /** A call that must succeed. Returns its body. */
  const ok = async (...args) => {
    const answer = await call(...args);
    if (answer.status >= 300) throw new Error(`${args[0]} ${args[1]}: ${answer.status} ${answer.fault}`);
    return answer.body;
  };
  const node = (ident) => ok('GET', `/v1/nodes/${ident}`);
  /** Waits until nothing is under way on a node, and returns it. */
  const settled = async (ident) => {
    const isIdle = ({ reservation, provision_state, target_power_state }) =>
      !reservation && !target_power_state && !/ing$|wait/.test(provision_state);
    await expect.poll(async () => isIdle(await node(ident))).toBe(true);
    return node(ident);
  };
  return {
    call,
    ok,
    node,
    settled,
    enrol: (fields = {}) => ok('POST', '/v1/nodes', { driver: 'fake-hardware', ...fields }),
    patch: (ident, op, path, value?) => call('PATCH', `/v1/nodes/${ident}`, [{ op, path, value }]),
    async move(ident, ...targets) {
      for (const target of targets) {
        await ok('PUT', `/v1/nodes/${ident}/states/provision`, typeof target === 'string' ? { target } : target);
        await settled(ident);
      }
      return node(ident);
    },
    journal: async (ident) => (await ok('GET', `/api/nodes/${ident}/journal`)).entries.map(({ message }) => message),
  };
}

/** A server in this process, on free loopback ports. It asks for no credentials unless the settings say so. */
export async function testServer(values = {}, folder = dataFolder(scratch())) {
  const database = postgresServer() &&
    !values['database.connection'] && { 'database.connection': await emptyDatabase() };
  const given = { 'DEFAULT.auth_strategy': 'noauth', 'api.port': 0, ...database, ...values };
  const server = await startServer({
    settings: settingsOf(given),
    folder,
    log: createLog(process.env.TEST_LOG ?? 'error'),
  });
  onTestFinished(() => server.close());
  return { ...server, ...apiAt(server.url), folder, given };
}
