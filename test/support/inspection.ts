import { expect } from 'vitest';
import { GiB } from '../../src/model/size.ts';
import { testServer } from './server.ts';

export const [BOOT_MAC, SECOND_MAC, IDLE_MAC] = [1, 2, 3].map((last) => `52:54:00:aa:00:0${last}`);

const hex = (text) => Buffer.from(text).toString('hex');

/** A stand-in for what ironic-python-agent posts: its shape, with made-up values. */
export const agentReport = (inventory = {}, rest = {}) => ({
  inventory: {
    interfaces: [
      {
        name: 'eno1',
        mac_address: BOOT_MAC.toUpperCase(),
        ipv4_address: '192.0.2.11',
        ipv6_address: 'fe80::1%eno1',
        has_carrier: true,
        lldp: [
          [1, '04112233aabbcc'],
          [2, `05${hex('swp7')}`],
          [5, hex('leaf-1')],
        ],
      },
      { name: 'eno2', mac_address: SECOND_MAC, ipv4_address: '198.51.100.11', ipv6_address: null, lldp: null },
      { name: 'eno3', mac_address: IDLE_MAC, ipv4_address: null, ipv6_address: null, has_carrier: false },
    ],
    disks: [
      { name: '/dev/sda', size: 960 * GiB, rotational: true, serial: 'BIG', tran: 'sas', wwn: null },
      { name: '/dev/sdb', size: 240 * GiB, rotational: false, serial: 'SMALL', tran: 'sata', wwn: null },
      { name: '/dev/sdc', size: 50 * GiB, rotational: true, serial: 'LUN', tran: 'fc', wwn: null },
    ],
    cpu: { model_name: 'Example 9000', count: 32, architecture: 'x86_64', flags: ['vmx', 'aes'] },
    memory: { total: 63 * GiB, physical_mb: 65536 },
    system_vendor: { manufacturer: 'Dell Inc.', product_name: 'PowerEdge R640', serial_number: 'ABC123' },
    boot: { current_boot_mode: 'uefi', pxe_interface: BOOT_MAC },
    bmc_address: '0.0.0.0',
    bmc_v6address: null,
    hostname: 'localhost',
    ...inventory,
  },
  root_disk: null,
  boot_interface: null,
  error: null,
  ...rest,
});

/** A server on which the test plays the agent of `fake-hardware` nodes. */
export async function inspectionBench(settings = {}, folder?) {
  const server = await testServer(settings, folder);
  const { ok, call, enrol, move, node, settled } = server;
  const start = async (name) => {
    await ok('PUT', `/v1/nodes/${name}/states/provision`, { target: 'inspect' });
    await expect.poll(async () => (await node(name)).provision_state).toBe('inspect wait');
  };
  /** A new node in `inspect wait`. */
  const waiting = async (name = 'n', fields = {}, macs = [BOOT_MAC]) => {
    const { uuid } = await enrol({ name, inspect_interface: 'agent', ...fields });
    for (const address of macs) await ok('POST', '/v1/ports', { node_uuid: uuid, address });
    await move(name, 'manage');
    await start(name);
    return uuid;
  };
  const post = (report = agentReport(), version = '', query = '') =>
    call('POST', `/v1/continue_inspection${query}`, report, { version });
  /** Inspects a new node, and returns it. */
  const inspect = async (report?, fields?, macs?) => {
    const uuid = await waiting('n', fields, macs);
    expect((await post(report)).status).toBe(202);
    return settled(uuid);
  };
  return {
    ...server,
    start,
    waiting,
    post,
    inspect,
    ports: async (name = 'n') => (await ok('GET', `/v1/nodes/${name}/ports/detail`)).ports,
    rule: (fields) => ok('POST', '/v1/inspection_rules', fields),
  };
}
