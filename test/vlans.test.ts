import { describe, expect, test } from 'vitest';
import { IMPLEMENTATIONS, interfacesOf } from '../src/drivers/implementations.ts';
import { arista } from '../src/drivers/network/dialects/arista.ts';
import { nvue } from '../src/drivers/network/dialects/cumulus.ts';
import { ovs } from '../src/drivers/network/dialects/ovs.ts';
import { sonic } from '../src/drivers/network/dialects/sonic.ts';
import { describeState } from '../src/model/vlans.ts';
import { aNode } from './support/records.ts';
import { testServer } from './support/server.ts';
import { cabledNode, hostKey, VLAN_PLAN } from './support/switch.ts';

async function bench(fields = { automated_clean: false }, settings = {}) {
  const server = await testServer({ ...VLAN_PLAN, ...settings });
  const cabled = await cabledNode(server, fields);
  await server.move('n', 'manage');
  const attach = (id, more = {}) => server.call('POST', '/v1/nodes/n/vifs', { id, ...more });
  const recable = (at, link) =>
    server.ok(
      'PATCH',
      `/v1/ports/${cabled.ports[at].uuid}`,
      Object.entries(link).map(([key, value]) => ({ op: 'add', path: `/local_link_connection/${key}`, value })),
    );
  const refusal = async (target) => (await server.call('PUT', '/v1/nodes/n/states/provision', { target })).fault;
  return { ...server, ...cabled, attach, recable, refusal };
}

test('a node goes from VLAN to VLAN, and each port is closed before any is opened', async () => {
  const { move, attach, ok, settled, history, journal, a } = await bench({});
  await move('n', 'provide');
  await attach('vlan-120');
  await move('n', 'deploy');
  await attach('vlan-120.b');
  await settled('n');
  await ok('DELETE', '/v1/nodes/n/vifs/vlan-120');
  await settled('n');
  expect(await move('n', 'undeploy')).toMatchObject({ provision_state: 'available', last_error: null });
  expect(history.slice(history.indexOf('closed closed'))).toEqual([
    ...['closed closed', '11 closed', 'closed closed', '10 closed', 'closed closed', '120 closed'],
    ...['120 120', 'closed 120', 'closed closed', '11 closed'],
  ]);
  expect(a.saved).toEqual(a.ports);
  expect(await journal('n')).toContain('a Et1 is on VLAN 120, b Et1 is closed');
});

test('a rescue has its own VLAN, which an abort leaves, and the tenant gets theirs back', async () => {
  const { move, attach, ok, node, now } = await bench({ automated_clean: false, rescue_interface: 'agent' });
  await attach('vlan-120');
  await move('n', 'provide', 'deploy');
  await ok('PUT', '/v1/nodes/n/states/provision', { target: 'rescue', rescue_password: 'secret' });
  await expect.poll(async () => [(await node('n')).provision_state, now()]).toEqual(['rescue wait', '12 closed']);
  expect([(await move('n', 'abort')).provision_state, now()]).toEqual(['rescue failed', 'closed closed']);
  expect([(await move('n', 'unrescue')).provision_state, now()]).toEqual(['active', '120 closed']);
});

test('every boot interface powers the machine off before it is moved', () => {
  for (const boot_interface of Object.keys(IMPLEMENTATIONS.boot)) {
    const { toAgent, toInstaller, toDisk } = interfacesOf(aNode({ boot_interface, network_interface: 'vlan' })).boot;
    for (const [steps, to] of [
      [toAgent, 'service'],
      [toInstaller, 'service'],
      [toDisk, 'tenant'],
    ])
      expect(steps.slice(0, 2)).toMatchObject([
        { name: expect.stringMatching(/\.prepare$/) },
        { name: 'vlan.move', args: { to } },
      ]);
  }
});

test("a portgroup's VIF goes on the switches' bond", async () => {
  const { ok, move, attach, refusal, node_uuid, ports, a, b, now } = await bench({});
  const { uuid } = await ok('POST', '/v1/portgroups', { node_uuid, name: 'bond0', mode: '802.3ad' });
  for (const port of ports)
    await ok('PATCH', `/v1/ports/${port.uuid}`, [{ op: 'add', path: '/portgroup_uuid', value: uuid }]);
  expect(await refusal('provide')).toContain("Name the switch's bond in its extra.switch_port");
  await ok('PATCH', '/v1/portgroups/bond0', [{ op: 'add', path: '/extra/switch_port', value: 'Po1' }]);
  await attach('vlan-150');
  await move('n', 'provide', 'deploy');
  expect([a.ports.Po1, b.ports.Po1, now()]).toEqual([
    ...Array(2).fill({ mode: 'access', vlan: 150, isShut: false }),
    'trunk trunk',
  ]);
});

