import { describe, expect, test } from 'vitest';
import { at, mac, set, withNode } from './support/inventory.ts';

const LINK = { switch_id: '0a:1b:2c:3d:4e:5f', port_id: 'Gi0/1' };
const VTEP = { port_id: 'p', 'vtep-logical-switch': 'ls', 'vtep-physical-switch': 'ps' };

test('each field comes with its microversion', async () => {
  const { ok, status, node_uuid } = await withNode();
  const fields = [
    ['ports', 'pxe_enabled', 19, false],
    ['ports', 'local_link_connection', 19, LINK],
    ['ports', 'physical_network', 34, 'physnet1'],
    ['ports', 'is_smartnic', 53, false],
    ['ports', 'name', 88, 'eno1'],
    ['ports', 'description', 97, 'Left socket'],
    ['ports', 'vendor', 100, 'Intel'],
    ['ports', 'category', 101, 'storage'],
    ['ports', 'available_for_dynamic_portgroup', 111, false],
    ['portgroups', 'physical_network', 102, 'physnet1'],
    ['portgroups', 'category', 103, 'storage'],
  ];
  for (const [n, [kind, field, first, value]] of fields.entries()) {
    const body = { node_uuid, address: mac(n), [field]: value };
    expect(await status('POST', `/v1/${kind}`, body, at(first - 1)), field).toBe(406);
    const made = await ok('POST', `/v1/${kind}`, body, at(first));
    expect(made[field]).toEqual(value);
    const path = `/v1/${kind}/${made.uuid}`;
    expect(await ok('GET', path, undefined, at(first - 1))).not.toHaveProperty(field);
    for (const [minor, expected] of [
      [first - 1, 406],
      [first, 200],
    ]) {
      expect(await status('PATCH', path, set(`/${field}`, value), at(minor)), field).toBe(expected);
      expect(await status('GET', `/v1/${kind}?fields=${field}`, undefined, at(minor)), field).toBe(expected);
    }
  }
});

test('each filter comes with its microversion, and filters combine', async () => {
  const { ok, status, enrol, port, group } = await withNode({ shard: 's1', conductor_group: 'east' });
  const bond = await group({ name: 'bond0', address: mac(1) });
  await port(1, { portgroup_uuid: bond.uuid, description: '100% Uplink' });
  const other = await enrol({ shard: 's2', conductor_group: 'west' });
  await port(2, { node_uuid: other.uuid, description: '1000 links' });
  await group({ node_uuid: other.uuid, address: mac(2) });
  const found = async (path, minor = 115) => {
    const { ports, portgroups } = await ok('GET', `/v1/${path}`, undefined, at(minor));
    return (ports ?? portgroups).map(({ address }) => address);
  };
  for (const [path, first, before] of [
    ['ports?node=a', 5, 406],
    ['ports?portgroup=bond0', 24, 406],
    ['portgroups/bond0/ports/detail', 24, 404],
    ['nodes/a/portgroups/detail', 24, 404],
    ['portgroups?node=a', 23, 404],
    ['ports/detail?shard=s1,s3', 82, 406],
    ['ports?description_contains=0%25 up', 97, 406],
    ['ports?conductor_groups=East,north', 99, 406],
    ['portgroups?conductor_groups=east', 99, 406],
    ['portgroups?shard=s1', 106, 406],
  ]) {
    expect(await status('GET', `/v1/${path}`, undefined, at(first - 1)), path).toBe(before);
    expect(await found(path, first), path).toEqual([mac(1)]);
  }
  expect(await found('ports?node=a&shard=s2')).toEqual([]);
  expect(await found(`portgroups?address=${mac(2)}`)).toEqual([mac(2)]);
  expect(await status('GET', '/v1/ports?portgroup=bond1')).toBe(404);
});

