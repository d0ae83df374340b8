import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { freePort } from '../../../bench/support.ts';
import { firmware, hardwareOf, profile } from '../../support/hardware.ts';
import { attempt, RACKWAKE, run, serve, start } from '../../support/programs.ts';
import { servingFiles, simulated, volumesOf, writesTo } from '../../support/redfish.ts';
import { scratch } from '../../support/scratch.ts';
import { apiAt } from '../../support/server.ts';
import { clusterOn, ownPostgres } from '../support/cluster.ts';

const MODELS = {
  dell: 'poweredge-r750',
  hpe: 'proliant-dl385-gen10-plus-v2',
  lenovo: 'thinksystem-sr670-v2',
  supermicro: 'sys-821ge-tnhr',
};
const VENDORS = Object.keys(MODELS);
const QUICK = { RACKWAKE_REDFISH__SETTLE_TIMEOUT: '2' };
const GOOD = { PowerProfile: 'Performance', SriovGlobalEnable: 'Enabled', SriovFunctions: 32 };
const BIOS = firmware('', 'bios', '2.10');

const named = (bmc, settings) =>
  Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [name + (bmc.personality.bios.suffix ?? ''), value]),
  );

async function machines(api, names) {
  const bmcs = [];
  for (const [at, name] of names.entries()) {
    bmcs.push(await simulated({ vendor: VENDORS[at % VENDORS.length] }));
    await api.enrol({
      name,
      driver: 'redfish',
      driver_info: bmcs[at].driverInfo,
      extra: { rack: `r${Math.floor(at / 20)}` },
    });
    await api.ok('PUT', `/v1/nodes/${name}/states/provision`, { target: 'manage' });
  }
  for (const name of names) await api.settled(name);
  return bmcs;
}

const flashesOf = (bmc) => writesTo(bmc, /SimpleUpdate|upload|mfwupdate/i).length;

/** Every flash seems to go on until the returned function is called. */
function holdFlashes(bmcs) {
  const running = { status: 200, body: { TaskState: 'Running' } };
  for (const bmc of bmcs)
    bmc.intercept = ({ path }) => (flashesOf(bmc) > 0 && /Tasks\/\w/.test(path) ? running : undefined);
  return () => {
    for (const bmc of bmcs) bmc.intercept = () => undefined;
  };
}

