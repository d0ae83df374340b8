/** The commands that take many nodes or a whole site, as a process of their own with no terminal. */
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { judgeSelinux } from '../src/cli/local/doctor/host.ts';
import { choose, ifAsChosen } from '../src/cli/many.ts';
import { connect } from '../src/cli/remote.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { sha256 } from '../src/platform/hash.ts';
import { diskHolds, startRack } from '../src/sim/rack.ts';
import { fileWith } from './support/networking.ts';
import { attempt, RACKWAKE } from './support/programs.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';
import { IMAGE } from './support/simulated.ts';

async function bench(settings = {}) {
  const server = await testServer(settings);
  const rackwake = (words) =>
    attempt([...RACKWAKE, ...(Array.isArray(words) ? words : words.split(' '))], { env: { RACKWAKE_URL: server.url } });
  return { ...server, rackwake };
}

async function fleet() {
  const server = await bench();
  for (const name of ['n01', 'n02', 'n03', 'other']) {
    await server.enrol({ name });
    await server.move(name, 'manage');
  }
  await server.ok('PUT', '/v1/nodes/n02/traits/CUSTOM_GPU');
  const powered = async () =>
    (await server.ok('GET', '/v1/nodes')).nodes
      .filter((node) => node.power_state === 'power on')
      .map(({ name }) => name);
  return { ...server, powered };
}

test('nodes are chosen by range, trait and state, and several are never powered off unasked', async () => {
  const { rackwake, powered } = await fleet();
  expect(await rackwake('node power n[01-03] on')).toMatchObject({
    status: 0,
    stdout: 'n01 is on.\nn02 is on.\nn03 is on.\n',
  });
  expect((await rackwake('node power n* off')).stderr).toContain(
    'Power off 3 nodes (n01, n02, n03)? There is no terminal to ask on',
  );
  const { stdout, stderr } = await rackwake('node power trait=CUSTOM_GPU state=manageable off --json');
  expect([JSON.parse(stdout).map(({ name }) => name), stderr.includes('\x1b'), await powered()]).toEqual([
    ['n02'],
    false,
    ['n01', 'n03'],
  ]);
});

test('a slip in the choice does nothing to any node', async () => {
  const { rackwake, ok } = await fleet();
  for (const [terms, words] of [
    [['n[01-04]'], 'There is no node n04.'],
    [[''], 'an empty name or value'],
    [['trait='], 'an empty name or value'],
    [['stat=active'], 'Did you mean'],
    [['state=active'], 'No node fits that'],
  ])
    expect(await rackwake(['node', 'delete', ...terms, '--yes'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(words),
    });
  expect((await ok('GET', '/v1/nodes')).nodes).toHaveLength(4);
});

test('a pattern chooses no node that lacks the field, and "all" is refused where it is also a name', async () => {
  const { rackwake, patch } = await fleet();
  await patch('n02', 'add', '/owner', 'blue');
  expect((await rackwake('node delete owner=* --yes')).stdout).toBe('n02 is no longer in the inventory.\n');
  await patch('other', 'add', '/name', 'all');
  expect((await rackwake('node delete all --yes')).stderr).toContain('A node is named "all"');
});

test('a node that was put to other use after it was chosen is left alone', async () => {
  const server = await fleet();
  const client = await connect({ url: server.url });
  const { nodes } = await choose(client, ['n[01-03]']);
  await server.move('n01', 'provide', 'deploy');
  await server.patch('n02', 'add', '/instance_uuid', '6e1f0c52-7d0b-4c1e-9a55-0b1c2d3e4f50');
  const results = await Promise.allSettled(nodes.map(ifAsChosen(client, async ({ name }) => name)));
  expect(results.map(({ value, reason }) => value ?? reason.message)).toEqual([
    'n01: It has changed since it was chosen, and is left alone. It is active.',
    expect.stringContaining('It is manageable, with the instance 6e1f0c52'),
    'n03',
  ]);
});

test("one node's failure does not stop the others, and all are told at the end", async () => {
  const { rackwake, move } = await fleet();
  await move('n02', 'provide', 'deploy');
  expect(await rackwake('node delete n* --yes')).toMatchObject({
    status: 1,
    stdout: 'n01 is no longer in the inventory.\nn03 is no longer in the inventory.\n',
    stderr: expect.stringMatching(/1 of 3 failed.*\nn02: Node n02 cannot be deleted in state "active"/),
  });
});

test('completion has commands, options, their values and node names', async () => {
  const { rackwake } = await fleet();
  const after = async (line) => (await rackwake(['complete', '--', ...line.split(' ')])).stdout.trim().split('\n');
  expect(await after('ex')).toEqual(['export', 'explain']);
  expect(await after('node deploy n01 --ephemeral-f')).toEqual(['--ephemeral-format']);
  expect(await after('export --format ')).toEqual(['yaml', 'json', 'csv']);
  expect(await after('node power n01 o')).toEqual(['on', 'off', 'other']);
});

test('apply shows its plan, asks, deploys only when told to, and then has nothing to do', async () => {
  const {
    rackwake,
    folder,
    machineUrls: [origin],
  } = await bench(ON_LOOPBACK);
  standInBootFiles(folder);
  writeFileSync(join(folder.images, 'os.raw'), IMAGE);
  const rack = await startRack({ folder: scratch(), count: 2, bootUrl: `${origin}/boot.ipxe` });
  onTestFinished(() => rack.close());
  const nodes = rack.servers.map(({ name, driverInfo, machine }) => ({
    name,
    driver_info: driverInfo,
    ports: [machine.options.mac],
  }));
  const defaults = { driver: 'ipmi', image: { url: `${origin}/images/os.raw`, checksum: sha256(IMAGE) } };
  const apply = `apply -f ${fileWith('site.yaml', stringify({ defaults, nodes }))}`;
  const written = () => Promise.all(rack.servers.map(({ disk }) => diskHolds(disk, IMAGE)));

  const plan = 'node-01, node-02\n  + enrol as ipmi with 1 port\n\nPlan: create 2 nodes.\n';
  expect(await rackwake(apply)).toMatchObject({
    status: 1,
    stdout: plan,
    stderr: expect.stringContaining('add --yes'),
  });
  expect((await rackwake(`${apply} --yes`)).stdout).toContain('Made 2 changes.');
  expect(await written()).toEqual([false, false]);
  expect((await rackwake(`${apply} --deploy --yes`)).stdout).toMatch(/destroys data on 2 machines.*Made 2 changes/s);
  expect(await written()).toEqual([true, true]);
  const exported = fileWith('export.yaml', (await rackwake('export')).stdout);
  expect(await rackwake(`apply -f ${exported} --redeploy --prune`)).toMatchObject({
    status: 0,
    stdout: 'Nothing to do.\n',
  });
});

test("apply gives the server's objections with their file and line", async () => {
  const { rackwake } = await bench();
  const { status, stdout } = await rackwake(`apply -f ${fileWith('rack.csv', 'name,driver\na,ipmi\nb,impi\n')}`);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/rack.csv line 3: No hardware type "impi"/)]);
});

