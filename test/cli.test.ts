import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compiled } from '../bin/compile.js';
import { writeBundle } from '../src/artifacts/boot-bundle.ts';
import { ALL_BOOT_FILES } from '../src/artifacts/boot-files.ts';
import { Client } from '../src/client/client.ts';
import { findConnection } from '../src/client/connection.ts';
import { MiB } from '../src/model/size.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { bindUdp, closeUdp } from '../src/protocols/udp.ts';
import { diskHolds, sampleImage, startRack } from '../src/sim/rack.ts';
import { layoutOfFile } from './support/disk-images.ts';
import { attempt, RACKWAKE, run, serve, start } from './support/programs.ts';
import { scratch } from './support/scratch.ts';
import { standInBootFiles } from './support/server.ts';

const ANY_PORT = ['--listen', '127.0.0.1:0'];
const FREE_PORTS = { RACKWAKE_NETBOOT__HTTP_PORT: '0', RACKWAKE_PXE__TFTP_PORT: '0' };
const IMAGE = sampleImage(4 * MiB);

/** `rackwake serve` as a process of its own, and one simulated machine that is not yet enrolled. */
async function bench() {
  const folder = dataFolder(scratch());
  standInBootFiles(folder);
  const server = await serve(['--data', folder.root, '--interface', '127.0.0.1', ...ANY_PORT], { env: FREE_PORTS });
  const [, origin] = await server.printed(/Machines +(\S+)/);
  writeFileSync(join(folder.images, 'os.raw'), IMAGE);
  const rack = await startRack({ folder: scratch(), count: 1, bootUrl: `${origin}/boot.ipxe` });
  onTestFinished(() => rack.close());
  const [simulated] = rack.servers;
  const { ipmi_port, ipmi_password } = simulated.driverInfo;
  const command = (words) => [...RACKWAKE, 'node', ...words.split(' '), '--data', folder.root];
  return {
    ...simulated,
    server,
    folder,
    command,
    node: (words) => attempt(command(words)),
    add: (password = ipmi_password, name = 'vm') =>
      attempt(command(`add ${name} --bmc 127.0.0.1:${ipmi_port}`), { env: { RACKWAKE_BMC_PASSWORD: password } }),
    deploy: `deploy vm --image ${origin}/images/os.raw`,
    restart: () =>
      serve(['--data', folder.root, '--interface', '127.0.0.1', '--listen', new URL(server.url).host], {
        env: { ...FREE_PORTS, RACKWAKE_NETBOOT__HTTP_PORT: new URL(origin).port },
      }),
  };
}

test("a BMC's address and an image's URL are enough to get a running machine", async () => {
  const { add, node, deploy, disk, machine } = await bench();
  expect(await add('wrong')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^rackwake: .*rejected the password.* The node was not added\.\n$/),
  });
  expect(await add()).toMatchObject({ status: 0, stdout: expect.stringContaining('vm is enrolled') });
  expect(await add(undefined, 'twin')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('already belongs to the node vm'),
  });

  expect(await node(deploy)).toMatchObject({ status: 1, stderr: expect.stringContaining('add --yes') });
  expect(machine.on).toBe(false);
  expect(await node(`${deploy} --yes`)).toMatchObject({ status: 0, stderr: expect.stringContaining('Wrote 4 MiB') });
  expect([await diskHolds(disk, IMAGE), machine.running]).toEqual([true, 'disk']);
  expect(await node(`${deploy} --yes`)).toMatchObject({ status: 1, stderr: expect.stringContaining('--rebuild') });
  expect(await node(`${deploy} --yes --rebuild --hostname web1 --root-hint serial=SIM1`)).toMatchObject({ status: 0 });
  expect(JSON.parse((await layoutOfFile(disk)).drive('meta_data.json'))).toMatchObject({ hostname: 'web1' });

  expect((await node('list')).stdout).toMatch(/^NAME +STATE +POWER.*\nvm +active +on +ipmi +127\.0\.0\.1:\d+\n$/);
  expect((await node('show vm')).stdout).toMatch(/Ports +52:54:00:00:00:01\n.*deploying → active/s);
  expect([(await node('power vm off')).stdout, machine.on]).toEqual(['vm is off.\n', false]);
  expect(JSON.parse((await node('undeploy vm --yes --json')).stdout)).toMatchObject({
    name: 'vm',
    provision_state: 'available',
  });
  await node('delete vm --yes');
  expect(JSON.parse((await node('list --json')).stdout)).toEqual([]);
});