describe('a port', () => {
  test('has a unique name that stands for its UUID from 1.88', async () => {
    const { ok, call, status, port, node_uuid } = await withNode();
    const { uuid } = await port(1, { name: 'eno1' });
    expect((await ok('GET', '/v1/ports/eno1', undefined, at(88))).uuid).toBe(uuid);
    expect(await status('GET', '/v1/ports/eno1', undefined, at(87))).toBe(404);
    expect(await call('POST', '/v1/ports', { node_uuid, address: mac(2), name: 'eno1' })).toMatchObject({
      status: 409,
      fault: 'A port with name eno1 already exists.',
    });
    expect(await status('DELETE', '/v1/ports/eno1', undefined, at(88))).toBe(204);
  });

  test('can name its node by node_ident from 1.94', async () => {
    const { ok, status, node_uuid, stored } = await withNode();
    const address = mac(1);
    expect(await status('POST', '/v1/ports', { address, node_ident: 'a' }, at(93))).toBe(406);
    for (const node of [{}, { node_ident: 'b' }, { node_ident: 'a', node_uuid }, { node_uuid: 'a' }]) {
      expect(await status('POST', '/v1/ports', { address, ...node })).toBe(400);
    }
    expect((await ok('POST', '/v1/ports', { address, node_ident: 'a' }, at(94))).node_uuid).toBe(node_uuid);
    expect(await stored('ports')).not.toMatch(/node_ident|fake-hardware/);
  });

  test("has a link that says whose port is at the cable's other end", async () => {
    const { ok, status, port, node_uuid } = await withNode();
    const path = `/v1/ports/${(await port(1)).uuid}`;
    const relink = (link, minor = 115) => status('PATCH', path, set('/local_link_connection', link), at(minor));
    for (const link of [{ port_id: 'p' }, { ...LINK, switch_id: 'sw1' }, { ...LINK, vlan: '1' }, []]) {
      expect(await relink(link)).toBe(400);
    }
    expect(await relink({ ...LINK, switch_id: '0000AABBCCDDEEFF' })).toBe(200);
    expect((await ok('GET', path)).local_link_connection.switch_id).toBe('0000aabbccddeeff');
    const unmanaged = { network_type: 'unmanaged' };
    expect([await relink(unmanaged, 63), await relink(unmanaged, 64)]).toEqual([406, 200]);

    const smart = (link) =>
      status('POST', '/v1/ports', { node_uuid, address: mac(2), is_smartnic: true, local_link_connection: link });
    expect([await smart(LINK), await smart({ port_id: 'rep0', hostname: 'nic' })]).toEqual([400, 201]);

    for (const [minor, has] of [
      [90, true],
      [89, false],
      [104, true],
      [105, false],
    ]) {
      expect(await relink(VTEP, minor)).toBe(has ? 200 : 406);
      expect((await ok('GET', path, undefined, at(minor))).local_link_connection).toEqual(has ? VTEP : {});
    }
  });

  test('keeps its cabling, MAC and node while either node is in use, except in maintenance', async () => {
    const { ok, status, port, move, enrol, node_uuid } = await withNode();
    const path = `/v1/ports/${(await port(1)).uuid}`;
    const spare = await enrol();
    const visitor = `/v1/ports/${(await port(2, { node_uuid: spare.uuid })).uuid}`;
    await move('a', 'manage', 'provide');
    expect(await status('PATCH', path, set('/pxe_enabled', false))).toBe(409);
    expect(await status('PATCH', path, set('/pxe_enabled', true))).toBe(200);
    expect(await status('PATCH', path, set('/address', mac(3)))).toBe(200);
    await move('a', 'active');
    const changes = async () => [
      await status('PATCH', path, set('/pxe_enabled', false)),
      await status('PATCH', path, set('/address', mac(4))),
      await status('PATCH', path, set('/node_uuid', spare.uuid)),
      await status('PATCH', visitor, set('/node_uuid', node_uuid)),
    ];
    expect(await changes()).toEqual([409, 409, 409, 409]);
    await ok('PUT', '/v1/nodes/a/maintenance', {});
    expect(await changes()).toEqual([200, 200, 200, 200]);
    expect(await status('PATCH', path, set('/node_uuid', crypto.randomUUID()))).toBe(400);
  });
});

