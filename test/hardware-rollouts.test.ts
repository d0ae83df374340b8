import { expect, onTestFinished, test, vi } from 'vitest';
import { selecting } from '../src/cli/hardware/api.ts';
import { link } from '../src/cli/hardware/content.ts';
import { HARDWARE_STEPS } from '../src/hardware/steps.ts';
import { errorsOf, hardwareServer, messages, profile, summaries } from './support/hardware.ts';
import { refusal, serving, volumesOf, writesTo } from './support/redfish.ts';

const ZONE = profile('global', { 'ipmi/configure/timezone': 'CET' });

async function fleet(names, settings?) {
  const h = await hardwareServer(settings);
  const bmcs = [];
  for (const name of names) bmcs.push(await h.machine(name, {}, { extra: { rack: name[0] } }));
  await h.define(ZONE);
  return { ...h, bmcs };
}

test('a failed canary pauses the rollout, and resuming does the rest between their hooks', async () => {
  const h = await fleet(['a1', 'a2', 'b1']);
  const calls = [];
  const url = await serving(async (request, response) => {
    const { task, node } = JSON.parse(Buffer.concat(await request.toArray()));
    const call = `${task} ${node.name}`;
    response
      .writeHead(call === 'healthy a1' ? 500 : call === 'drain b1' && !calls.includes(call) ? 202 : 200)
      .end('said');
    calls.push(call);
  });
  const hooks = ['drain', 'healthy'].map((name) => ({ kind: 'task', name, url }));
  await h.define(
    ...hooks,
    profile('global', { ...ZONE.params, 'drain-tasks': ['drain'], 'health-tasks': ['healthy'] }),
  );
  const paused = await h.attempt('all', { canary: 1 });
  expect(paused).toMatchObject({ state: 'paused', reason: 'A canary failed.', nodes: { waiting: ['a2', 'b1'] } });
  expect(errorsOf(paused)).toEqual(['healthy failed: It was answered with HTTP 500. Its last words: said']);
  await expect(h.start('a2')).rejects.toThrow('is part of the rollout');

  await h.ok('PUT', `/api/hardware/rollouts/${paused.uuid}/state`, { state: 'running' });
  expect(await h.follow(paused)).toMatchObject({ state: 'finished', nodes: { done: ['a2', 'b1'], failed: ['a1'] } });
  expect(calls).toEqual(['drain a1', 'healthy a1', 'drain a2', 'healthy a2', 'drain b1', 'drain b1', 'healthy b1']);
});

test('a plan whose premises have changed is refused, whether the change is ours or on the machine', async () => {
  const h = await fleet(['a1'], { 'conductor.automated_clean': false });
  await h.move('a1', 'provide');
  const { digest } = await h.plan('all');
  const start = () => h.call('POST', '/api/hardware/rollouts', { select: ['all'], digest });
  await h.set('a1', { 'raid-target-config': [{ RaidLevel: 'raid1' }], 'raid-clear-config': true });
  expect((await start()).fault).toContain('no check under its present parameters');
  const fresh = await h.plan('all');
  expect((await start()).status).toBe(409);

  h.bmcs[0].system.raid.create({ level: 'RAID0', drives: [0] });
  const rollout = await h.ok('POST', '/api/hardware/rollouts', { select: ['all'], digest: fresh.digest });
  expect(errorsOf(await h.follow(rollout))).toEqual([expect.stringMatching(/^Nothing was changed.*since the plan/)]);
  expect([writesTo(h.bmcs[0]), volumesOf(h.bmcs[0])]).toEqual([[], ['RAID0 0']]);
  expect(await h.node('a1')).toMatchObject({ provision_state: 'available', maintenance: false });
  expect((await h.plan('all')).changes[1]).toMatchObject({ action: 'delete', destroys_data: true });
});

test('no volume is lost to a parameter that changes during the run', async () => {
  const h = await fleet(['a1']);
  h.bmcs[0].system.raid.create({ level: 'RAID0', drives: [0] });
  const url = await serving(async (_, response) => {
    await h.set('a1', { 'raid-target-config': [{ RaidLevel: 'raid1' }], 'raid-clear-config': true });
    response.end();
  });
  await h.define({ kind: 'task', name: 'meddle', url });
  await h.set('a1', { 'drain-tasks': ['meddle'] });
  await h.apply('a1');
  expect([h.bmcs[0].network.timezone, volumesOf(h.bmcs[0])]).toEqual(['CET', ['RAID0 0']]);
});