test('a password file is read as people save it, and a slip in a key is pointed out', async () => {
  const { node, driverInfo, server, folder } = await bench();
  const file = join(scratch(), 'password');
  const add = (content) => {
    writeFileSync(file, content);
    return node(`add vm --bmc 127.0.0.1:${driverInfo.ipmi_port} --password-file ${file}`);
  };
  expect((await add(' \n')).stderr).toContain('is empty');
  expect((await add(`${driverInfo.ipmi_password} \n`)).stderr).toContain('ends with white space');
  expect((await add(`\uFEFF${driverInfo.ipmi_password}\r\n  \r\n`)).status).toBe(0);

  const client = new Client(await findConnection({ url: server.url, data: folder.root }, {}));
  await client.patchNode('vm', [{ op: 'add', path: '/driver_info/ipmi_priv_levl', value: 'USER' }]);
  expect((await node('show vm')).stdout).toMatch(
    /Check +Nothing reads driver_info.ipmi_priv_levl: did you mean ipmi_priv_level\?/,
  );
});

test('a deploy, and the command that follows it, outlast a server that is killed inside a step', async () => {
  const { add, command, deploy, disk, machine, server, restart, node } = await bench();
  await add();
  const powerOn = machine.powerOn.bind(machine);
  let boots = 0;
  // The second boot is the deploy's. The BMC obeys, and the server dies before it hears so.
  machine.powerOn = (device) => {
    if (++boots === 2) server.child.kill('SIGKILL');
    powerOn(device);
  };
  const client = start(command(`${deploy} --yes`));
  await server.ended;
  await restart();
  expect(await client.ended).toBe(0);
  expect(client.stderr).toMatch(/Resumed on .* after an interruption: Boot from the network/);
  expect([await diskHolds(disk, IMAGE), boots]).toEqual([true, 3]);
  expect(JSON.parse((await node('show vm --json')).stdout).provision_state).toBe('active');
});

describe('serve', () => {
  test('names what is missing, and stops cleanly', async () => {
    const server = await serve(['--data', scratch(), ...ANY_PORT]);
    expect(server.stdout).toMatch(
      /Missing +No machine can boot.*\nMissing .* lacks undionly\.kpxe, .*Run `rackwake setup`/,
    );
    expect(await server.stop('SIGTERM')).toBe(0);
  });

  test('names every port that is in use, and a data folder that is', async () => {
    const data = scratch();
    const first = await serve(['--data', data, ...ANY_PORT]);
    const taken = await bindUdp('127.0.0.1', 0);
    onTestFinished(() => closeUdp(taken));
    const env = { ...FREE_PORTS, RACKWAKE_PXE__TFTP_PORT: String(taken.address().port) };
    const clash = await attempt(
      [...RACKWAKE, 'serve', '--data', scratch(), '--interface', '127.0.0.1', '--listen', new URL(first.url).host],
      { env },
    );
    expect(clash.status).toBe(1);
    expect(clash.stderr).toMatch(
      /^rackwake: Cannot serve TFTP .* another program is using that port\. .* \[pxe\] tftp_port\.\nCannot serve the API .* change --listen\.\n$/,
    );
    expect((await attempt([...RACKWAKE, 'serve', '--data', data, ...ANY_PORT])).stderr).toContain(
      'Another Rackwake process is using',
    );
  });

  test('refuses to start without its own secrets key, and keeps its administrator until told otherwise', async () => {
    const [folder, other] = [scratch(), scratch()].map(dataFolder);
    const startAndStop = async ({ root, clouds }, ...flags) => {
      await (await serve(['--data', root, ...ANY_PORT, ...flags])).stop('SIGTERM');
      return /password: (.+)/.exec(readFileSync(clouds, 'utf8'))[1];
    };
    const password = await startAndStop(folder);
    expect(await startAndStop(folder)).toBe(password);
    expect(await startAndStop(folder, '--reset-admin')).not.toBe(password);

    await startAndStop(other);
    const refusal = async () => (await attempt([...RACKWAKE, 'serve', '--data', folder.root, ...ANY_PORT])).stderr;
    copyFileSync(other.secretsKey, folder.secretsKey);
    expect(await refusal()).toContain('is not the key that');
    rmSync(folder.secretsKey);
    expect(await refusal()).toContain('Put that file back');
  });
});