test('doctor names missing boot files and a port that another program has, and knows a running server from that', async () => {
  const {
    url,
    machineUrls: [origin],
    folder,
  } = await bench(ON_LOOPBACK);
  const findings = async (data, listen, port) => {
    const env = { RACKWAKE_NETBOOT__HTTP_PORT: String(port), RACKWAKE_PXE__TFTP_ENABLED: 'false' };
    const { status, stdout } = await attempt(
      [...RACKWAKE, 'doctor', '--json', '--data', data, '--interface', '127.0.0.1', '--listen', listen],
      { env },
    );
    return [
      status,
      JSON.parse(stdout)
        .checks.filter(({ result }) => result === 'problem')
        .map(({ message }) => message),
    ];
  };
  const other = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  onTestFinished(() => void other.close());
  await new Promise((resolve) => other.on('listening', resolve));
  expect(await findings(dataFolder(scratch()).root, `127.0.0.1:${other.address().port}`, 0)).toEqual([
    1,
    [
      expect.stringMatching(/lacks .*agent.kernel.*rackwake setup/),
      expect.stringContaining('another program is using that port'),
    ],
  ]);
  standInBootFiles(folder);
  expect(await findings(folder.root, new URL(url).host, new URL(origin).port)).toEqual([0, []]);
});

test.each([
  [undefined, '', 'ok'],
  ['0', 'system_u:system_r:init_t:s0', 'ok'],
  ['1', 'system_u:system_r:unconfined_service_t:s0\0', 'ok'],
  ['1', 'system_u:system_r:container_t:s0:c1,c2', 'warning'],
])('SELinux with enforce = %s and the label %j is judged %s', (enforce, label, result) => {
  expect(judgeSelinux(enforce, label).result).toBe(result);
});

test('the web console is served with no login, under a policy that lets it load nothing from elsewhere', async () => {
  const { call } = await testServer({ 'DEFAULT.auth_strategy': 'http_basic' });
  const { status, headers, body } = await call('GET', '/ui/');
  expect([status, body, headers['content-security-policy']]).toEqual([
    200,
    expect.stringContaining('app.js'),
    expect.stringContaining("default-src 'none'; script-src 'self'"),
  ]);
  expect((await call('GET', '/ui/', undefined, { headers: { 'if-none-match': headers.etag } })).status).toBe(304);
  expect((await call('GET', '/ui/main.tsx')).status).toBe(404);
});