describe('a portgroup', () => {
  test('has a mode that can be named from 1.26, and is never dynamic', async () => {
    const { ok, status, group, node_uuid } = await withNode();
    const path = '/v1/portgroups/bond0';
    expect(await group({ name: 'bond0' })).toMatchObject({ mode: 'active-backup', standalone_ports_supported: true });
    const uses = async (minor) => [
      await status('POST', '/v1/portgroups', { node_uuid, mode: '802.3ad' }, at(minor)),
      await status('PATCH', path, set('/properties', { miimon: 100 }), at(minor)),
      await status('GET', `${path}?fields=mode`, undefined, at(minor)),
      await status('GET', '/v1/portgroups?sort_key=mode', undefined, at(minor)),
    ];
    expect([await uses(25), await uses(26)]).toEqual([
      [406, 406, 406, 406],
      [201, 200, 200, 200],
    ]);
    expect(await status('PATCH', path, [{ op: 'remove', path: '/mode' }])).toBe(400);
    expect(await ok('GET', path, undefined, at(110))).not.toHaveProperty('dynamic_portgroup');
    expect((await ok('GET', path, undefined, at(111))).dynamic_portgroup).toBe(false);
    expect(await status('PATCH', path, set('/dynamic_portgroup', true))).toBe(400);
  });

  test('stays on one node with its members, and cannot go while it has any', async () => {
    const { ok, status, group, port, enrol } = await withNode();
    const portgroup_uuid = (await group({ name: 'bond0' })).uuid;
    const member = `/v1/ports/${(await port(1, { portgroup_uuid })).uuid}`;
    const node_uuid = (await enrol({ name: 'b' })).uuid;
    expect([
      await status('POST', '/v1/ports', { node_uuid, address: mac(2), portgroup_uuid }),
      await status('PATCH', member, set('/node_uuid', node_uuid)),
      await status('PATCH', member, set('/portgroup_uuid', crypto.randomUUID())),
      await status('PATCH', '/v1/portgroups/bond0', set('/node_uuid', node_uuid)),
      await status('DELETE', '/v1/portgroups/bond0'),
    ]).toEqual([400, 400, 400, 400, 400]);
    await ok('PATCH', member, [{ op: 'remove', path: '/portgroup_uuid' }]);
    await ok('PATCH', '/v1/portgroups/bond0', set('/node_uuid', node_uuid));
    await ok('PATCH', member, [...set('/node_uuid', node_uuid), ...set('/portgroup_uuid', portgroup_uuid)]);
    await ok('DELETE', '/v1/nodes/b');
    expect((await ok('GET', '/v1/portgroups')).portgroups).toEqual([]);
  });

  test('has all its members on one physical network, and takes them along to another', async () => {
    const { ok, status, group, port, node_uuid, move } = await withNode();
    const portgroup_uuid = (await group({ name: 'bond0' })).uuid;
    const join = (n, physical_network, uuid = portgroup_uuid) =>
      status('POST', '/v1/ports', { node_uuid, address: mac(n), portgroup_uuid: uuid, physical_network });
    const first = await port(1, { portgroup_uuid, physical_network: 'red' });
    expect([await join(2, 'blue'), await join(2, null), await join(2, 'red')]).toEqual([409, 409, 201]);
    expect(await status('PATCH', `/v1/ports/${first.uuid}`, set('/physical_network', 'blue'))).toBe(409);
    await ok('PATCH', '/v1/portgroups/bond0', set('/physical_network', 'blue'));
    expect((await ok('GET', '/v1/ports/detail')).ports.map((each) => each.physical_network)).toEqual(['blue', 'blue']);
    expect(await join(3, 'red', (await group({ physical_network: 'green' })).uuid)).toBe(409);
    await move('a', 'manage', 'provide');
    expect(await status('PATCH', '/v1/portgroups/bond0', set('/physical_network', 'red'))).toBe(409);
  });

  test('without standalone ports has no member that boots from the network', async () => {
    const { status, group, port, node_uuid } = await withNode({ network_interface: 'flat' });
    const portgroup_uuid = (await group({ name: 'bond0', standalone_ports_supported: false })).uuid;
    const body = { node_uuid, address: mac(1), portgroup_uuid, pxe_enabled: true };
    expect(await status('POST', '/v1/ports', body)).toBe(409);
    const { uuid } = await port(1, { portgroup_uuid, pxe_enabled: false });
    const boot = () => status('PATCH', `/v1/ports/${uuid}`, set('/pxe_enabled', true));
    const standalone = (value) => status('PATCH', '/v1/portgroups/bond0', set('/standalone_ports_supported', value));
    expect([await boot(), await standalone(true), await boot(), await standalone(false)]).toEqual([409, 200, 200, 409]);
  });
});

