import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { unpackLogs } from '../formats/log-archive.ts';
import { AgentClient } from '../protocols/agent/client.ts';
import { CheckingAgent } from '../protocols/checking-agent.ts';
import { requestJson, send } from '../protocols/http.ts';
import { runAgent } from './agent.ts';
import { fileDisks } from './disks/files.ts';
import { PATIENCE } from './download.ts';
import { folderSystem } from './system.ts';

const TOKEN = 't'.repeat(40);

/** The agent, before a stand-in for a server of some API version. Every program that it runs succeeds. */
async function bench(version, date?) {
  const [lookups, beats, programs, lines] = [[], [], [], []];
  const server = createServer(async (request, response) => {
    if (request.method === 'POST') beats.push(await json(request));
    if (request.url.includes('lookup')) lookups.push(request.url);
    const config = { heartbeat_timeout: 300, agent_token: TOKEN };
    response.writeHead(request.method === 'POST' ? 202 : 200, date && { date });
    response.end(JSON.stringify({ default_version: { version }, node: { uuid: 'u' }, config }));
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = scratch();
  const run = async (program, args) => {
    programs.push([program, ...args].join(' '));
    return '';
  };
  function start() {
    const power = new AbortController();
    onTestFinished(() => power.abort());
    runAgent({
      ...{ apiUrl: `http://127.0.0.1:${server.address().port}`, macs: [], host: '127.0.0.1', port: 0 },
      ...{ disks: fileDisks([]), system: { ...folderSystem(folder), run }, patience: PATIENCE, signal: power.signal },
      sessionFile: join(folder, 'session'),
      log: (line) => lines.push(line),
    }).catch(() => {});
    return power;
  }
  const power = start();
  await expect.poll(() => beats).toHaveLength(1);
  const ask = (path, body?) => {
    const { callback_url, agent_verify_ca: ca } = beats.at(-1);
    return requestJson(callback_url + path, {
      method: body ? 'POST' : 'GET',
      json: body,
      timeoutMs: 5000,
      tls: { ca },
    });
  };
  const command = (name, params = {}) => ask(`/v1/commands/?wait=true&agent_token=${TOKEN}`, { name, params });
  return { lookups, beats, programs, lines, power, start, ask, command };
}

test.each([
  ['1.62', 'http', 200],
  ['1.82', 'https', 200],
  ['1.96', 'https', 401],
])(
  'for a server of version %s it speaks %s, and answers a listing with no token with %d',
  async (version, scheme, status) => {
    const { beats, ask } = await bench(version);
    expect(beats[0].callback_url.split(':')[0]).toBe(scheme);
    expect((await ask('/v1/commands/')).status).toBe(status);
    expect((await ask('/v1/commands/', { name: 'standby.sync', params: {} })).status).toBe(401);
    expect((await ask('/v1/status')).body).toEqual({ started_at: expect.any(Number), version: beats[0].agent_version });
  },
);

test('calls in a row share a connection, which is never lent to the holder of another certificate', async () => {
  const [{ beats }, other] = [await bench('1.96'), await bench('1.96')];
  const connects = vi.spyOn(CheckingAgent.prototype, 'createConnection');
  onTestFinished(() => connects.mockRestore());
  const trusting = ({ agent_verify_ca: certificate }) =>
    new AgentClient({ url: beats[0].callback_url, token: TOKEN, trust: { certificate } }, undefined);
  for (let call = 0; call < 3; call++) expect(await trusting(beats[0]).commands()).toEqual([]);
  // Every file in this worker shares the prototype, and a server of theirs may still be finishing a call.
  const { port } = new URL(beats[0].callback_url);
  expect(connects.mock.calls.filter(([options]) => String(options.port) === port)).toHaveLength(1);
  await expect(trusting(other.beats[0]).commands()).rejects.toThrow("its certificate is not the agent's");

  const { callback_url, agent_verify_ca: ca } = beats[0];
  const likeIronic = { headers: { connection: 'keep-alive' }, timeoutMs: 5000, tls: { ca } };
  expect((await send(`${callback_url}/v1/status`, likeIronic)).resume().headers.connection).toBe('close');
});

test("it takes the server's time only if its own is wrong", async () => {
  expect((await bench('1.96')).programs).toEqual([]);
  expect((await bench('1.96', 'Fri, 13 Feb 2009 23:31:30 GMT')).programs).toEqual(['date -u -s @1234567890']);
});

test('a step that was planned with another version is not run', async () => {
  const { command } = await bench('1.96');
  const params = { step: { step: 'erase_devices' }, node: { uuid: 'u' }, clean_version: { rackwake: '0.0.0' } };
  expect((await command('clean.execute_clean_step', params)).body.command_status).toBe('CLEAN_VERSION_MISMATCH');
});

test('after a restart it has its token and certificate, and its logs say what happened', async () => {
  const { power, start, beats, lookups, command } = await bench('1.96');
  power.abort();
  start();
  await expect.poll(() => beats).toHaveLength(2);
  expect([lookups.length, beats[1].agent_token, beats[1].agent_verify_ca]).toEqual([
    1,
    TOKEN,
    beats[0].agent_verify_ca,
  ]);
  const [log] = await unpackLogs((await command('log.collect_system_logs')).body.command_result.system_logs);
  expect(log.text).toContain('restarted within this boot');
});

test('after a rescue it takes no command, even if it restarts', async () => {
  const { command, lines, start, beats, programs } = await bench('1.96');
  const rescue = async (rescue_password) =>
    (await command('rescue.finalize_rescue', { rescue_password, hashed: true })).body.command_status;
  expect([await rescue('$6$a$b\nroot::'), programs]).toEqual(['FAILED', []]);
  expect(await rescue('$6$a$b')).toBe('SUCCEEDED');
  const retirements = () => lines.filter((line) => line.startsWith('Taking no more'));
  await expect.poll(retirements).toHaveLength(1);
  await expect(command('standby.sync')).rejects.toThrow('ECONNREFUSED');
  start();
  await expect.poll(retirements).toHaveLength(2);
  expect(beats).toHaveLength(1);
});