test('the periodic check reports a change behind our back, grouped, in the metric and the journal', async () => {
  const h = await fleet(['a1', 'a2', 'b1'], { 'hardware.drift_interval': 1 });
  await h.apply('all');
  for (const bmc of h.bmcs.slice(0, 2)) bmc.network.timezone = 'EST';
  h.bmcs[2].intercept = () => refusal(500, 'InternalError');
  await expect
    .poll(async () => (await h.ok('GET', '/api/hardware/drift')).nodes)
    .toEqual({ in_step: 0, drifted: 2, unknown: 1 });
  expect((await h.ok('GET', '/api/hardware/drift?select=rack%3Da')).differences).toEqual([
    { kind: 'BMC setting', name: 'timezone', have: 'EST', want: 'CET', nodes: ['a1', 'a2'] },
  ]);
  expect(await h.ok('GET', '/metrics')).toContain('rackwake_nodes_by_drift{verdict="drifted"} 2');
  expect(await h.journal('a1')).toContain('Drifted from its profiles: timezone');
  const plan = await h.plan('all');
  expect([summaries(plan).length, messages(plan.warnings)]).toEqual([2, expect.stringContaining('HTTP 500')]);
});

test('a pipeline before a deploy converges the machine first, and its failure fails the deploy', async () => {
  const h = await hardwareServer();
  const interfaces = Object.fromEntries(
    ['power', 'management', 'bios'].map((kind) => [`${kind}_interface`, 'redfish']),
  );
  const bmc = await h.machine('n', {}, { driver: 'fake-hardware', ...interfaces });
  await h.define(
    profile('universal-hw-rackwake', {
      'universal/before-deploy': ['universal-hardware'],
      'bios-target-configuration': { QuietBot: false },
    }),
  );
  await h.plan('n');
  expect((await h.move('n', 'provide', 'active')).last_error).toContain('Did you mean QuietBoot?');
  await h.set('n', { 'bios-target-configuration': { QuietBoot: false } });
  expect(await h.move('n', 'active')).toMatchObject({ provision_state: 'active' });
  expect(bmc.system.bios.attributes.QuietBoot).toBe(false);
});

test('no crash in a password change locks us out', async () => {
  const h = await fleet(['a1']);
  await h.set('a1', {
    'ipmi/configure/user': true,
    'ipmi/configure/username': 'admin',
    'ipmi/configure/password': 'New-secret1',
  });
  const { cluster, conductor } = h.services;
  const step = HARDWARE_STEPS.find(({ name }) => name === 'pipeline.task');
  const [{ run }, crashed] = [step, new Set()];
  const spy = vi.spyOn(step, 'run').mockImplementation(async (context, kit) => {
    const outcome = await run(context, kit);
    const moment = `${context.args.task} ${context.memory?.at} ${context.memory?.phase}`;
    if (crashed.has(moment) || context.args.task !== 'ipmi-configure') return outcome;
    crashed.add(moment);
    h.bmcs[0].sessions.expire();
    const [member] = cluster.members;
    await cluster.lease.end();
    await cluster.keepLease(member);
    await conductor.executor.rescue();
    return outcome;
  });
  onTestFinished(() => spy.mockRestore());
  await h.apply('a1');
  expect([...crashed]).toEqual(expect.arrayContaining(['ipmi-configure 2 send', 'ipmi-configure 2 confirm']));
  expect(await h.call('GET', '/v1/nodes/a1/management/boot_device')).toMatchObject({ status: 200 });
  expect([h.bmcs[0].accounts.admits('admin', 'New-secret1'), writesTo(h.bmcs[0], /Accounts/).length]).toEqual([
    true,
    1,
  ]);
});

test('an empty name or value selects nothing', async () => {
  const h = await fleet(['a1']);
  for (const select of ['', 'rack=', 'owner=a,', 'all shard=,a'])
    expect((await h.call('GET', `/api/hardware/nodes?${new URLSearchParams({ select })}`)).fault).toContain('empty');
  expect(() => selecting([' ', 'rack=a'])).toThrow('empty name');
  expect((await h.ok('GET', '/api/hardware/nodes')).nodes).toHaveLength(1);
});

test('a profile is attached by vendor to machines that have never been checked', async () => {
  const h = await hardwareServer();
  for (const vendor of ['dell', 'hpe']) await h.machine(vendor, { vendor });
  await h.define(profile('quiet', { 'skip-flash': true }));
  const printed = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  await link('attach', 'quiet', ['vendor=dell'], { url: h.url });
  expect([await h.values('dell'), await h.values('hpe')]).toEqual([{ 'skip-flash': true }, {}]);
});

test('a plan that only adds a volume deletes none, whatever is declared meanwhile', async () => {
  const h = await fleet(['a1']);
  h.bmcs[0].system.raid.create({ level: 'RAID0', drives: [0] });
  const url = await serving(async (_, response) => {
    await h.set('a1', { 'raid-clear-config': true });
    response.end();
  });
  await h.define({ kind: 'task', name: 'meddle', url });
  await h.set('a1', { 'drain-tasks': ['meddle'], 'raid-target-config': [{ RaidLevel: 'raid5' }] });
  expect(errorsOf(await h.attempt('a1'))).toEqual([expect.stringContaining('The plan did not have this')]);
  expect(volumesOf(h.bmcs[0])).toEqual(['RAID0 0']);
});