describe('a move that goes wrong opens nothing', () => {
  test.each([
    [
      'ignores a command',
      'shutdown',
      '',
      'Switch b took the commands, but Et1 is on VLAN 1, with all tagged and not closed',
    ],
    ['cannot save', 'copy', '% Flash is full', 'Switch b would not save Et1: % Flash is full'],
  ])('when a switch %s', async (_, start, answer, error) => {
    const { move, b, a } = await bench();
    b.fault = (line) => (line.startsWith(start) ? answer : undefined);
    expect((await move('n', 'provide', 'deploy')).last_error).toContain(error);
    expect(a.ports.Et1.isShut).toBe(true);
  });

  test('when the VLAN is refused, and a second try mends it', async () => {
    const { move, attach, a, now } = await bench();
    await attach('vlan-120');
    a.fault = (line) => (line.endsWith('access vlan 120') ? '% VLAN is internal' : undefined);
    expect([(await move('n', 'provide', 'deploy')).provision_state, now()]).toEqual(['deploy failed', 'closed closed']);
    a.fault = () => undefined;
    expect([(await move('n', 'deploy')).provision_state, now()]).toEqual(['active', '120 closed']);
  });

  test('when a host key is another, and that switch is sent nothing', async () => {
    const { move, ok, b, now } = await bench();
    await ok('PATCH', '/api/switches/b', { host_key: hostKey().line });
    expect((await move('n', 'provide', 'deploy')).last_error).toMatch(/Switch b: .* has the host key SHA256:/);
    expect([b.lines, now()]).toEqual([[], 'closed trunk']);
  });

  test("when a port is a switch's or another node's", async () => {
    const { move, ok, enrol, ports, now } = await bench();
    await ok('POST', '/api/switches', { name: 'leaf', parent: 'a', parent_port: '1' });
    expect((await move('n', 'provide', 'deploy')).last_error).toContain('a Et1 leads to another switch');
    await ok('DELETE', '/api/switches/leaf');
    const { local_link_connection } = ports[1];
    await ok('POST', '/v1/ports', {
      node_uuid: (await enrol()).uuid,
      address: '52:54:00:00:00:09',
      local_link_connection,
    });
    expect((await move('n', 'deploy')).last_error).toContain('of another node leads to b Et1 too');
    expect(now()).toBe('trunk trunk');
  });
});

test('what cannot work is refused before a switch is touched', async () => {
  const { attach, recable, refusal, patch, ok, a } = await bench({});
  expect([(await attach('web')).fault, (await attach('vlan-11')).fault, (await attach('vlan-200')).fault]).toEqual([
    expect.stringContaining('names no VLAN'),
    expect.stringContaining('VLAN 11 is not for tenants'),
    expect.stringContaining('VLAN 200 is not for tenants'),
  ]);
  expect((await ok('GET', '/v1/nodes/n/vifs')).vifs).toEqual([]);
  for (const port_id of ['Et1; reload', 'Et1\nreload', '$(id)', '--all', 'Et1,Et2', '']) {
    await recable(1, { port_id });
    expect(await refusal('provide')).toContain("no name of a switch's port");
  }
  await recable(1, { port_id: 'Et1', switch_info: 'c' });
  expect(await refusal('provide')).toContain('Port 52:54:00:00:00:01 names no known switch');
  await recable(1, { network_type: 'unmanaged' });
  await patch('n', 'add', '/disable_power_off', true);
  expect(await refusal('provide')).toContain('cannot have disable_power_off');
  expect(a.lines).toEqual([]);
});

const link = (flags, more = '') =>
  `7: swp1: <BROADCAST,MULTICAST${flags}> mtu 9216 ${more}state UP\\    link/ether 02:00:00:00:00:01\n`;
const members = (entries) =>
  JSON.stringify(Object.fromEntries(entries.map(([key, tagging_mode]) => [key, { tagging_mode }])), null, 4);

test.each([
  [nvue, `${link(',UP,LOWER_UP', 'master br_default ')}port  vlan-id\nswp1   10 PVID Egress Untagged\n`, 'on VLAN 10'],
  [
    nvue,
    `${link(',UP', 'master bridge ')}port\tvlan ids\nswp1\t 1 PVID Egress Untagged\n\t 10-20\n\t 30\n\n`,
    'on VLAN 1, with 10-20,30 tagged',
  ],
  [nvue, `${link('')}port  vlan-id\nswp1   10 PVID Egress Untagged\n`, 'closed'],
  [nvue, 'Welcome!\n', undefined],
  [nvue, `${link('')}port  vlan-id\n`, 'closed'],
  [nvue, `${link(',UP', 'master mgmt ')}port  vlan-id\n`, undefined],
  [nvue, `${link(',UP')}port  vlan-id\n`, undefined],
  [nvue, `${link(',UP')}port  vlan-id\nswp1   1 PVID Egress Untagged\n`, undefined],
  [arista, 'interface Management1\n   ip address 192.0.2.2/24\n', undefined],
  [arista, 'interface Vlan10\n', undefined],
  [arista, 'interface Port-Channel7\n', 'on VLAN 1'],
  [
    sonic,
    link(',UP', 'master Bridge ') +
      members([
        ['Vlan10|swp1', 'untagged'],
        ['Vlan20|swp1', 'tagged'],
        ['Vlan30|swp10', 'tagged'],
      ]),
    'on VLAN 10, with 20 tagged',
  ],
  [sonic, link(',UP'), 'closed'],
  [sonic, link(',UP', 'master PortChannel1 '), undefined],
  [arista, 'interface Ethernet1\n', 'on VLAN 1'],
  [arista, 'interface Ethernet1\ninterface Ethernet2\n', undefined],
  [arista, 'interface Ethernet1\n   channel-group 1 mode active\n', undefined],
  [ovs, '[]\n[]\n[]\nfalse\n', 'on no untagged VLAN, with all tagged'],
  [ovs, 'native-untagged\n120\n[10]\nfalse\n', 'on VLAN 120, with 10 tagged'],
  [ovs, 'access\n4095\n[]\ntrue\n', 'closed'],
])("a switch's output is read (%#)", (dialect, output, expected) => {
  const state = dialect.parse(output, { port: 'swp1', isBond: false });
  expect(state && describeState(state)).toBe(expected);
});
