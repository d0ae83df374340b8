import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../bench/support.ts';
import { admitOperators } from '../src/api/admission.ts';
import { createApp } from '../src/api/app.ts';
import { addConsoleSockets } from '../src/api/native/console-socket.ts';
import { RECHECK_MS } from '../src/api/native/console-viewer.ts';
import { OPERATOR_ROUTES } from '../src/api/routes.ts';
import { openGate } from '../src/auth/gate.ts';
import { Consoles } from '../src/drivers/console/consoles.ts';
import { MAX_BACKLOG } from '../src/drivers/console/live.ts';
import { takenPort, watch, watchPort } from './support/console.ts';
import { simulatedBmc } from './support/ipmi.ts';
import { bearer, fileWith, guardedServer } from './support/logins.ts';
import { apiAt, testServer } from './support/server.ts';

async function socketsOf({ services }, guarded = false) {
  const admit = admitOperators(services, guarded ? await openGate(services.settings, services.log) : undefined);
  const app = createApp({ services, routes: OPERATOR_ROUTES, admit });
  addConsoleSockets(app, services, admit);
  onTestFinished(() => app.close());
  return app.listen({ host: '127.0.0.1', port: 0 });
}

const CONSOLE = '/v1/nodes/n/states/console';

function consoleOf(server, api = server) {
  const consoles = server.services.shared(Consoles);
  return {
    consoles,
    log: async () => (await api.ok('GET', '/api/nodes/n/console/log')).output,
    info: async () => (await api.ok('GET', CONSOLE)).console_info,
    async turn(enabled) {
      await api.ok('PUT', CONSOLE, { enabled });
      return api.settled('n');
    },
  };
}

async function withConsole({ settings = {}, info = {}, node = {}, enable = true } = {}) {
  const [bmc, server] = [await simulatedBmc(), await testServer(settings)];
  const driver_info = { ...bmc.driver_info, ...info };
  await server.enrol({ name: 'n', driver: 'fake-hardware', console_interface: 'ipmitool-socat', driver_info, ...node });
  const rig = { ...server, ...consoleOf(server), bmc, server, typed: '' };
  bmc.serial.onInput = (data) => {
    rig.typed += data;
  };
  rig.prints = async (text) => {
    bmc.serial.print(text);
    await expect.poll(async () => (await rig.log()).endsWith(text.slice(-100))).toBe(true);
  };
  if (enable) expect(await rig.turn(true)).toMatchObject({ console_enabled: true, last_error: null });
  return rig;
}

test('viewers on the TCP port and on WebSockets share one activation, and all can type', async () => {
  const port = await freePort();
  const rig = await withConsole({ info: { ipmi_terminal_port: String(port) } });
  expect(await rig.info()).toEqual({ type: 'socat', url: `tcp://127.0.0.1:${port}` });
  await rig.prints('earlier ');
  const url = await socketsOf(rig);
  const [tcp, web, fresh] = [
    await watchPort(port),
    await watch(url, 'n'),
    await watch(url, 'n', { query: '?history=no' }),
  ];
  tcp.socket.write('one ');
  await expect.poll(() => rig.typed).toBe('one ');
  web.socket.send('{"type": "break"}');
  web.type('two');
  await expect.poll(() => [rig.typed, rig.bmc.serial.breaks]).toEqual(['one two', 1]);
  rig.bmc.serial.print('now');
  await expect.poll(() => [tcp, web, fresh].map(({ output }) => output)).toEqual(['now', 'earlier now', 'now']);
  expect([web.told, rig.bmc.serial.activations]).toMatchObject([[{ type: 'status', connected: true }], 1]);

  const browser = await watchPort(port);
  browser.socket.write('POST / HTTP/1.1\r\n\r\nreboot\r');
  fresh.socket.send('ls');
  await expect.poll(() => [browser.socket.closed, fresh.told.at(-1).type]).toEqual([true, 'closed']);

  await rig.turn(false);
  await expect.poll(() => [tcp.socket.closed, web.told.at(-1).message]).toEqual([true, 'The console was turned off.']);
  expect([rig.typed, rig.bmc.serial.active, rig.bmc.server.sessions]).toEqual(['one two', false, 0]);
  await expect(watchPort(port)).rejects.toThrow('ECONNREFUSED');
  expect([await rig.log(), await watch(url, 'n')]).toMatchObject(['earlier now', { status: 409 }]);
});

