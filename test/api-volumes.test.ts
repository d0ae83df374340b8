import { expect, test } from 'vitest';
import { volumeTargets } from '../src/store/inventory.ts';
import { at, set, withNode } from './support/inventory.ts';

const CONNECTORS = '/v1/volume/connectors';
const TARGETS = '/v1/volume/targets';
const CONNECTOR = { type: 'iqn', connector_id: 'iqn.2026-01.org.example:a' };
const TARGET = { volume_type: 'iscsi', volume_id: 'vol-1', boot_index: 0 };

test('volumes come at 1.32, with links that lead to their lists', async () => {
  const { ok, status, node_uuid, enrol, url } = await withNode();
  await ok('POST', CONNECTORS, { node_uuid, ...CONNECTOR }, at(32));
  await ok('POST', TARGETS, { node_uuid, ...TARGET }, at(32));
  await ok('POST', TARGETS, { node_uuid: (await enrol()).uuid, ...TARGET });
  for (const [path, targets] of [
    ['/v1/volume', 2],
    ['/v1/nodes/a/volume', 1],
  ]) {
    expect(await status('GET', path, undefined, at(31))).toBe(404);
    const index = await ok('GET', path, undefined, at(32));
    const follow = async (kind) =>
      (await ok('GET', `${index[kind][0].href.slice(url.length)}?detail=True`, undefined, at(32)))[kind];
    expect(await follow('connectors')).toMatchObject([{ ...CONNECTOR, extra: {} }]);
    expect(await follow('targets')).toHaveLength(targets);
  }
  expect((await ok('GET', `${TARGETS}?node=a`)).targets).toMatchObject([{ node_uuid, ...TARGET }]);
});

test.each([
  [CONNECTORS, CONNECTOR, { type: 'wwpn' }],
  [TARGETS, TARGET, { boot_index: 1 }],
])('%s are unique, and change only while the machines are off', async (path, fields, distinct) => {
  const { ok, status, node_uuid, power, enrol } = await withNode();
  const raced = await Promise.all([1, 2, 3].map(() => status('POST', path, { node_uuid, ...fields })));
  expect(raced.sort()).toEqual([201, 409, 409]);
  const one = `${path}/${(await ok('POST', path, { node_uuid, ...fields, ...distinct })).uuid}`;
  await power('power on');
  expect([await status('PATCH', one, set('/extra/k', 1)), await status('DELETE', one)]).toEqual([400, 400]);
  await power('power off');
  const [key] = Object.keys(distinct);
  expect(await status('PATCH', one, set(`/${key}`, fields[key]))).toBe(409);
  expect(await status('PATCH', one, [{ op: 'remove', path: `/${key}` }])).toBe(400);
  const other = await enrol({ name: 'b' });
  expect(await status('PATCH', one, set('/node_uuid', other.uuid))).toBe(400);
  await power('power off', 'b');
  expect([await status('PATCH', one, set('/node_uuid', other.uuid)), await status('DELETE', one)]).toEqual([200, 204]);
});

test("a target's password is sealed, masked, and kept when the mask is written back", async () => {
  const { ok, node_uuid, power, stored, services } = await withNode();
  await power('power off');
  const { uuid, properties } = await ok('POST', TARGETS, {
    node_uuid,
    ...TARGET,
    properties: { auth_password: 'planted' },
  });
  expect(properties).toEqual({ auth_password: '******' });
  const clear = async (patch) => {
    expect(JSON.stringify(await ok('PATCH', `${TARGETS}/${uuid}`, patch))).not.toMatch(/planted|secrets/);
    expect(await stored('volume_targets')).not.toContain('planted');
    const target = await volumeTargets.get(services.store.read, uuid);
    return services.vault.unveil({ masked: target.properties, sealed: target.secrets });
  };
  expect(await clear(set('/properties', { ...properties, lun: 1 }))).toEqual({ auth_password: 'planted', lun: 1 });
  expect(await clear(set('/volume_id', 'vol-2'))).toEqual({ auth_password: 'planted', lun: 1 });
  expect(await clear(set('/properties/auth_password', 'planted2'))).toEqual({ auth_password: 'planted2', lun: 1 });
  expect(await clear([{ op: 'remove', path: '/properties' }])).toEqual({});
});

test("undeploy ends the instance's targets and keeps the machine's connectors", async () => {
  const { ok, node_uuid, move } = await withNode();
  await ok('POST', CONNECTORS, { node_uuid, ...CONNECTOR });
  await ok('POST', TARGETS, { node_uuid, ...TARGET });
  const counts = async () => [
    (await ok('GET', CONNECTORS)).connectors.length,
    (await ok('GET', TARGETS)).targets.length,
  ];
  await move('a', 'manage', 'provide', 'active');
  expect(await counts()).toEqual([1, 1]);
  await move('a', 'deleted');
  expect(await counts()).toEqual([1, 0]);
  await ok('DELETE', '/v1/nodes/a');
  expect(await counts()).toEqual([0, 0]);
});
