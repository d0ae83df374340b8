import { describe, expect, test } from 'vitest';
import { stepsOf } from '../src/provisioning/agenda.ts';
import { deployTemplates, runbooks } from '../src/store/recipes.ts';
import { at, set, withNode } from './support/inventory.ts';

const bios = (name, value) => ({
  interface: 'bios',
  step: 'apply_configuration',
  args: { settings: [{ name, value }] },
});
const RESET = { interface: 'bios', step: 'factory_reset', args: {} };
const HOLD = { interface: 'deploy', step: 'hold', args: {} };
const settingsOf = async ({ ok }) => (await ok('GET', '/v1/nodes/a/bios')).bios.map(({ name, value }) => [name, value]);

describe.each([
  ['deploy_templates', 55, 'priority', deployTemplates],
  ['runbooks', 92, 'order', runbooks],
])('%s', (kind, first, rank, table) => {
  const path = `/v1/${kind}`;
  const ranked = (...steps) => steps.map((step, n) => ({ ...step, [rank]: n }));

  test('come with their microversion, are named by a trait, and have sound steps', async () => {
    const { ok, status } = await withNode();
    const good = { name: 'CUSTOM_A', steps: ranked(RESET) };
    const post = (body, minor = first) => status('POST', path, body, at(minor));
    expect([await status('GET', path, undefined, at(first - 1)), await post(good, first - 1)]).toEqual([404, 405]);
    for (const bad of [
      { name: 'free-form' },
      { steps: [] },
      { steps: [RESET] },
      { steps: ranked(RESET, RESET) },
      { steps: ranked({ ...RESET, interface: 'boot' }) },
      { steps: [{ ...RESET, [rank]: -1 }] },
    ]) {
      expect(await post({ ...good, ...bad }), JSON.stringify(bad)).toBe(400);
    }
    expect((await Promise.all([post(good), post(good)])).sort()).toEqual([201, 409]);
    const one = `${path}/CUSTOM_A`;
    expect((await ok('PATCH', one, set(`/steps/0/${rank}`, '7'))).steps).toEqual([{ ...RESET, [rank]: 7 }]);
    expect(await status('PATCH', one, [{ op: 'remove', path: '/steps/0' }])).toBe(400);
    expect(await status('PATCH', one, set('/steps/-', good.steps[0]))).toBe(400);
    expect(Object.keys((await ok('GET', path))[kind][0]).sort()).toEqual(['links', 'name', 'uuid']);
    expect([await status('DELETE', one), await status('GET', one)]).toEqual([204, 404]);
  });

  test('do not let a new name uncover a secret', async () => {
    const { ok, call } = await withNode();
    const { uuid } = await ok('POST', path, { name: 'CUSTOM_A', steps: ranked(bios('SetupPassword', 'planted')) });
    const patch = [{ op: 'replace', path: '/steps/0/args/settings/0/name', value: 'Banner' }];
    expect((await call('PATCH', `${path}/${uuid}`, patch)).fault).toContain('cannot be patched alone');
  });

  test('keep the secrets in their steps sealed, wherever a patch moves the steps', async () => {
    const { ok, stored, services } = await withNode();
    const secret = bios('SetupPassword', 'planted');
    const { uuid, steps } = await ok('POST', path, { name: 'CUSTOM_A', steps: ranked(RESET, secret) });
    expect(steps[1].args).toEqual(bios('SetupPassword', '******').args);
    for (const patch of [
      [{ op: 'remove', path: '/steps/0' }],
      set('/steps', [...ranked(HOLD, RESET), steps[1]]),
      set('/name', 'CUSTOM_B'),
    ]) {
      expect(JSON.stringify(await ok('PATCH', `${path}/${uuid}`, patch))).not.toMatch(/planted|secrets/);
      expect(await stored(kind)).not.toContain('planted');
      expect(stepsOf(services.vault, await table.get(services.store.read, uuid)).at(-1).args).toEqual(secret.args);
    }
  });
});

test("a template's steps run, by priority, in the deploy of an instance that asks for its trait", async () => {
  const server = await withNode();
  const { ok, move, patch } = server;
  const raid_config = { logical_disks: [{ size_gb: 100, raid_level: '1' }] };
  const steps = [
    { ...bios('Hyperthreading', 'off'), priority: 110 },
    { interface: 'raid', step: 'apply_configuration', args: { raid_config }, priority: 120 },
    { ...RESET, priority: 130 },
  ];
  await ok('POST', '/v1/deploy_templates', { name: 'CUSTOM_TUNED', steps });
  await ok('PUT', '/v1/nodes/a/traits/CUSTOM_TUNED');
  await move('a', 'manage', 'provide', 'active');
  expect(await settingsOf(server)).toEqual([]);
  await patch('a', 'add', '/instance_info/traits', ['CUSTOM_TUNED']);
  expect(await move('a', 'rebuild')).toMatchObject({ provision_state: 'active', raid_config });
  expect(await settingsOf(server)).toEqual([['Hyperthreading', 'off']]);
});

