import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readContent } from '../src/cli/hardware/files.ts';
import { sha256 } from '../src/platform/hash.ts';
import { runScript } from '../src/platform/script.ts';
import { startRack } from '../src/sim/rack.ts';
import { errorsOf, hardwareServer, messages, profile, summaries, task } from './support/hardware.ts';
import { CHECKOUT } from './support/programs.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, standInBootFiles } from './support/server.ts';

const TRICKY = `it's $(touch pwned) "and" \`more\`\nsecond line`;
const NOTE = { kind: 'param', name: 'note', schema: { type: 'string' } };

/** The real agent on a simulated machine, which runs the tests' scripts on this host. */
async function agentBench(settings = {}) {
  const h = await hardwareServer({ ...ON_LOOPBACK, ...settings });
  standInBootFiles(h.folder);
  const bootUrl = `${h.machineUrls[0]}/boot.ipxe`;
  const rack = await startRack({
    folder: scratch(),
    count: 1,
    bootUrl,
    bmcs: ['generic'],
    programs: () => ({ runScript }),
  });
  onTestFinished(() => rack.close());
  const [{ machine, driverInfo, bmc }] = rack.servers;
  const { uuid } = await h.enrol({ name: 'n', driver: 'redfish', driver_info: driverInfo });
  await h.ok('POST', '/v1/ports', { node_uuid: uuid, address: machine.options.mac });
  await h.move('n', 'manage');
  const logs = async () => (await h.ok('GET', '/api/nodes/n/hardware/logs')).logs;
  return { ...h, bmc, logs };
}

test('a script gets its parameters as data, reboots, resumes after its prerequisite, and sets its outputs', async () => {
  const h = await agentBench();
  const script = `[ "$RS_NOTE" = "$(cat params/note)" ] && echo "$RS_IPMI_CONFIGURE_PASSWORD \${RS_RAID_ENCRYPTION_KEY:-unnamed}"
    [ -n "$RS_PASS" ] || { echo 1 >outputs/pass; exit 192; }
    cp params/note outputs/bios-driver; echo true >outputs/bios-skip-config; echo true >outputs/skip-flash`;
  await h.define(
    NOTE,
    { kind: 'param', name: 'pass', schema: { type: 'integer' } },
    task('prepare', 'true'),
    task('first', 'true', { prerequisites: ['prepare'] }),
    task('tune', script, {
      prerequisites: ['prepare'],
      params: ['note', 'pass', 'ipmi/configure/password'],
      outputs: ['pass', 'bios-driver', 'bios-skip-config'],
    }),
  );
  await h.set('n', {
    'bios-configure-tasks': ['first', 'tune'],
    note: TRICKY,
    'ipmi/configure/password': 'hunter22',
    'raid-encryption-key': 'k',
    'raid-skip-encryption': true,
  });
  await h.apply('n');
  expect((await h.logs()).map(({ task, status, log }) => `${task} ${status} ${log}`.trim())).toEqual([
    'prepare 0',
    'first 0',
    'tune 192 ****** unnamed',
    'prepare 0',
    'tune 0 ****** unnamed',
  ]);
  const values = await h.values('n');
  expect([values['bios-driver'], values.pass, values['skip-flash'], h.bmc.system.host.boots]).toEqual([
    TRICKY,
    1,
    undefined,
    2,
  ]);
  expect([(await h.node('n')).power_state, (await h.plan('n')).changes]).toEqual(['power off', []]);
});

test('a stop holds the node, and a failure quotes the script', async () => {
  const h = await agentBench();
  await h.define(task('pause', 'exit 16'), task('bad', 'echo no such controller >&2; exit 3'));
  await h.set('n', { 'flash-tasks': ['pause', 'bad'] });
  const rollout = await h.start('n');
  await expect.poll(async () => (await h.look(rollout)) && (await h.node('n')).provision_state).toBe('clean hold');
  await h.ok('PUT', '/v1/nodes/n/states/provision', { target: 'unhold' });
  expect(errorsOf(await h.follow(rollout))).toEqual([
    'bad failed: It ended with status 3. Its last words: no such controller',
  ]);
});