test('the ilo interface reads its own keys, and a node that names no port gets none', async () => {
  const bmc = await simulatedBmc();
  const console_port = await freePort();
  const driver_info = {
    ilo_address: 'https://127.0.0.1:8443/',
    ilo_username: 'admin',
    ilo_password: 'secret',
    ipmi_port: bmc.port,
    console_port,
  };
  const ilo = await withConsole({ node: { console_interface: 'ilo', driver_info } });
  expect([await ilo.info(), bmc.serial.active]).toEqual([
    { type: 'socat', url: `tcp://127.0.0.1:${console_port}` },
    true,
  ]);
  await ilo.patch('n', 'remove', '/driver_info/console_port');
  expect(await ilo.info()).toEqual({ type: 'websocket', url: `/api/nodes/${(await ilo.node('n')).uuid}/console` });
});

test('a console that cannot start says why, and leaves nothing open', async () => {
  const { port, free } = await takenPort();
  const settings = { 'console.port_range': `${port}:${port + 1}` };
  const { turn, patch, bmc } = await withConsole({ settings, info: { ipmi_password: 'wrong' }, enable: false });
  const failure = (text) => ({ console_enabled: false, last_error: expect.stringContaining(text) });
  expect(await turn(true)).toMatchObject(failure('Every port in [console] port_range is in use'));
  await patch('n', 'add', '/driver_info/ipmi_terminal_port', port);
  expect(await turn(true)).toMatchObject(failure('or change ipmi_terminal_port'));
  await free();
  expect(await turn(true)).toMatchObject(failure('rejected the password'));
  await expect(watchPort(port)).rejects.toThrow('ECONNREFUSED');
  expect(bmc.server.sessions).toBe(0);
});

test('a BMC that withholds the serial port is asked until it gives it, and the journal says so once', async () => {
  const { bmc, turn, journal, prints } = await withConsole({ enable: false });
  bmc.serial.enabled = false;
  expect((await turn(true)).console_enabled).toBe(true);
  await expect.poll(() => bmc.server.logins).toBeGreaterThan(1);
  bmc.serial.enabled = true;
  const notes = async () => (await journal('n')).filter((line) => line.startsWith('Console:'));
  await expect
    .poll(notes)
    .toEqual([expect.stringContaining('refused Serial-over-LAN'), 'Console: Connected to the serial port.']);
  await prints('at last');
});

test('after a restart the console resumes on its port with its latest output, which is stored sealed', async () => {
  const port = await freePort();
  const settings = { 'console.port_range': `${port}:${Math.min(port + 500, 65536)}`, 'console.history_kib': 2 };
  const first = await withConsole({ settings });
  const [info, output] = [await first.info(), `${randomBytes(3000).toString('hex')}kernel panic`];
  await first.prints(output);
  await first.close();
  for (const file of readdirSync(first.folder.root).filter((name) => name.startsWith('rackwake.db'))) {
    expect(readFileSync(join(first.folder.root, file), 'latin1')).not.toContain('kernel panic');
  }

  const second = consoleOf(await testServer(first.given, first.folder));
  expect(await second.log()).toBe(output.slice(-2048));
  await second.consoles.resume();
  await expect.poll(() => first.bmc.serial.active).toBe(true);
  first.bmc.serial.print('!');
  await expect.poll(second.log).toBe(`${output}!`.slice(-2048));
  expect(await second.info()).toEqual(info);
});

test('a console follows the ownership of its node, and ends with the node', async () => {
  const { services, consoles, bmc, ok, log, prints } = await withConsole();
  await prints('kept');
  const owns = vi.spyOn(services, 'owns').mockReturnValue(false);
  bmc.serial.print(' and lost');
  await consoles.tend();
  expect([bmc.server.sessions, bmc.serial.active, await log()]).toEqual([0, false, 'kept']);
  owns.mockRestore();
  await consoles.resume();
  await expect.poll(() => bmc.serial.activations).toBe(2);
  await prints(' and more');
  expect(await log()).toBe('kept and more');

  await ok('DELETE', '/v1/nodes/n');
  await consoles.tend();
  expect([bmc.server.sessions, bmc.serial.active]).toEqual([0, false]);
});