describe('a runbook', () => {
  const steps = [{ interface: 'bios', step: 'factory_reset', order: 0 }];
  const PROVISION = '/v1/nodes/a/states/provision';

  test.each([
    ['clean', ['manage'], 'manageable'],
    ['service', ['manage', 'provide', 'active'], 'active'],
  ])('has its steps run in their order by "%s"', async (target, verbs, end) => {
    const server = await withNode();
    const { ok, status, move, node } = server;
    const unsorted = [{ ...bios('Turbo', 'on'), order: 10 }, { ...HOLD, order: 9 }, ...steps];
    await ok('POST', '/v1/runbooks', { name: 'CUSTOM_TUNE', steps: unsorted, disable_ramdisk: true });
    await move('a', ...verbs);
    const ask = (minor, runbook = 'CUSTOM_TUNE') => status('PUT', PROVISION, { target, runbook }, at(minor));
    expect([await ask(91), await ask(92), await ask(92, 'CUSTOM_NONE')]).toEqual([406, 400, 404]);
    await ok('PUT', '/v1/nodes/a/traits/CUSTOM_TUNE');
    expect(await ask(92)).toBe(202);
    await expect.poll(async () => (await node('a')).provision_state).toBe(`${target} hold`);
    expect(await settingsOf(server)).toEqual([]);
    await ok('DELETE', '/v1/runbooks/CUSTOM_TUNE');
    expect(await move('a', 'unhold')).toMatchObject({ provision_state: end, last_error: null });
    expect(await settingsOf(server)).toEqual([['Turbo', 'on']]);
  });

  test('has a free name, a description and traits from 1.112', async () => {
    const { ok, status } = await withNode();
    const post = (fields, minor) => status('POST', '/v1/runbooks', { name: 'CUSTOM_A', steps, ...fields }, at(minor));
    expect([await post({ name: 'reset' }, 111), await post({ description: 'd' }, 111)]).toEqual([400, 406]);
    expect(await post({ traits: ['CUSTOM_A'] }, 112)).toBe(400);
    expect(await post({ name: 'reset', description: 'd' }, 112)).toBe(201);
    const path = '/v1/runbooks/reset';
    const body = { traits: ['CUSTOM_B', 'CUSTOM_A', 'CUSTOM_B'] };
    expect(await status('GET', `${path}/traits`, undefined, at(111))).toBe(404);
    expect(await status('PUT', `${path}/traits`, body, at(111))).toBe(404);
    await ok('PUT', `${path}/traits`, body, at(112));
    expect(await ok('GET', path, undefined, at(112))).toMatchObject({
      description: 'd',
      traits: ['CUSTOM_A', 'CUSTOM_B'],
    });
    const old = Object.keys(await ok('PATCH', path, set('/extra/k', 1), at(111)));
    expect(old.filter((key) => ['traits', 'description'].includes(key))).toEqual([]);
  });

  test('fits a node by its name, and from 1.112 by its traits if it has any', async () => {
    const { ok, status, move, settled } = await withNode();
    await ok('POST', '/v1/runbooks', { name: 'CUSTOM_NAME', steps });
    await move('a', 'manage');
    const fits = async (trait) => {
      await ok('PUT', '/v1/nodes/a/traits', { traits: [trait] });
      const answers = [];
      for (const minor of [111, 112]) {
        answers.push(await status('PUT', PROVISION, { target: 'clean', runbook: 'CUSTOM_NAME' }, at(minor)));
        await settled('a');
      }
      return answers;
    };
    expect(await fits('CUSTOM_NAME')).toEqual([202, 202]);
    await ok('PUT', '/v1/runbooks/CUSTOM_NAME/traits', { traits: ['CUSTOM_X', 'CUSTOM_Y'] });
    expect([await fits('CUSTOM_NAME'), await fits('CUSTOM_Y')]).toEqual([
      [202, 400],
      [400, 202],
    ]);
  });

  test("is public or a project's, never both", async () => {
    const { ok, status } = await withNode();
    const path = '/v1/runbooks/reset';
    expect(await status('POST', '/v1/runbooks', { name: 'reset', steps, owner: 'red', public: true })).toBe(400);
    await ok('POST', '/v1/runbooks', { name: 'reset', steps, owner: 'red' });
    expect(await ok('PATCH', path, set('/public', true))).toMatchObject({ public: true, owner: null });
    expect(await status('PATCH', path, set('/owner', 'blue'))).toBe(400);
    const handed = await ok('PATCH', path, [...set('/owner', 'blue'), ...set('/public', false)]);
    expect(handed).toMatchObject({ public: false, owner: 'blue' });
  });
});
