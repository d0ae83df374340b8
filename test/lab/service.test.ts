/** Neither systemd nor a container engine runs the server here: setpriv stands in for both. */
import { randomBytes } from 'node:crypto';
import { chmodSync, chownSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attempt, CHECKOUT, RACKWAKE, run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { namespace } from './support/network.ts';

const UNIT = join(CHECKOUT, 'packaging/rackwake.service');
const CONTAINERFILE = readFileSync(join(CHECKOUT, 'packaging/Containerfile'), 'utf8');
const ACCOUNT = 6385;
const NET_BIND_SERVICE = '0000000000000400';

function folderOf(owner) {
  const folder = scratch();
  chownSync(folder, owner, owner);
  chmodSync(folder, 0o755);
  return folder;
}

/** The program as the Containerfile's COPY lines and its `npm install` lay it out, where any user can read it. */
async function installed() {
  const folder = folderOf(0);
  for (const [, from, to] of CONTAINERFILE.matchAll(/^COPY (\S+) (\S+)$/gm))
    await run(['sh', '-c', `cp -r ${from} "$0"`, join(folder, to)], { cwd: CHECKOUT });
  await run(/^RUN (npm install[^&\n]*[^&\s])/m.exec(CONTAINERFILE)[1].split(' '), { cwd: folder });
  const node = join(folder, 'node');
  copyFileSync(process.execPath, node);
  return { node, program: join(folder, 'bin/rackwake.js') };
}

/** A server's namespace with `eth1`, cabled to a client's. */
async function site() {
  const [net, client] = [await namespace(), await namespace()];
  const cable = `link add eth1 type veth peer name eth0 netns ${client.name}`;
  await net.ip(cable, 'address add 10.77.1.1/24 dev eth1', 'link set eth1 up');
  await client.ip('link set eth0 up');
  const data = folderOf(ACCOUNT);
  const loader = randomBytes(100_000);
  mkdirSync(join(data, 'boot'));
  writeFileSync(join(data, 'boot/undionly.kpxe'), loader);
  const env = { RACKWAKE_DATA: data, XDG_CACHE_HOME: folderOf(ACCOUNT) };
  const serve = (privileges, command) =>
    net.start(
      ['setpriv', `--reuid=${ACCOUNT}`, `--regid=${ACCOUNT}`, '--clear-groups', ...privileges, ...command].concat(
        'serve',
        '--interface',
        'eth1',
        '--dhcp-range',
        '10.77.1.100-10.77.1.199',
      ),
      { env, cwd: '/' },
    );

  async function expectToBoot(server) {
    await server.printed(/is ready at/);
    const status = readFileSync(`/proc/${server.child.pid}/status`, 'utf8');
    expect(status).toMatch(new RegExp(`^Uid:\\s+${ACCOUNT}\\s+${ACCOUNT}\\s.*^CapEff:\\s+${NET_BIND_SERVICE}$`, 'ms'));
    const lease = await client.attempt('busybox udhcpc -i eth0 -s /bin/true -f -q -n -t 4 -T 1'.split(' '));
    expect(lease.stdout + lease.stderr).toContain('lease of 10.77.1.100 obtained');
    await client.ip('address add 10.77.1.100/24 dev eth0');
    const copy = join(scratch(), 'loader');
    await client.run(['atftp', '--get', '--remote-file', 'undionly.kpxe', '--local-file', copy, '10.77.1.1']);
    expect(readFileSync(copy).equals(loader)).toBe(true);
    expect(await server.stop('SIGTERM')).toBe(0);
  }
  return { data, serve, expectToBoot };
}

test('the package has the unit and the Containerfile', async () => {
  const listing = await run(['npm', 'pack', '--dry-run', '--json'], { cwd: CHECKOUT });
  for (const name of ['rackwake.service', 'Containerfile']) expect(listing).toContain(`"packaging/${name}"`);
});

test('systemd accepts the unit without a remark', async () => {
  expect(await attempt(['systemd-analyze', 'verify', UNIT])).toEqual({ status: 0, stdout: '', stderr: '' });
  // In tenths. Up to 2 is what systemd calls OK, short of shutting the network out.
  await run(['systemd-analyze', 'security', '--offline=true', '--threshold=20', UNIT]);
});

test("with the unit's capabilities DHCP and TFTP work, and without them the server says what it lacks", async () => {
  const { node, program } = await installed();
  const { data, serve, expectToBoot } = await site();
  const unit = readFileSync(UNIT, 'utf8');
  const capabilities = (setting) =>
    `-all,${new RegExp(`^${setting}=(.*)`, 'm').exec(unit)[1].toLowerCase().replaceAll('cap_', '+').replaceAll(' ', ',')}`;
  const [ambient, bounding] = ['AmbientCapabilities', 'CapabilityBoundingSet'].map(capabilities);
  const privileges = [
    `--inh-caps=${ambient}`,
    `--ambient-caps=${ambient}`,
    `--bounding-set=${bounding}`,
    '--no-new-privs',
  ];

  const without = serve(['--bounding-set=-all'], [node, program]);
  expect([await without.ended, without.stderr]).toEqual([1, expect.stringContaining('CAP_NET_BIND_SERVICE')]);
  await expectToBoot(serve(privileges, [node, program]));

  // What root does to the data folder leaves it usable by the service.
  const [file, other] = [join(scratch(), 'site.backup'), folderOf(ACCOUNT)];
  await run([...RACKWAKE, 'rotate-key', '--data', data]);
  await run([...RACKWAKE, 'backup', file, '--with-key', '--data', data]);
  await run([...RACKWAKE, 'restore', file, '--data', other]);
  await run([...RACKWAKE, 'resume', '--yes', '--data', other]);
  expect(await run(['find', data, other, '-maxdepth', '1', '-type', 'f', '-user', 'root'])).toBe('');
  await serve(privileges, [node, program]).printed(/is ready at/);
});

test("so they do with the Containerfile's capability on the file of Node", async () => {
  const { node, program } = await installed();
  const { serve, expectToBoot } = await site();
  await run(['setcap', /setcap (\S+)/.exec(CONTAINERFILE)[1], node]);
  await expectToBoot(serve(['--bounding-set=-all,+net_bind_service'], [node, program]));
});
