/** Redfish nodes through the API, and `rackwake bmc probe`, against our simulated BMCs. */
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { withoutSecrets } from '../src/protocols/redfish/capture.ts';
import { selfSigned } from './support/certificates.ts';
import { simulatedBmc } from './support/ipmi.ts';
import { fileWith } from './support/logins.ts';
import { attempt, RACKWAKE } from './support/programs.ts';
import { managed, refusal, rewrite, serving, servingFiles, simulated, writesTo } from './support/redfish.ts';
import { scratch } from './support/scratch.ts';
import { testServer } from './support/server.ts';

test("one BMC's nodes share a session, which ends with a change of login or with the server", async () => {
  const [server, bmc] = await Promise.all([testServer(), simulated({ systems: [{}, {}] })]);
  await server.enrol({ name: 'a', driver: 'redfish', driver_info: { ...bmc.driverInfo, redfish_system_id: 1 } });
  await server.enrol({
    name: 'b',
    driver: 'redfish',
    driver_info: { ...bmc.driverInfo, redfish_address: bmc.url + bmc.systems[1].path },
  });
  await server.move('a', 'manage');
  await server.ok('PUT', '/v1/nodes/b/states/power', { target: 'power on' });
  await server.settled('b');
  expect([bmc.systems.map(({ host }) => host.machine.on), bmc.sessions.logins]).toEqual([[false, true], 1]);

  for (const name of ['a', 'b']) {
    await server.patch(name, 'add', '/driver_info/redfish_auth_type', 'session');
    await server.ok('GET', `/v1/nodes/${name}/management/boot_device`);
  }
  await expect.poll(() => [bmc.sessions.logins, bmc.sessions.open]).toEqual([2, 1]);
  await server.close();
  expect(bmc.sessions.open).toBe(0);
});

test('all that is wrong with driver_info is named, and a login in an address is not repeated', async () => {
  const { enrol, ok } = await testServer();
  const driver_info = {
    redfish_address: 'https://root:calvin@127.0.0.1',
    redfish_fingerprint: 'ab',
    redfish_auth_type: 'digest',
  };
  await enrol({ name: 'n', driver: 'redfish', driver_info });
  const { reason } = (await ok('GET', '/v1/nodes/n/validate')).power;
  expect(reason).toMatch(/redfish_address must be .*redfish_fingerprint must be .*redfish_auth_type must be one of/);
  expect(reason).not.toContain('calvin');
});

test('a BMC that hides its BIOS is managed all the same', async () => {
  const [{ enrol, move, journal, ok }, bmc] = await Promise.all([testServer(), simulated()]);
  bmc.intercept = ({ path }) => path.endsWith('Bios') && refusal(403, 'OemLicenseNotPassed', 'Not licensed.');
  await enrol({ name: 'n', driver: 'redfish', driver_info: bmc.driverInfo });
  expect((await move('n', 'manage')).provision_state).toBe('manageable');
  expect((await journal('n')).join()).toMatch(/Could not read the BIOS settings: .*Not licensed/);
  expect((await ok('GET', '/v1/nodes/n/firmware')).firmware).toHaveLength(2);
});

test('vendor passthru keeps event subscriptions and ejects media', async () => {
  const server = await testServer();
  const { bmc, uuid, get } = await managed(server, { vendor: 'dell' });
  const path = `/v1/nodes/${uuid}/vendor_passthru`;
  const passthru = (verb, method, body?) => server.call(verb, `${path}?method=${method}`, body);
  const Destination = await serving((_, response) => response.end());
  const { body: made } = await passthru('POST', 'create_subscription', {
    Destination,
    HttpHeaders: [{ Authorization: 'x' }],
  });
  expect(made).toEqual({
    Id: made.Id,
    Context: '',
    Protocol: 'Redfish',
    Destination: `${Destination}/`,
    EventTypes: ['Alert'],
  });
  expect((await passthru('GET', 'get_all_subscriptions')).body.Members).toHaveLength(1);
  expect((await passthru('POST', 'get_subscription', { id: made.Id })).body).toEqual(made);
  expect((await passthru('GET', `get_subscription&id=${made.Id}`)).body).toEqual(made);
  // Ironic's client names the method in the path.
  expect(await server.ok('GET', `${path}/get_subscription?id=${made.Id}`)).toEqual(made);
  expect(await server.ok('POST', `${path}/get_subscription`, { id: made.Id })).toEqual(made);
  expect((await passthru('GET', 'get_subscription')).fault).toBe('query.id is required.');
  expect((await passthru('DELETE', 'delete_subscription', { id: '../../SessionService/Sessions/1' })).status).toBe(404);
  expect((await passthru('DELETE', `delete_subscription&id=${made.Id}`)).status).toBe(200);
  expect([(await passthru('GET', 'get_all_subscriptions')).body.Members, bmc.sessions.logins]).toEqual([[], 1]);

  const inserted = async () =>
    (await server.settled(uuid)) && (await get('vmedia')).filter((slot) => slot.inserted).length;
  const image_url = `${await servingFiles({ 'a.iso': Buffer.alloc(4096) })}/a.iso`;
  await server.ok('POST', `/v1/nodes/${uuid}/vmedia`, { device_type: 'cdrom', image_url });
  expect(await inserted()).toBe(1);
  await passthru('POST', 'eject_vmedia', { boot_device: 'cd' });
  expect(await inserted()).toBe(0);
});