describe('a VIF', () => {
  const VIFS = '/v1/nodes/a/vifs';

  test('goes to a portgroup, then a port that boots, then any port, until undeploy', async () => {
    const { ok, status, group, port, move } = await withNode({ network_interface: 'flat' });
    await group({ name: 'empty' });
    await port(1, { name: 'plain', pxe_enabled: false });
    await port(2, { name: 'boots' });
    await port(3, { portgroup_uuid: (await group({ name: 'bond0' })).uuid });
    const attach = (id, minor = 28) => status('POST', VIFS, { id }, at(minor));
    const held = async () => {
      const paths = ['portgroups/bond0', 'ports/boots', 'ports/plain'];
      return (await Promise.all(paths.map((path) => ok('GET', `/v1/${path}`)))).map(
        ({ internal_info }) => internal_info.tenant_vif_port_id,
      );
    };
    const answers = [await attach('v1', 27)];
    for (const id of ['v1', 'v1', 'v2', 'v3', 'v4', 'a b']) answers.push(await attach(id));
    expect(answers).toEqual([404, 204, 409, 204, 204, 400, 400]);
    expect(await held()).toEqual(['v1', 'v2', 'v3']);
    expect(await status('DELETE', '/v1/ports/boots')).toBe(409);
    expect([await status('DELETE', `${VIFS}/v2`), await status('DELETE', `${VIFS}/v2`)]).toEqual([204, 400]);
    await move('a', 'manage', 'provide', 'active', 'rebuild');
    expect((await ok('GET', VIFS)).vifs).toEqual([{ id: 'v3' }, { id: 'v1' }]);
    await move('a', 'deleted');
    expect(await held()).toEqual([undefined, undefined, undefined]);
  });

  test('can be given its place', async () => {
    const { ok, status, group, port } = await withNode({ network_interface: 'flat' });
    const portgroup_uuid = (await group()).uuid;
    const [member, loose] = [await port(1, { portgroup_uuid }), await port(2)];
    const attach = (id, place) => status('POST', VIFS, { id, ...place }, at(67));
    expect([
      await attach('v1', { port_uuid: loose.uuid, portgroup_uuid }),
      await attach('v1', { port_uuid: member.uuid }),
      await attach('v1', { port_uuid: loose.uuid }),
      await attach('v2', { port_uuid: loose.uuid }),
      await attach('v2', { portgroup_uuid }),
    ]).toEqual([400, 400, 204, 400, 204]);
    expect((await ok('GET', `/v1/ports/${loose.uuid}`)).internal_info).toEqual({ tenant_vif_port_id: 'v1' });
  });

  test('is not recorded by the noop interface', async () => {
    const { ok, status } = await withNode({ network_interface: 'noop' });
    expect([await status('POST', VIFS, { id: 'v1' }), await status('DELETE', `${VIFS}/v2`)]).toEqual([204, 204]);
    expect(await ok('GET', VIFS)).toEqual({ vifs: [] });
  });
});

test('writes that race each get an answer, and leave ports consistent', async () => {
  const { ok, status, group, port, node_uuid } = await withNode({ network_interface: 'flat' });
  const loose = [await port(1), await port(2), await port(3)];
  const times = (count, act) => Promise.all(Array.from({ length: count }, (_, n) => act(n)));
  const [attached, patched] = await Promise.all([
    times(6, (n) => status('POST', '/v1/nodes/a/vifs', { id: `v${n}` })),
    times(9, (n) => status('PATCH', `/v1/ports/${loose[n % 3].uuid}`, set(`/extra/k${n}`, n))),
  ]);
  expect(attached.sort()).toEqual([204, 204, 204, 400, 400, 400]);
  expect(new Set(patched)).toEqual(new Set([200]));
  const { ports } = await ok('GET', '/v1/ports/detail');
  expect(ports.flatMap(({ extra }) => Object.keys(extra))).toHaveLength(9);
  expect(new Set(ports.map(({ internal_info }) => internal_info.tenant_vif_port_id)).size).toBe(3);

  const portgroup_uuid = (await group()).uuid;
  const join = (n) =>
    status('POST', '/v1/ports', { node_uuid, address: mac(10 + n), portgroup_uuid, physical_network: `net${n}` });
  expect((await times(4, join)).sort()).toEqual([201, 409, 409, 409]);

  const [removed, ...late] = await Promise.all([
    status('DELETE', '/v1/nodes/a'),
    ...loose.map(({ uuid }) => status('PATCH', `/v1/ports/${uuid}`, set('/extra/late', true))),
    status('POST', '/v1/ports', { node_uuid, address: mac(20) }),
  ]);
  expect([removed, late.filter((code) => code >= 500)]).toEqual([204, []]);
  expect((await ok('GET', '/v1/ports')).ports).toEqual([]);
});

test('a chassis cannot go while it has nodes', async () => {
  const { ok, status, patch, url } = await withNode();
  const { uuid, nodes } = await ok('POST', '/v1/chassis', { description: 'Rack 1' });
  const path = `/v1/chassis/${uuid}`;
  expect(nodes[0].href).toBe(`${url}${path}/nodes`);
  await ok('PATCH', path, set('/description', 'Rack 2'));
  expect((await ok('GET', '/v1/chassis')).chassis).toMatchObject([{ uuid, description: 'Rack 2' }]);
  await patch('a', 'add', '/chassis_uuid', uuid);
  expect(await status('DELETE', path)).toBe(400);
  await patch('a', 'remove', '/chassis_uuid');
  expect([await status('DELETE', path), await status('GET', path)]).toEqual([204, 404]);
});

test("the network service's events are checked and accepted from 1.54", async () => {
  const { status } = await withNode();
  const event = { event: 'network.bind_port', port_id: crypto.randomUUID(), mac_address: mac(1), status: 'ACTIVE' };
  const post = (events, minor = 54) => status('POST', '/v1/events', { events }, at(minor));
  expect([await post([event], 53), await post([event]), await post([])]).toEqual([404, 204, 400]);
  expect(await post([{ ...event, event: 'network.other' }])).toBe(400);
});
