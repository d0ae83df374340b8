import { describe, expect, test } from 'vitest';
import { testServer } from './support/server.ts';

const step = (name, args = {}, more = {}) => ({
  interface: name.split('.')[0],
  step: name.split('.')[1],
  args,
  ...more,
});
const LONG_WAIT = step('deploy.wait', { seconds: 600 });
const BIOS = step('bios.apply_configuration', { settings: [{ name: 'Turbo', value: 'on' }] });

/** A server with the node `n`, moved through some verbs. */
async function withNode(verbs = [], settings = {}, fields = {}) {
  const api = await testServer(settings);
  const { uuid } = await api.enrol({ name: 'n', ...fields });
  await api.move('n', ...verbs);
  return {
    ...api,
    uuid,
    ask: (body, version?) => api.call('PUT', '/v1/nodes/n/states/provision', body, version && { version }),
    reaches: async (state) => {
      await expect.poll(async () => (await api.node('n')).provision_state).toBe(state);
      return api.node('n');
    },
    /** The operator's steps that have finished, in order. */
    stepsDone: async (ident = 'n') =>
      (await api.journal(ident)).flatMap((line) => /^(\w+\.\w+): done/.exec(line)?.[1] ?? []),
  };
}

const ACTIVE = ['manage', 'provide', 'active'];

test('every verb leads where it does in Ironic', async () => {
  const { move } = await withNode();
  const path = [
    ['manage', 'manageable'],
    ['inspect', 'manageable'],
    [{ target: 'clean', clean_steps: [BIOS] }, 'manageable'],
    ['adopt', 'active'],
    [{ target: 'rescue', rescue_password: 'secret' }, 'rescue'],
    ['unrescue', 'active'],
    [{ target: 'service', service_steps: [BIOS] }, 'active'],
    ['rebuild', 'active'],
    ['undeploy', 'available'],
    ['deploy', 'active'],
  ];
  for (const [verb, provision_state] of path) {
    expect([verb, await move('n', verb)]).toMatchObject([
      verb,
      { provision_state, target_provision_state: null, last_error: null },
    ]);
  }
});

test.each([
  [['manage'], { target: 'inspect' }, 6],
  [['manage'], { target: 'clean', clean_steps: [BIOS] }, 15],
  [['manage'], { target: 'adopt' }, 17],
  [['manage'], { target: 'clean', clean_steps: [BIOS], disable_ramdisk: true }, 70],
  [['manage', 'provide'], { target: 'active', deploy_steps: [{ ...BIOS, priority: 5 }] }, 69],
  [ACTIVE, { target: 'rescue', rescue_password: 'x' }, 38],
  [ACTIVE, { target: 'service', service_steps: [BIOS] }, 87],
  [ACTIVE, { target: 'service', service_steps: [BIOS], disable_ramdisk: true }, 108],
])('after %j, %j needs 1.%i', async (verbs, body, since) => {
  const { ask } = await withNode(verbs);
  expect([(await ask(body, `1.${since - 1}`)).status, (await ask(body, `1.${since}`)).status]).toEqual([406, 202]);
});