const probe = (args, password?) =>
  attempt([...RACKWAKE, 'bmc', 'probe', ...args], { env: password && { RACKWAKE_BMC_PASSWORD: password } });

test('a probe prints a definition that works, and saves a capture with no secrets', async () => {
  const [tls, ipmi, server] = [selfSigned(), await simulatedBmc(), await testServer()];
  const bmc = await simulated({ vendor: 'dell', tls, password: 'secret', systems: [{ macs: ['52:54:00:12:34:56'] }] });
  rewrite(bmc, /Embedded\.1$/, (body) => ({ ...body, AssetTag: 'secret', Oem: { SnmpCommunity: 'private' } }));
  const file = join(scratch(), 'dell.json.gz');
  const pin = new X509Certificate(tls.cert).fingerprint256;
  const options = [
    '--ipmi-port',
    ipmi.port,
    '--fingerprint',
    pin,
    '--capture',
    file,
    '--password-file',
    fileWith('\ufeffsecret\r\n'),
  ];
  const { status, stdout, stderr } = await probe([`127.0.0.1:${bmc.port}`, ...options]);
  expect([status, writesTo(bmc), bmc.sessions.open], stderr).toEqual([0, [], 0]);
  expect(stdout).toMatch(
    /model +PowerEdge R750.*bios +8 settings, registry.*firmware updates +pull, push.*# IPMI\n# +version +2\.0/s,
  );

  const [{ ports, driver_info, ...node }] = parse(stdout, { version: '1.1' }).nodes;
  expect([node.driver, ports, driver_info.ipmi_port]).toEqual(['idrac', [{ address: '52:54:00:12:34:56' }], ipmi.port]);
  const passwords = { redfish_password: 'secret', ipmi_password: 'secret' };
  await server.enrol({ ...node, name: 'n', driver_info: { ...driver_info, ...passwords } });
  expect((await server.ok('GET', '/v1/nodes/n/validate')).console.result).toBe(true);
  expect((await server.move('n', 'manage')).provision_state).toBe('manageable');

  const text = String(gunzipSync(readFileSync(file)));
  expect(text + stdout).not.toMatch(/secret|private|Sessions\/\d/);
  expect(Object.keys(JSON.parse(text))).toEqual(
    expect.arrayContaining(['/redfish/v1', `${bmc.system.path}/Bios/Settings`]),
  );
});

test('a probe falls back to IPMI, and says how to trust a certificate', async () => {
  const [bmc, ipmi] = await Promise.all([simulated({ tls: selfSigned() }), simulatedBmc()]);
  const { status, stdout } = await probe([bmc.url, '--ipmi-port', ipmi.port, '--json'], 'secret');
  expect([status, bmc.requests]).toEqual([0, []]);
  expect(JSON.parse(stdout)).toMatchObject({
    redfish: { error: expect.stringMatching(/Set --ca-file .* set --fingerprint to that/) },
    ipmi: { power_state: 'power on' },
    nodes: [{ driver: 'ipmi' }],
  });
});

test('a capture loses secrets, and keeps what is only about them', () => {
  const secrets = {
    'Users.2.SHA256PasswordSalt': 'A1',
    'Users.2.IPMIKey': 'B2',
    LicenseKey: 'C3',
    HttpHeaders: [{ Authorization: 'D4' }],
    Attributes: [{ AttributeName: 'AdminPassword', CurrentValue: 'E5' }],
    Image: 'http://user:F6@files/a.iso',
    Note: 'the login is G7-long-password',
  };
  expect(JSON.stringify(withoutSecrets(secrets, 'G7-long-password'))).not.toMatch(/A1|B2|C3|D4|E5|F6|G7/);
  const harmless = {
    PasswordStatus: 'Unlocked',
    MinPasswordLength: 8,
    '#Bios.ChangePassword': { target: '/redfish/v1/a' },
  };
  expect(withoutSecrets(harmless, 'admin')).toEqual(harmless);
});

test("a BMC's URL is enough to enrol a machine, once its certificate is trusted", async () => {
  const [tls, server] = [selfSigned(), await testServer()];
  const bmc = await simulated({ tls, systems: [{}, {}] });
  const add = (name, address, ...options) =>
    attempt([...RACKWAKE, 'node', 'add', name, '--bmc', address, '--url', server.url, ...options], {
      env: { RACKWAKE_BMC_PASSWORD: bmc.account.password },
    });
  const { stderr } = await add('a', bmc.url);
  const [, pin] = /if (\S+) is its fingerprint, set --fingerprint to that\. The node was not added/.exec(stderr);
  expect([pin, bmc.requests]).toEqual([new X509Certificate(tls.cert).fingerprint256, []]);

  expect((await add('a', bmc.url, '--fingerprint', pin, '--system', '1')).stdout).toContain('a is enrolled');
  const [twin, neighbour] = await Promise.all([
    add('twin', bmc.url + bmc.system.path, '--insecure'),
    add('b', bmc.url + bmc.systems[1].path, '--ca-file', fileWith(tls.cert)),
  ]);
  expect([twin.stderr, neighbour.status]).toEqual([expect.stringContaining('already belongs to the node a'), 0]);
  expect([(await server.ok('GET', '/v1/nodes')).nodes.length, writesTo(bmc)]).toEqual([2, []]);
});