test('the example pack drives a stand-in for its vendor tool, and the tool runner quotes what it passes', async () => {
  const h = await agentBench();
  const calls = join(scratch(), 'calls');
  const tool = `#!/bin/sh\nprintf '%s|' "$@" >>${calls}; echo >>${calls}\necho '{"Controllers": []}'\n`;
  writeFileSync(join(h.folder.images, 'storcli64'), tool);
  await h.ok('POST', '/api/hardware/content', await readContent(join(CHECKOUT, 'docs/examples/broadcom-raid')));
  await h.define(NOTE);
  await h.set(
    'n',
    {
      'hardware-tools': [{ file: 'storcli64', sha256: sha256(tool) }],
      note: TRICKY,
      'raid-usable-utilities': ['storcli64', 'absent-tool', 'sh'],
    },
    { attach: ['broadcom-raid'] },
  );
  expect(summaries(await h.plan('n'))).toEqual(['task storcli-configure']);
  await h.apply('n');
  expect(await h.values('n')).toMatchObject({
    'raid-skip-config': true,
    'raid-current-config': { Controllers: [] },
    'raid-available-utilities': ['storcli64', 'sh'],
  });

  await h.set('n', { 'tool-runner-commands': { 'raid-inventory': [{ command: ['storcli64', 'x={note}'] }] } });
  await h.apply('n', { pipeline: 'universal-discover' });
  expect(readFileSync(calls, 'utf8')).toBe(
    `/c0/vall|delete|force|\n/c0|add|vd|type=raid1|drives=252:0-1|\n/c0|show|all|J|\nx=${TRICKY}|\n`,
  );
});

test('a container task needs a runtime, which is given no value on its command line, and can sign a request', async () => {
  const folder = scratch();
  // A stand-in for podman, which runs the script where it lies.
  writeFileSync(join(folder, 'runtime'), `#!/bin/sh\necho "$@" >>${folder}/calls\n[ "$1" = rm ] || exec ./script\n`, {
    mode: 0o755,
  });
  const signer = task('sign', 'grep -q REQUEST params/ipmi.csr; echo signed >outputs/note', {
    image: 'example/signer:1',
    params: ['ipmi/csr'],
    outputs: ['note'],
  });
  const parts = ['country', 'province', 'locality', 'org', 'org-unit'].map((part) => [
    `ipmi/configure/cert-${part}`,
    'X',
  ]);
  const csr = {
    ...Object.fromEntries(parts),
    'ipmi/configure/generate-csr': true,
    'ipmi/configure/post-csr-task': 'sign',
  };
  const h = await hardwareServer({ 'hardware.container_runtime': join(folder, 'runtime') });
  const bmc = await h.machine('n');
  await h.define(NOTE, signer, profile('global', csr));
  await h.set('n', { 'ipmi/configure/hostname': 'bmc' });
  await h.apply('n');
  expect([(await h.values('n')).note, bmc.network.requested.CommonName]).toEqual(['signed', 'bmc']);
  expect(readFileSync(join(folder, 'calls'), 'utf8')).toMatch(
    /^run --rm --name rackwake-\S+ --env RS_IPMI_CSR --env .* example\/signer:1\nrm --force/,
  );

  const bare = await hardwareServer();
  await bare.enrol({ name: 'n' });
  await bare.define(NOTE, signer, profile('global', { 'ipmi/configure-tasks': ['sign'] }));
  expect(messages((await bare.plan('n')).problems)).toContain('container_runtime is not set');
});

test('a script that overruns is killed with all that it started', async () => {
  const job = {
    task: 'slow',
    script: '#!/bin/sh\necho begun; sleep 60 & wait',
    inputs: {},
    outputs: [],
    env: {},
    seconds: 0.2,
    files: [],
  };
  expect(await runScript(job, { signal: new AbortController().signal })).toMatchObject({
    status: 'timed out after 200 ms',
    log: 'begun\n',
  });
});

test('a health script that a deployed machine could not run is refused before any change', async () => {
  const h = await agentBench();
  await h.move('n', 'adopt');
  await h.define(task('healthy', 'true'));
  await h.set('n', { 'ipmi/configure/timezone': 'CET', 'health-tasks': ['healthy'] });
  expect(messages((await h.plan('n')).problems)).toContain('healthy needs a reboot into the agent');
  expect((await h.plan('n', { reboot_deployed: true })).problems).toEqual([]);
});
