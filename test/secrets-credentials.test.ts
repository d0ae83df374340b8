/** Planted secrets among the credentials that the server itself holds, makes or checks. Each takes settings of its own. */
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { hashSync } from 'bcryptjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { secureSwitches } from '../src/discovery/securing.ts';
import { NamePublisher } from '../src/networking/dns-updates.ts';
import { reportOnce } from '../src/platform/log.ts';
import { AgentClient } from '../src/protocols/agent/client.ts';
import { CLASS, decodeDns, encodeDns, encodeName, FLAG } from '../src/protocols/dns/message.ts';
import { soaRecord } from '../src/protocols/dns/records.ts';
import { serveDns } from '../src/protocols/dns/transport.ts';
import { shorts, words } from '../src/protocols/numbers.ts';
import { newSshKey } from '../src/protocols/ssh/first-contact.ts';
import { SimulatedSwitch } from '../src/sim/switch/switch.ts';
import { backUp } from '../src/site/backup.ts';
import { dialectAt, shownLocation } from '../src/store/location.ts';
import { switches } from '../src/store/switches.ts';
import { standInProvider } from './support/identity-provider.ts';
import { basic, bearer, fileWith } from './support/logins.ts';
import { standInCloud } from './support/openstack.ts';
import { plant, searchFor, watchedServer } from './support/planted.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK } from './support/server.ts';
import { IMAGE, simulatedNode } from './support/simulated.ts';
import { discoveryBench, standInSshd } from './support/switches.ts';

const NAMES = { node: [], switch: [], kind: [], name: [] };
const failure = (promise) => promise.then(() => 'no failure').catch(({ message }) => message);
const statusWith = async ({ call }, headers, path = '/api/caller') =>
  (await call('GET', path, undefined, { headers })).status;

async function leaksOf(site, madeUp = [], names = {}) {
  await site.readEverything({ ...NAMES, ...names });
  return site.leaks(madeUp);
}

test("a switch's keys and credentials, from its first request until it is configured", async () => {
  const keys = fileWith(newSshKey().public);
  const site = await discoveryBench({ 'switches.authorized_keys': keys }, undefined, undefined, watchedServer);
  const { ok, services, shown, show } = site;
  const core = await site.parent('core');
  let reply = (_command, _input): unknown => '';
  let admits = true;
  const sshd = await standInSshd(
    `${site.net}.10`,
    (...given) => reply(...given),
    0,
    () => admits,
  );
  const given = newSshKey().private;
  const ssh = { port: sshd.port, password: plant('Factory'), private_key: given };
  await site.define('leaf', 'core', '10', { address: `${site.net}.10`, ssh });
  const device = await site.lease(1);
  core.plug('swp10', device.mac);
  await device.ask();
  await site.round();
  for (const path of ['findme', 'script', 'sonic.json', 'configure'])
    shown.push([path, await device.http(`/ztp/${path}`)]);
  expect(shown.at(-1)[1]).toContain("KEYS='ecdsa");

  async function secure() {
    for (const word of ['configuring', 'configured']) await device.http('/ztp/status', `installstatus ${word}\n`);
    await secureSwitches(services);
    return (await show('leaf')).last_error;
  }
  const quoting = (_, input) => (input ? new Error(`snmpd: bad line: ${input}`) : '');
  reply = quoting;
  expect(await secure()).toContain('bad line: createUser');
  const stored = await switches.require(services.store.read, 'leaf');
  const { password, privacy_password } = services.vault.unveil(stored.access).snmp;
  const leaf = await SimulatedSwitch.start({ address: `${site.net}.10`, community: plant('Community') });
  onTestFinished(() => leaf.close());
  await ok('PATCH', '/api/switches/leaf', { snmp: leaf.definition.snmp });
  expect(await secure()).toContain('bad line: com2sec');
  admits = false;
  expect(await secure()).toContain('did not let root in');
  admits = true;
  reply = () => '';
  expect(await secure()).toBeNull();
  expect(sshd.ran.at(-1).input).toContain(plant('Community', ''));

  reply = () => 'keys\n';
  expect(await site.applyPlan('/api/switch-configuration', { switches: ['leaf'] })).toEqual(['leaf: keys']);
  shown.push(['the script over SSH', sshd.ran.at(-1).input]);
  writeFileSync(keys, given);
  expect(await device.http('/ztp/configure')).toBe(409);

  // The rest of a key's text is the same in every key, or is its public half.
  const privateParts = [given, services.vault.open(stored.own_key.private)].map((key) =>
    key.split('\n')[1].slice(12, 50),
  );
  expect(await leaksOf(site, [password, privacy_password, ...privateParts], { switch: ['core', 'leaf'] })).toEqual([]);
});