describe('steps', () => {
  test("a deploy runs the operator's and its own by priority, and 0 turns one off", async () => {
    const { move, stepsDone } = await withNode(['manage', 'provide'], { 'conductor.automated_clean': false });
    const raid = step('raid.delete_configuration', {}, { priority: 5 });
    await move('n', { target: 'active', deploy_steps: [raid, { ...BIOS, priority: '200' }] });
    await move('n', { target: 'rebuild', deploy_steps: [raid, step('deploy.deploy', {}, { priority: 0 })] });
    expect(await stepsDone()).toEqual([
      'bios.apply_configuration',
      'deploy.deploy',
      'raid.delete_configuration',
      'raid.delete_configuration',
    ]);
  });

  test('a wrong name or argument is refused before anything runs, with all that is wrong', async () => {
    const { ask, node } = await withNode(['manage']);
    const { status, fault } = await ask({
      target: 'clean',
      clean_steps: [step('bios.factory_rest'), step('bios.apply_configuration')],
    });
    expect([status, (await node('n')).provision_state]).toEqual([400, 'manageable']);
    expect(fault).toMatch(/Did you mean bios.factory_reset\? bios.apply_configuration: args.settings is required/);
  });

  test('their secrets reach the hardware and nothing else', async () => {
    const { ask, reaches, ok, services } = await withNode(['manage']);
    const settings = [{ name: 'SetupPassword', value: 'planted' }];
    const firmware = step('firmware.update', {
      settings: [{ component: 'bmc', url: 'https://u:planted@files.test/7.10' }],
    });
    await ask({
      target: 'clean',
      clean_steps: [step('bios.apply_configuration', { settings }), step('deploy.hold'), firmware],
    });
    await reaches('clean hold');
    const stored = await Promise.all(
      ['runs', 'nodes', 'facts'].map((table) => services.store.read.all(`select doc from ${table}`)),
    );
    expect(JSON.stringify(stored)).not.toContain('planted');
    await ask({ target: 'unhold' });
    await reaches('manageable');
    expect((await ok('GET', '/v1/nodes/n/firmware')).firmware).toMatchObject([
      { component: 'bmc', current_version: '7.10' },
    ]);
  });

  test('a failed one puts the node in maintenance, with the reason', async () => {
    const { move } = await withNode(ACTIVE);
    expect(await move('n', { target: 'service', service_steps: [step('raid.create_configuration')] })).toMatchObject({
      provision_state: 'service failed',
      fault: 'service failure',
      maintenance_reason: 'raid.create_configuration failed: The node has no target_raid_config. Set one first.',
    });
    expect((await move('n', 'abort')).provision_state).toBe('active');
  });

  test('they can run on child nodes, each under its own lock and journal', async () => {
    const { enrol, move, ok, stepsDone } = await withNode(['manage']);
    const [first] = [await enrol({ name: 'a', parent_node: 'n' }), await enrol({ name: 'b', parent_node: 'n' })];
    const onChildren = { execute_on_child_nodes: true };
    const clean_steps = [
      { ...BIOS, ...onChildren },
      step('power.power_on', {}, { ...onChildren, limit_child_node_execution: [first.uuid] }),
    ];
    expect((await move('n', { target: 'clean', clean_steps })).last_error).toBeNull();
    expect([await stepsDone('a'), await stepsDone('b')]).toEqual([
      ['bios.apply_configuration', 'power.power_on'],
      ['bios.apply_configuration'],
    ]);
    expect((await ok('GET', '/v1/nodes/n/bios')).bios).toEqual([]);

    const failed = await move('n', {
      target: 'clean',
      clean_steps: [step('raid.create_configuration', {}, onChildren)],
    });
    expect(failed.last_error).toMatch(/On a: .*no target_raid_config.*On b: /);
  });
});

describe.each([
  ['clean', ['manage'], (steps) => ({ target: 'clean', clean_steps: steps }), 'clean wait', 'manageable'],
  ['service', ACTIVE, (steps) => ({ target: 'service', service_steps: steps }), 'service wait', 'active'],
  [
    'deploy',
    ['manage', 'provide'],
    (steps) => ({ target: 'active', deploy_steps: steps.map((each, at) => ({ ...each, priority: 50 - at })) }),
    'wait call-back',
    'active',
  ],
])('%s', (kind, verbs, request, waiting, target) => {
  test('stands still at a hold until it is told to go on', async () => {
    const { ask, reaches, stepsDone } = await withNode(verbs);
    await ask(request([step('deploy.hold'), BIOS]));
    expect(await reaches(`${kind} hold`)).toMatchObject({
      target_provision_state: target,
      reservation: null,
      [`${kind}_step`]: { step: 'hold' },
    });
    expect((await ask({ target: 'unhold' }, '1.84')).status).toBe(406);
    expect(await stepsDone()).not.toContain('bios.apply_configuration');
    await ask({ target: 'unhold' }, '1.85');
    expect(await reaches(target)).toMatchObject({ [`${kind}_step`]: {} });
    expect(await stepsDone()).toContain('bios.apply_configuration');
  });

  test.each([
    [LONG_WAIT, waiting],
    [step('deploy.hold'), `${kind} hold`],
  ])('can be aborted at %j', async (pause, state) => {
    const { ask, reaches, node, stepsDone } = await withNode(verbs);
    await ask(request([pause, BIOS]));
    await reaches(state);
    expect((await ask({ target: 'abort' })).status).toBe(202);
    expect(await node('n')).toMatchObject({
      provision_state: `${kind} failed`,
      last_error: `Aborted by request at the step deploy.${pause.step}.`,
      maintenance: false,
    });
    expect(await stepsDone()).not.toContain('bios.apply_configuration');
  });
});

test('aborting a deploy that waits needs 1.110', async () => {
  const { ask, reaches } = await withNode(['manage', 'provide']);
  await ask({ target: 'active', deploy_steps: [{ ...LONG_WAIT, priority: 1 }] });
  await reaches('wait call-back');
  expect([(await ask({ target: 'abort' }, '1.109')).status, (await ask({ target: 'abort' }, '1.110')).status]).toEqual([
    406, 202,
  ]);
});

