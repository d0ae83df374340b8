/** Someone who follows a page of the manual: types its command lines into bash, against a server and a rack on loopback. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ALL_MEDIA_FILES } from '../../../src/artifacts/boot-files.ts';
import { dataFolder } from '../../../src/platform/data-folder.ts';
import { sha256 } from '../../../src/platform/hash.ts';
import { newSshKey } from '../../../src/protocols/ssh/first-contact.ts';
import { startRack } from '../../../src/sim/rack.ts';
import { fileServer } from '../../support/images.ts';
import { guardedServer } from '../../support/logins.ts';
import { parseCall, rackwakeCallsIn, statementsIn } from '../../support/manual/shell.ts';
import { attempt, RACKWAKE, serve } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { ON_LOOPBACK, standInBootFiles } from '../../support/server.ts';
import { IMAGE } from '../../support/simulated.ts';
import { namespace } from './network.ts';

/** The lab runs as root, so a page can run no other program than these and the test's own stand-ins. */
const PROGRAMS = 'rackwake baremetal curl cp export source head base64 awk jq tar echo dhcpd'.split(' ');

/** Nothing goes looking for switches or BMCs by itself. */
const QUIET = { 'discovery.round_seconds': 0, 'hardware.drift_interval': 0, 'conductor.automated_clean': false };

const isLoopback = (address) => /^(\w+:\/\/)?([^/@]*@)?(127\.|localhost\b)/.test(address);