test('one baseline for each vendor converges 200 machines, through a kill in mid-flash', async () => {
  const [data, listen] = [scratch(), `127.0.0.1:${await freePort()}`];
  const startServer = () => serve(['--data', data, '--no-auth', '--listen', listen], { env: QUICK });
  const server = await startServer();
  const api = apiAt(server.url);
  const hardware = (words) => [...RACKWAKE, 'hardware', ...words.split(' '), '--url', server.url];

  const goods = await machines(
    api,
    VENDORS.map((vendor) => `good-${vendor}`),
  );
  for (const [at, bmc] of goods.entries()) {
    Object.assign(bmc.system.bios.attributes, named(bmc, { ...GOOD, AssetTag: `good-${at}` }));
    bmc.firmware.versions.bios = '2.10';
    bmc.system.raid.create({ level: 'RAID1', drives: [0, 1] });
    bmc.network.ntp = { ProtocolEnabled: true, NTPServers: ['ntp.example'] };
    await run(hardware(`baseline good-${VENDORS[at]} universal-hw-${VENDORS[at]}-${MODELS[VENDORS[at]]}`));
  }
  const pack = join(scratch(), 'firmware');
  const file = `${await servingFiles({ bios: BIOS.bytes })}/bios`;
  mkdirSync(join(pack, 'releases'), { recursive: true });
  const entries = goods.map(({ personality: { model } }) => ({ ...BIOS.entry, model, file }));
  // As a person would write it, with no quotes to keep 2.10 from being a number.
  writeFileSync(join(pack, 'releases/autumn.yaml'), stringify({ firmware: entries }).replaceAll('"2.10"', '2.10'));
  expect(await run(hardware(`import ${pack}`))).toBe('release autumn: created\n');

  const names = Array.from({ length: 200 }, (_, at) => `n${at}`);
  const bmcs = await machines(api, names);
  const stubborn = bmcs[100];
  stubborn.faults.droppedBiosSettings = ['PowerProfile'];
  const plan = await attempt(hardware('plan all'));
  expect([plan.status, plan.stdout]).toEqual([
    2,
    expect.stringContaining('It destroys data on 200 machines. It reboots 200 machines.'),
  ]);
  expect(bmcs.flatMap((bmc) => writesTo(bmc))).toEqual([]);

  const release = holdFlashes(bmcs);
  const applying = start(hardware('apply all --yes --canary 4 --parallel 40 --max-failures 1'));
  const canaries = bmcs.slice(0, 4);
  await expect.poll(() => canaries.every((bmc) => bmc.tasks.all.length > 0), { timeout: 180_000 }).toBe(true);
  await server.stop('SIGKILL');
  await startServer();
  await expect.poll(async () => (await api.node('n0')).provision_state).toBe('clean wait');
  expect([canaries.map((bmc) => bmc.system.host.boots), bmcs.slice(4).flatMap((bmc) => writesTo(bmc))]).toEqual([
    [0, 0, 0, 0],
    [],
  ]);
  release();

  expect(await applying.ended, applying.stderr).toBe(1);
  expect(applying.stdout).toMatch(
    /\(1\)\n {2}n100\n.*Progress stopped on these settings: PowerProfile is Balanced, not Performance\./,
  );
  for (const bmc of bmcs) {
    const wanted = { ...GOOD, AssetTag: '', ...(bmc === stubborn && { PowerProfile: 'Balanced' }) };
    expect(bmc.system.bios.attributes).toMatchObject(named(bmc, wanted));
    expect([bmc.firmware.versions.bios, flashesOf(bmc), volumesOf(bmc), bmc.network.ntp.NTPServers]).toEqual([
      '2.10',
      1,
      ['RAID1 01'],
      ['ntp.example'],
    ]);
  }

  await api.ok('DELETE', '/v1/nodes/n100/maintenance');
  await api.move('n100', 'manage');
  for (const bmc of bmcs) bmc.requests.length = 0;
  expect(await run(hardware('apply all --yes'))).toMatch(/did not take last time.*Nothing to do/s);
  expect([...goods, ...bmcs].flatMap((bmc) => writesTo(bmc))).toEqual([]);

  for (const bmc of [bmcs[4], bmcs[9]]) bmc.system.bios.attributes.LogicalProc = 'Disabled';
  const drift = await attempt(hardware('drift --now'));
  expect(drift.status).toBe(2);
  expect(drift.stdout).toContain('BIOS setting LogicalProc: Disabled → Enabled (2 machines)\n  n4, n9');
  expect(drift.stdout).toContain('201 in step, 3 drifted, 0 unknown.');
});

test('in a cluster, a rollout goes on when a conductor is killed in mid-flash', async () => {
  const database = await ownPostgres();
  await database.create();
  const join = clusterOn(database.url, QUICK);
  const [api, doomed] = await Promise.all([join('api', 'api'), join('a', 'conductor'), join('b', 'conductor')]);
  await expect.poll(async () => (await api.ok('GET', '/v1/drivers/redfish')).hosts.length).toBe(2);
  const bmcs = await machines(
    api,
    Array.from({ length: 24 }, (_, at) => `n${at}`),
  );
  const File = `${await servingFiles({ bios: BIOS.bytes })}/bios`;
  await hardwareOf(api).define(
    profile('global', { 'flash-list': [{ File, Sha256: BIOS.entry.sha256 }], 'bios-target-configuration': GOOD }),
  );

  const release = holdFlashes(bmcs);
  const applying = start([
    ...RACKWAKE,
    ...'hardware apply all --yes --canary 0 --per-rack 8'.split(' '),
    '--url',
    api.url,
  ]);
  await expect.poll(() => bmcs.filter((bmc) => bmc.tasks.all.length > 0).length).toBe(12);
  await doomed.stop('SIGKILL');
  release();
  expect(await applying.ended, applying.stdout + applying.stderr).toBe(0);
  for (const bmc of bmcs) expect([flashesOf(bmc), bmc.system.bios.attributes]).toMatchObject([1, named(bmc, GOOD)]);
});