/** A stand-in's answer to any question or update, signed with HMAC-SHA256 as RFC 8945 says. */
function signedAnswer(bytes, secret, rcode) {
  const { id, opcode, questions, additionals } = decodeDns(bytes);
  const [signature] = additionals;
  const authorities = [soaRecord(questions[0].name, 1, 'ns.example')];
  const answer = { id, opcode, flags: FLAG.response | FLAG.authoritative, rcode, questions, authorities };
  const [algorithmAndTimers, requestMac] = [signature.data.subarray(0, 21), signature.data.subarray(21, 55)];
  const covered = [requestMac, encodeDns(answer), encodeName(signature.name), shorts(CLASS.ANY), words(0)];
  const mac = createHmac('sha256', secret).update(Buffer.concat([...covered, algorithmAndTimers, shorts(0, 0)]));
  const data = Buffer.concat([algorithmAndTimers, shorts(32), mac.digest(), shorts(id, 0, 0)]);
  return encodeDns({ ...answer, additionals: [{ ...signature, data }] });
}

test('the key for DNS updates', async () => {
  const secret = plant('Tsig', '');
  const key = `key "k" { algorithm hmac-sha256; secret "${btoa(secret)}"; };`;
  let answer = (_bytes): Buffer | undefined => undefined;
  const primary = await serveDns('127.0.0.1', 0, {
    answer: async (bytes) => answer(bytes),
    failed: expect.unreachable,
  });
  onTestFinished(() => primary.close());
  const file = fileWith(key);
  const settings = {
    ...{ 'dns.zone': 'fleet.example', 'dns.update_server': '127.0.0.1', 'dns.remote_port': primary.port },
    ...{ 'dns.update_key_file': file, 'dns.update_interval': 3600 },
  };
  const site = await watchedServer(settings);
  const { store, log } = site.services;
  await site.ok('POST', '/api/switches', { name: 'leaf', address: '127.0.0.2' });
  const publisher = new NamePublisher(store, site.services.settings);
  for (const [how, outcome] of [
    [() => undefined, 'did not answer'],
    [(bytes) => signedAnswer(bytes, 'another', 'NOERROR'), 'signed its answer wrongly'],
    [(bytes) => signedAnswer(bytes, secret, 'REFUSED'), 'answered REFUSED'],
    [(bytes) => signedAnswer(bytes, secret, 'NOERROR'), 'no failure'],
  ]) {
    answer = how;
    const round = publisher.publish(new AbortController().signal);
    await round.catch(reportOnce(log, 'DNS updates failed'));
    expect(await failure(round)).toContain(outcome);
  }
  for (const wrong of [btoa(secret), key + key, key.replace('hmac-sha256', secret), key.replace('";', '!";')]) {
    writeFileSync(file, wrong);
    site.shown.push(['a failed start', await failure(watchedServer(settings))]);
    expect(site.shown.at(-1)[1]).toContain(file);
  }
  expect(await leaksOf(site)).toEqual([]);
});

test.each(['account', 'settings'])("Swift's key from the %s, and the URLs that it signs", async (source) => {
  const cloud = Object.assign(await standInCloud(), { swiftKey: plant('Swift', '') });
  const site = await watchedServer({
    ...{ ...ON_LOOPBACK, ...cloud.settings('glance', 'swift') },
    ...{ 'conductor.automated_clean': false, 'agent.image_download_source': 'swift' },
    ...(source === 'settings' && { 'glance.swift_temp_url_key': cloud.swiftKey }),
  });
  const { move } = await simulatedNode(site, { instance_info: { image_source: cloud.addImage(IMAGE).id } });
  const start = AgentClient.prototype.start;
  const sent = vi.spyOn(AgentClient.prototype, 'start');
  onTestFinished(() => sent.mockRestore());
  await move('n', 'provide');

  if (source === 'settings') {
    cloud.swiftKey = 'changed since';
    expect((await move('n', 'active')).last_error).toContain('401');
    cloud.swiftKey = plant('Swift', '');
  } else {
    // The stock agent's errors quote the step that it was given.
    sent.mockImplementation(async function (name, params, ...rest) {
      if (params?.step?.step !== 'write_image') return start.call(this, name, params, ...rest);
      const command_error = { details: `Cannot download ${JSON.stringify(params.step.args)}` };
      return { id: '1', command_name: name, command_status: 'FAILED', command_error };
    });
    expect((await move('n', 'active')).last_error).toContain('temp_url_sig');
    sent.mockImplementation(start);
  }
  expect(await move('n', 'active')).toMatchObject({ provision_state: 'active', last_error: null });
  const signatures = JSON.stringify(sent.mock.calls).match(/(?<=temp_url_sig=)[\da-f]{64}/g);
  expect(signatures.length).toBeGreaterThan(1);
  expect(await leaksOf(site, signatures, { node: ['n'] })).toEqual([]);
});