describe('setup', () => {
  async function bundle() {
    const folder = dataFolder(scratch());
    standInBootFiles(folder);
    const path = join(folder.root, 'boot.tar');
    await writeBundle(Object.fromEntries(ALL_BOOT_FILES.map((name) => [name, join(folder.boot, name)])), path);
    return path;
  }

  test("installs a bundle, and then the operator's own files over it", async () => {
    const { root, boot } = dataFolder(scratch());
    await run([...RACKWAKE, 'setup', '--data', root, '--bundle', await bundle()]);
    writeFileSync(join(root, 'mine'), 'mine');
    await run([...RACKWAKE, 'setup', '--data', root, '--kernel', join(root, 'mine'), '--ramdisk', join(root, 'mine')]);
    expect(ALL_BOOT_FILES.map((name) => readFileSync(join(boot, name), 'utf8'))).toEqual([
      'stand-in for undionly.kpxe',
      'stand-in for snponly.efi',
      'mine',
      'mine',
    ]);
  });

  test.each([
    ['cut short', (path) => truncateSync(path, 1500), 'Cannot use the bundle'],
    [
      'damaged',
      (path) =>
        writeFileSync(
          path,
          readFileSync(path, 'latin1').replace('stand-in for agent.k', 'stand-up for agent.k'),
          'latin1',
        ),
      'does not match its checksum',
    ],
    ['absent', (path) => rmSync(path), 'no such file'],
  ])('refuses a bundle that is %s, and changes nothing', async (_, spoil, message) => {
    const { root, boot } = dataFolder(scratch());
    mkdirSync(boot);
    writeFileSync(join(boot, 'undionly.kpxe'), 'old');
    const path = await bundle();
    spoil(path);
    expect(await attempt([...RACKWAKE, 'setup', '--data', root, '--bundle', path])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
    expect(readFileSync(join(boot, 'undionly.kpxe'), 'utf8')).toBe('old');
  });
});

describe('demo', () => {
  test('it explains its fault, and stays up for the commands that it suggests', { timeout: 300_000 }, async () => {
    const demo = start([...RACKWAKE, 'demo', '--nodes', '1']);
    const [, data] = await demo.printed(/RACKWAKE_DATA=(\S+)/);
    const rackwake = (words) => run([...RACKWAKE, ...words.split(' ')], { env: { RACKWAKE_DATA: data } });
    expect(await rackwake('explain node-01')).toMatch(/^node-01 has failed\..*VLAN 20, not 10.*\nNext: /s);
    expect(await rackwake('node retry node-01 --yes')).toBe('node-01 is active.\n');
    await demo.stop('SIGINT');
    expect(existsSync(data)).toBe(false);
  });
});

test("the ramdisk's agent refuses to run on an ordinary machine", async () => {
  expect(await attempt([process.execPath, join(await compiled(), 'agent.mjs')])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Not touching this machine'),
  });
});