test.each([
  ['clean', ['manage'], { target: 'clean', clean_steps: [step('deploy.erase_devices')] }],
  ['service', ['manage', 'adopt'], { target: 'service', service_steps: [step('deploy.erase_devices')] }],
])('%s has a time-out of its own', async (kind, verbs, request) => {
  const { move } = await withNode(verbs, { [`conductor.${kind}_callback_timeout`]: 1 }, { deploy_interface: 'direct' });
  expect((await move('n', request)).last_error).toContain('Timed out after 1 s waiting for the agent');
});

test('a retired node ends its cleaning as manageable, and cannot be provided', async () => {
  const { move, patch, ask } = await withNode(['manage', 'provide']);
  expect((await patch('n', 'add', '/retired', true)).status).toBe(409);
  await move('n', 'active');
  await patch('n', 'add', '/retired', true);
  expect((await move('n', 'deleted')).provision_state).toBe('manageable');
  expect((await ask({ target: 'provide' })).status).toBe(409);
});

test('a config drive and a rescue password are kept masked, and go with the instance', async () => {
  const { move, ask } = await withNode(['manage', 'provide']);
  expect((await ask({ target: 'active', configdrive: { user_data: 'x' } }, '1.55')).status).toBe(400);
  expect((await ask({ target: 'active', configdrive: { vendor_data: {} } }, '1.58')).status).toBe(400);
  const rescued = await move(
    'n',
    { target: 'active', configdrive: { user_data: 'x' } },
    { target: 'rescue', rescue_password: 'y' },
  );
  expect(rescued.instance_info).toEqual({ configdrive: '******', rescue_password: '******' });
  expect((await move('n', 'unrescue')).instance_info).toEqual({ configdrive: '******' });
  expect((await move('n', 'deleted')).instance_info).toEqual({});
});

test('history has every transition and step, with who asked and how long it took', async () => {
  const { ok, call, uuid } = await withNode(['manage', 'provide']);
  const { history } = await ok('GET', '/v1/nodes/n/history?detail=true');
  const last = history.at(-1);
  expect(last).toMatchObject({
    event: 'cleaning → available',
    state: 'available',
    user: 'anonymous',
    project: null,
    severity: 'INFO',
  });
  expect(history.at(-2)).toMatchObject({
    state: 'cleaning',
    target_provision_state: 'available',
    duration_seconds: expect.any(Number),
  });
  const keysAt = async (version) =>
    Object.keys(await ok('GET', `/v1/nodes/n/history/${last.uuid}`, undefined, { version }));
  expect(
    [await keysAt('1.112'), await keysAt('1.113'), await keysAt('1.114'), await keysAt('1.115')].map(
      (keys) => keys.length,
    ),
  ).toEqual([8, 9, 9, 12]);

  const page = await ok('GET', '/v1/nodes/n/history?limit=2');
  const next = await ok('GET', page.next.replace(/^http:\/\/[^/]+/, ''));
  expect([...page.history, ...next.history].map((event) => event.uuid)).toEqual(
    history.slice(0, 4).map((event) => event.uuid),
  );
  const long = await ok('GET', '/v1/nodes/n/history/detail?limit=2');
  const longNext = await ok('GET', long.next.replace(/^http:\/\/[^/]+/, ''));
  expect([...long.history, ...longNext.history]).toEqual(history.slice(0, 4));
  expect((await call('GET', `/v1/nodes/n/history/${uuid}`)).status).toBe(404);
});

describe('a step for child nodes', () => {
  const wipe = (more) => step('raid.delete_configuration', {}, more);

  test('never falls on the parent instead', async () => {
    const { enrol, ask } = await withNode(['manage']);
    const { uuid } = await enrol({ parent_node: 'n' });
    const { fault } = await ask({ target: 'clean', clean_steps: [wipe({ limit_child_node_execution: [uuid] })] });
    expect(fault).toContain('needs execute_on_child_nodes');
  });

  test.each([
    ['has left', ({ patch }) => patch('a', 'remove', '/parent_node'), 'Node a is no longer a child'],
    [
      'is at work',
      async ({ move, ok, node }) => {
        await move('a', 'manage');
        await ok('PUT', '/v1/nodes/a/states/provision', { target: 'clean', clean_steps: [LONG_WAIT] });
        await expect.poll(async () => (await node('a')).provision_state).toBe('clean wait');
      },
      'The child node a is in state "clean wait"',
    ],
  ])('spares one that %s by the time of the step', async (_, meanwhile, cause) => {
    const api = await withNode(['manage']);
    await api.enrol({ name: 'a', parent_node: 'n' });
    await api.ask({ target: 'clean', clean_steps: [step('deploy.hold'), wipe({ execute_on_child_nodes: true })] });
    await api.reaches('clean hold');
    await meanwhile(api);
    await api.ask({ target: 'unhold' });
    expect((await api.reaches('clean failed')).last_error).toContain(cause);
    expect(await api.stepsDone('a')).toEqual([]);
  });
});