describe("the next tenant cannot read the last one's output", () => {
  test.each([true, false])('after an undeploy with the console on: %s', async (leftOn) => {
    const { move, turn, log, prints } = await withConsole();
    await move('n', 'manage', 'provide', 'active');
    await prints('root password: hunter2');
    await turn(leftOn);
    expect(await log()).toContain('hunter2');
    expect((await move('n', 'deleted', 'active')).console_enabled).toBe(false);
    expect(await log()).toBe('');
    await turn(true);
    expect(await log()).toBe('');
  });

  test.each(['owner', 'lessee'])('after a change of %s, which also ends every view', async (field) => {
    const rig = await withConsole();
    const url = await socketsOf(rig);
    const before = await watch(url, 'n');
    await rig.prints('hunter2');
    await rig.patch('n', 'add', `/${field}`, 'next');
    expect(await rig.log()).toBe('');
    const after = await watch(url, 'n');
    await expect.poll(() => after.told.at(-1)?.connected).toBe(true);
    await rig.prints('login:');
    await expect
      .poll(() => [after.output, before.told.at(-1).message])
      .toEqual(['login:', 'The node has changed hands.']);
    expect(before.output).toBe('hunter2');
  });
});

test('a viewer that takes nothing is let go, and holds up no other', async () => {
  const { consoles, node, prints } = await withConsole({ settings: { 'console.history_kib': 1 } });
  const live = await consoles.reach(await node('n'));
  const stalled = {
    backlog: 0,
    show: (data) => Object.assign(stalled, { backlog: stalled.backlog + data.length }),
    end: vi.fn(),
  };
  let seen = 0;
  live.attach(stalled, true);
  live.attach({ backlog: 0, show: (data) => (seen += data.length), end() {} }, true);
  await prints(`${'x'.repeat(MAX_BACKLOG + 1000)}end`);
  expect([seen, stalled.end.mock.calls]).toEqual([MAX_BACKLOG + 1003, [[expect.stringContaining('too far behind')]]]);
  expect(stalled.backlog).toBeLessThan(MAX_BACKLOG + 256);
});

test('the WebSocket obeys the policy, for as long as it is open, and refuses foreign pages', async () => {
  const [bmc, server] = [await simulatedBmc(), await guardedServer()];
  const { admin } = server;
  await admin.enrol({ name: 'n', driver: 'ipmi', driver_info: bmc.driver_info, owner: 'ours', lessee: 'theirs' });
  await consoleOf(server, admin).turn(true);
  const url = await socketsOf(server, true);
  const token = (role, project) =>
    admin.ok('POST', '/api/tokens', { name: `${role}-${project}`, roles: [role], project });
  const as = async (...who) => ({ headers: bearer((await token(...who)).secret) });
  const { secret, uuid } = await token('member', 'ours');

  const refused = [
    {},
    await as('reader', 'ours'),
    await as('admin', 'theirs'),
    await as('admin', 'strangers'),
    { headers: bearer(secret), origin: 'http://localhost:1' },
  ];
  const answers = await Promise.all(refused.map((options) => watch(url, 'n', options)));
  expect(answers.map(({ status }) => status)).toEqual([401, 403, 403, 404, 403]);

  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const page = await watch(url, 'n', { protocols: ['rackwake.console', `bearer.${secret}`], origin: url });
  expect(page.socket.protocol).toBe('rackwake.console');
  expect(await admin.journal('n')).toContainEqual(expect.stringMatching(/^Console opened by .*member-ours/));
  await admin.ok('DELETE', `/api/tokens/${uuid}`);
  vi.advanceTimersByTime(RECHECK_MS);
  await expect
    .poll(() => page.told.at(-1))
    .toMatchObject({ type: 'closed', message: expect.stringContaining('token') });
});

test('a caller who may see the console and not switch it can watch, and cannot type', async () => {
  const policy = fileWith('"baremetal:node:get_console": "role:reader"', 'policy.yaml');
  const [bmc, server] = [await simulatedBmc(), await guardedServer({ 'oslo_policy.policy_file': policy })];
  bmc.serial.onInput = (data) => bmc.serial.print(data);
  await server.admin.enrol({ name: 'n', driver: 'ipmi', driver_info: bmc.driver_info });
  await consoleOf(server, server.admin).turn(true);
  const url = await socketsOf(server, true);
  const as = async (name) => {
    const { secret } = await server.admin.ok('POST', '/api/tokens', { name, roles: [name] });
    return watch(url, 'n', { headers: bearer(secret) });
  };
  const reader = await as('reader');
  reader.type('unheard');
  (await as('member')).type('heard');
  await expect.poll(() => reader).toMatchObject({ output: 'heard', told: [{ writable: false }] });
});

test('a request that offers some other upgrade is answered as usual', async () => {
  const api = apiAt(await socketsOf(await testServer()), { connection: 'Upgrade', upgrade: 'h2c' });
  expect((await api.enrol({ name: 'n', extra: { text: 'é'.repeat(100_000) } })).extra.text).toHaveLength(100_000);
  expect((await api.node('n')).name).toBe('n');
});