test("an identity provider's tokens", async () => {
  const provider = await standInProvider();
  const [signed, forged] = [await provider.addKey('one'), await provider.addKey('one', { published: false })];
  const [site, cutOff] = [await watchedServer(provider.settings), await watchedServer(provider.settings)];
  const good = await signed({ roles: ['admin'] });
  const refused = [await signed({ exp: 1 }), await signed({ aud: 'b' }), await signed({ sub: [] }), await forged()];
  const [, token] = good.authorization.split(' ');
  expect((await site.call('POST', '/v1/nodes', { driver: 'fake-hardware' }, { headers: good })).status).toBe(201);
  for (const headers of [...refused, bearer(`${token}.more`), bearer(`${token} more`), { authorization: token }])
    expect(await statusWith(site, headers)).toBe(401);
  expect(await statusWith(site, { authorization: '' }, `/v1/nodes?access_token=${token}`)).toBe(401);
  const powerless = await signed();
  expect(await statusWith(site, powerless, '/v1/nodes')).toBe(403);
  provider.down = true;
  expect(await statusWith(cutOff, good)).toBe(503);

  const parts = [good, powerless, ...refused].flatMap(({ authorization }) => authorization.split('.').slice(1));
  expect([...(await leaksOf(site, parts)), ...(await cutOff.leaks(parts))]).toEqual([]);
});

test('the passwords and hashes of an htpasswd file', async () => {
  const password = plant('Htpasswd');
  const hash = hashSync(password, 4);
  const file = fileWith(`ana:${hash}\n`);
  const settings = { 'DEFAULT.http_basic_auth_user_file': file };
  const site = await watchedServer(settings);
  const headers = basic('ana', password);
  expect((await site.call('POST', '/v1/nodes', { driver: 'fake-hardware' }, { headers })).status).toBe(201);
  for (const wrong of [basic('ana', plant('Wrong')), basic(password, 'ana'), basic('ana', hash)])
    expect(await statusWith(site, wrong)).toBe(401);

  const mistakes = [
    ...[`ben:${password}`, `ben:${hash.replace('$04$', '$31$')}`, `ben:${hash}x`, hash],
    ...[`${hash}:ben`, `ben ${hash}:a comment`, `ben ${plant('Colon', ':rest')}`],
  ];
  writeFileSync(file, [`ana:${hash}`, ...mistakes].join('\n'));
  expect(await statusWith(site, headers)).toBe(200);
  site.shown.push(['a failed start', await failure(watchedServer(settings))]);
  for (const said of [site.logged.join(), site.shown.at(-1)[1]]) expect(said).toContain(`line ${mistakes.length + 1}`);
  expect(await leaksOf(site, [hash.slice(7, 29), hash.slice(29)])).toEqual([]);
});

/** A stand-in for PostgreSQL that asks for the password and refuses it, or that hangs up at once. */
async function refusingDatabase(asks) {
  const message = (type, body) => Buffer.concat([Buffer.from(type), words(4 + body.length), body]);
  const heard = [];
  const server = createServer((socket) => {
    socket.on('error', () => {});
    if (!asks) return void socket.destroy();
    socket.on('data', (bytes) => {
      heard.push(String(bytes));
      if (bytes[0] === 0) socket.write(message('R', words(3)));
      else socket.end(message('E', Buffer.from('SFATAL\0C28P01\0Mpassword authentication failed\0\0')));
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, heard };
}

test.each([
  ['hangs up', false],
  ['refuses it', true],
])('the password in the URL of a database that %s', async (_, asks) => {
  const { port, heard } = await refusingDatabase(asks);
  const place = `127.0.0.1:${port}`;
  const secret = plant('Database', '');
  const said = [];
  for (const url of [
    ...[' ', '@', '%2F', '%', ':', ',', '/', '?', '#', '?a='].map(
      (odd) => `postgres://u:${secret}${odd}${secret}@${place}/d`,
    ),
    `postgresql://u:${secret}@${place},${place}/d`,
    `postgres://u@${place}/d?password=${secret}@${secret}`,
    // A password that starts with digits reads as a port. With this user's name, that is still the stand-in.
    ...['/', '?', '#'].map((odd) => `postgres://${place}${odd}${secret}@${place}/d`),
    `postgres://${place}/${secret}@localhost`,
    `postgres:/u:${secret}@${place}/d`,
  ]) {
    const holdings = { database: url, keyFile: join(scratch(), 'key') };
    for (const attempt of [
      () => watchedServer({ 'database.connection': url }),
      () => backUp(holdings, join(scratch(), 'b'), false),
    ]) {
      const error = await attempt().catch((thrown) => thrown);
      expect(error.message, url).toMatch(/database/i);
      said.push(inspect(error));
    }
    // This is how a command that has succeeded names its database.
    said.push(shownLocation(url));
  }
  expect(heard.join().includes(secret)).toBe(asks);
  expect(said.flatMap(searchFor())).toEqual([]);
});

test('a database URL is refused if part of its password would be taken for a host', () => {
  for (const password of ['a,b/c', 'a@b/c', 'a@b#c', 'a@b?c'])
    expect(() => dialectAt(`postgres://u:${password}@127.0.0.1/d`)).toThrow('%2F');
  for (const rest of [
    'u:a@b@127.0.0.1/d',
    'u:a@127.0.0.1/d@e',
    '127.0.0.1:5/d?user=a@b&sslrootcert=/c',
    '/d?host=/a@b/c',
  ])
    expect(dialectAt(`postgres://${rest}`)).toBe('postgres');
  expect(shownLocation('postgres://u:a b@127.0.0.1:5/d?sslmode=require')).toBe('postgres://u:******@127.0.0.1:5/d');
});