/** Refuses a line that could reach past loopback, or write outside the test's folders. */
function assertContained(statement, folders, standIns) {
  const words = [...statement.commands.flat(), ...statement.files];
  const calls = rackwakeCallsIn(statement).map((call) => parseCall(call));
  const addresses = [
    ...(statement.text.replace(/ # .*/g, '').match(/\w+:\/\/\S+|\b\d+(\.\d+){3}\b/g) ?? []),
    ...calls.flatMap((call) => [call.opts().bmc, call.opts().address, call.name() === 'probe' && call.args[0]]),
  ];
  const substituted = [...statement.text.matchAll(/\$\((\S+)/g)].map(([, program]) => program);
  const programs = [...statement.commands.map(([program]) => program), ...substituted];
  const isOurs = (path) => path === '/dev/urandom' || folders.some((folder) => path.startsWith(folder));
  expect(
    [
      ...programs.filter((name) => ![...PROGRAMS, ...standIns].includes(name)),
      ...addresses.filter((address) => address && !isLoopback(address)),
      ...words.filter((word) => word.startsWith('/') && !isOurs(word)),
    ],
    `Swap these for the test's own, or list the line in NOT_RUN: ${statement.text}`,
  ).toEqual([]);
}

/** A host of its own, on whose `eth1` nothing else is. A server only listens on the manual's addresses there. */
async function ownHost() {
  const net = await namespace();
  await net.ip(
    'link add eth1 type bridge',
    'address add 192.0.2.1/24 dev eth1',
    'address add 2001:db8::1/64 dev eth1 nodad',
    'link set eth1 up',
  );
  return net;
}

export async function readerOf(statements, settings = {}) {
  const server = await guardedServer({ ...ON_LOOPBACK, ...QUIET, ...settings });
  const [home, [origin]] = [scratch(), server.machineUrls];
  /** What every web server that the manual names has, as `/HOST/PATH`. */
  const published = {};
  const { url: web } = await fileServer(published);
  const write = (name, content, mode?) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), content, { mode });
  };
  const withBootFiles = (folder) => {
    standInBootFiles(folder);
    for (const name of ALL_MEDIA_FILES) writeFileSync(join(folder.boot, name), `stand-in for ${name}`);
  };
  withBootFiles(server.folder);
  writeFileSync(join(server.folder.images, 'os.raw'), IMAGE);
  write('.ssh/id_ed25519.pub', `${newSshKey().public}\n`);
  // With no terminal to answer on, the reader says yes by the flag.
  write('bin/rackwake', `#!/bin/sh\nexec ${RACKWAKE.join(' ')} "$@" $YES\n`, 0o755);
  mkdirSync(join(home, 'etc/dhcp'), { recursive: true });

  const env = {
    HOME: home,
    PATH: `${home}/bin:${process.env.PATH}`,
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    RACKWAKE_DATA: server.folder.root,
    OS_CLIENT_CONFIG_FILE: server.folder.clouds,
    OS_CLOUD: 'rackwake',
  };
  const swaps = [];
  const inFolders = (text) =>
    text.replaceAll('/var/lib/rackwake', server.folder.root).replaceAll('/etc/', `${home}/etc/`);
  const onLoopback = (text) =>
    inFolders(swaps.reduce((changed, [from, to]) => changed.replaceAll(from, to), text))
      .replaceAll('http://192.0.2.1:6388', origin)
      .replaceAll('http://127.0.0.1:6385', server.url)
      .replace(/\b(192\.0\.2|198\.51\.100)\./g, (_, net) => `127.${net.slice(-1)}.0.`)
      .replace(/https?:\/\/(?=[a-z][\w-]*\.)/g, `${web}/`);

  const [standIns, assignments, waiting] = [[], [], [...statements]];

  /** `serve` and `doctor` need an interface, and get the line's own flags in a namespace. */
  async function onOwnHost(words) {
    const [net, folder] = [await ownHost(), dataFolder(scratch())];
    withBootFiles(folder);
    const [command, ...flags] = words.map(inFolders);
    const options = { cwd: home, env: { RACKWAKE_DATA: folder.root } };
    const client = (...args) => net.run([...RACKWAKE, ...args], options);
    const running = command === 'serve' && (await serve(flags, { prefix: net.prefix, ...options }));
    if (running) return { status: 0, stdout: running.stdout, stderr: '', client };
    return net.attempt([...RACKWAKE, command, ...flags], options);
  }

  function inBash(written, asks) {
    const [statement] = statementsIn(onLoopback(written));
    assertContained(statement, [home, server.folder.root], standIns);
    const script = ['set -eo pipefail', ...assignments, statement.text].join('\n');
    if (statement.commands.every(([program]) => program === 'export')) assignments.push(statement.text);
    return attempt(['bash', '-c', script], { cwd: home, env: { ...env, YES: asks ? '--yes' : '' } });
  }

  async function type(statement, status = 0) {
    const [words] = rackwakeCallsIn(statement);
    const command = words && parseCall(words);
    const asks = command?.options.some(({ long }) => long === '--yes');
    const needsHost = ['serve', 'doctor'].includes(command?.name());
    const result = await (needsHost ? onOwnHost(words) : inBash(statement.text, asks));
    expect(result.status, `${statement.text}\n${result.stdout}${result.stderr}`).toBeOneOf([status].flat());
    return result;
  }

  /** Types the page's lines up to the next that has these words, and leaves that one to come. */
  async function upTo(words) {
    const at = waiting.findIndex(({ text }) => text.includes(words));
    if (at < 0) throw new Error(`No line that is still to come has "${words}".`);
    for (const statement of waiting.splice(0, at)) await type(statement);
  }

  return {
    ...server.admin,
    ...{ server, origin, home, env, published, web, write, onLoopback, inFolders, upTo },
    swap: (from, to) => swaps.unshift([from, to]),
    standIn(name, output) {
      standIns.push(name);
      write(`bin/${name}`, `#!/bin/sh\n${output === undefined ? 'cat' : `cat <<'END'\n${output}\nEND`}\n`, 0o755);
    },
    /** Types the lines up to and with that one, which must end with `status`. */
    async through(words, status?) {
      await upTo(words);
      return type(waiting.shift(), status);
    },
    /** A line that is not on the page. */
    aside: (text, status?) => type(statementsIn(text)[0], status),
    async finish() {
      for (const statement of waiting.splice(0)) await type(statement);
    },
    /** Simulated machines that are powered off and not enrolled. */
    async rack(...bmcs) {
      const rack = await startRack({ folder: scratch(), count: bmcs.length, bmcs, bootUrl: `${origin}/boot.ipxe` });
      onTestFinished(() => rack.close());
      return rack.servers;
    },
    /** Enrols one with its port and an image, and takes it through the verbs. */
    async enrolled(name, { driver, driverInfo, machine }, verbs = ['manage'], fields = {}) {
      const instance_info = { image_source: `${origin}/images/os.raw`, image_checksum: sha256(IMAGE) };
      const { uuid } = await server.admin.enrol({ name, driver, driver_info: driverInfo, instance_info, ...fields });
      const port = await server.admin.ok('POST', '/v1/ports', { node_uuid: uuid, address: machine.options.mac });
      expect(await server.admin.move(name, ...verbs)).toMatchObject({ last_error: null });
      return port;
    },
    async ends(name, provision_state) {
      expect(await server.admin.settled(name)).toMatchObject({ provision_state, last_error: null });
    },
  };
}
