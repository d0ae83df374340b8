import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { formatIpv4 } from '../src/model/ipv4.ts';
import { selfSigned } from './support/certificates.ts';
import { mac, rom } from './support/dhcp.ts';
import { agentReport, inspectionBench } from './support/inspection.ts';
import { managed, rewrite, simulated, step } from './support/redfish.ts';
import { discoveryBench } from './support/switches.ts';

const summaries = (bench, node, body = {}) => bench.applyPlan(`/api/nodes/${node}/replacement`, body);

describe('a node that is defined by its cable', () => {
  async function expected(values = {}) {
    const bench = await discoveryBench(values);
    const tor = await bench.parent('tor');
    const machine = { name: 'n1', driver: 'fake-hardware', switch: 'tor', port: '7', address: `${bench.net}.7` };
    expect(await bench.applyPlan('/api/node-import', { machines: [machine] })).toEqual([
      'n1: enrol as fake-hardware on tor port 7',
    ]);
    expect(await bench.applyPlan('/api/node-import', { machines: [machine] })).toEqual([]);
    /** The offer that its firmware gets when it asks for the second time. */
    async function boot(number, port) {
      tor.unplug(port);
      tor.plug(port, mac(number));
      expect(await bench.dhcp('discover', number, rom(7))).toBeUndefined();
      await bench.round();
      const offer = await bench.dhcp('discover', number, rom(7));
      return offer && [formatIpv4(offer.yourAddress), offer.bootFile];
    }
    return { ...bench, tor, boot, ports: async () => (await bench.ok('GET', '/v1/ports/detail')).ports };
  }

  test('is recognised in its first boot, and a machine on another port is not', async () => {
    const { boot, ports, net, unmatched } = await expected();
    expect(await boot(2, 'swp8')).toEqual([`${net}.100`, '']);
    expect(await boot(1, 'swp7')).toEqual([`${net}.7`, 'snponly.efi']);
    expect(await ports()).toMatchObject([
      { address: mac(1), local_link_connection: { switch_info: 'tor', port_id: 'swp7' } },
    ]);
    expect(await unmatched()).toMatchObject([
      { reason: 'It is on tor port swp8, where nothing of its kind is planned.' },
    ]);
  });

  test('gets its new board only by a replacement, and keeps its UUID, port and address', async () => {
    const bench = await expected({ 'auto_discovery.enabled': true });
    const { boot, ports, net, unmatched, node, dhcp } = bench;
    await boot(1, 'swp7');
    const link = (number) => ({ id: 'a', type: 'phy', ethernet_mac_address: mac(number) });
    await bench.patch('n1', 'add', '/network_data', { links: [link(1)], networks: [], services: [] });
    const [{ uuid, node_uuid }] = await ports();
    expect(await boot(2, 'swp7')).toBeUndefined();
    expect(await unmatched()).toMatchObject([{ status: 'held', reason: expect.stringContaining('node replace n1') }]);

    expect(await summaries(bench, 'n1')).toEqual([`n1: MAC: ${mac(1)} to ${mac(2)}`]);
    expect([await ports(), await unmatched()]).toMatchObject([[{ uuid, node_uuid, address: mac(2) }], []]);
    expect((await node('n1')).network_data.links).toEqual([link(2)]);
    expect(formatIpv4((await dhcp('discover', 2, rom(7))).yourAddress)).toBe(`${net}.7`);
    expect(await summaries(bench, 'n1', { macs: [{ new: mac(2) }] })).toEqual([]);
  });

  test('cabling sets the plan beside what the switches see', async () => {
    const { tor, boot, ok, define, enrol } = await expected();
    await boot(1, 'swp7');
    await define('leaf', 'tor', '1');
    await define('lost', 'absent', '1');
    const { uuid: node_uuid } = await enrol({ name: 'n2' });
    for (const number of [2, 3]) {
      const local_link_connection = { switch_id: mac(99), switch_info: 'tor', port_id: `swp${number}` };
      await ok('POST', '/v1/ports', { node_uuid, address: mac(number), local_link_connection });
    }
    tor.plug('swp12', mac(2));
    const { cables } = await ok('GET', '/api/cabling');
    expect(cables.map(({ port, planned, status, detail }) => [port, planned, status, detail])).toEqual([
      ['1', 'lost', 'unknown', 'Switch absent cannot be read: It is not defined.'],
      ['swp1', 'leaf', 'waiting', null],
      ['swp2', 'n2', 'miswired', 'It is on tor port swp12.'],
      ['swp3', 'n2', 'silent', null],
      ['swp7', 'n1', 'ok', null],
      ['swp12', null, 'unplanned', `The port has n2 (${mac(2)}).`],
    ]);
  });
});

describe('a factory BMC', () => {
  const PORT = 14_443;
  const login = { bmc_username: 'admin', bmc_password: 'from the sheet' };

  async function bench() {
    const server = await discoveryBench({ 'discovery.redfish_port': PORT });
    const tor = await server.parent('tor');
    async function factory(number, serial, { hostName = '', password = login.bmc_password, tag = '' } = {}) {
      const bmc = await simulated({ tls: selfSigned(), password });
      rewrite(bmc, /Systems\/[^/]+$/, (system) => ({ ...system, SerialNumber: serial }));
      if (tag) rewrite(bmc, /v1\/?$/, (root) => ({ ...root, Oem: { Dell: { ServiceTag: tag } } }));
      const { address } = await server.lease(number, { hostName });
      // The simulator listens on 127.0.0.1.
      const relay = createServer((socket) => {
        const inner = connect(bmc.port, '127.0.0.1');
        for (const [from, to] of [
          [socket, inner],
          [inner, socket],
        ])
          from.on('error', () => to.destroy()).pipe(to);
      });
      await once(relay.listen(PORT, address), 'listening');
      onTestFinished(() => void relay.close());
      const logins = () => bmc.requests.filter(({ method, headers }) => method === 'POST' || headers.authorization);
      return { address, logins };
    }
    const expecting = (...machines) =>
      server.applyPlan('/api/node-import', { machines: machines.map((each) => ({ ...login, ...each })) });
    return { ...server, tor, factory, expecting };
  }

  test('is matched by its name, its service root, its MAC or its port, and enrolled', async () => {
    const { factory, expecting, tor, round, move, reservations, unmatched, ok } = await bench();
    const bmcs = [
      await factory(1, 'CZ1', { hostName: 'ILOCZ1' }),
      await factory(2, 'TAG2', { tag: 'TAG2' }),
      await factory(3, 'S3'),
      await factory(4, 'S4'),
    ];
    tor.plug('swp4', mac(4));
    await expecting(
      { name: 'n1', serial: 'cz1' },
      { name: 'n2', serial: 'TAG2' },
      { name: 'n3', bmc_mac: mac(3) },
      { name: 'n4', bmc_switch: 'tor', bmc_port: '4' },
    );
    await round();
    expect(await unmatched()).toEqual([]);
    for (const [at, { address }] of bmcs.entries()) {
      expect(await move(`n${at + 1}`, 'manage')).toMatchObject({
        provision_state: 'manageable',
        driver_info: { redfish_address: `https://${address}:${PORT}`, redfish_password: '******' },
      });
      expect((await reservations())[mac(at + 1)]).toBe(address);
    }
    await ok('DELETE', '/v1/nodes/n1');
    expect(await reservations()).not.toHaveProperty(mac(1));
  });

  test('gets no password unless every clue agrees, and a wrong one only once', async () => {
    const { factory, expecting, tor, round, unmatched, node } = await bench();
    const stranger = await factory(1, 'S9', { hostName: 'idrac-XS1' });
    const misplaced = await factory(2, 'S2', { hostName: 'idrac-S2' });
    const locked = await factory(3, 'S3', { hostName: 'idrac-S3', password: 'another' });
    await factory(4, 'S8');
    tor.plug('swp9', mac(2));
    await expecting(
      { name: 'n1', serial: 'S1' },
      { name: 'n2', serial: 'S2', bmc_switch: 'tor', bmc_port: '2' },
      { name: 'n3', serial: 'S3' },
      { name: 'n4', serial: 'S4', bmc_mac: mac(4) },
    );
    await round();
    const tried = locked.logins().length;
    await round();
    expect([stranger.logins(), misplaced.logins(), locked.logins().length]).toEqual([[], [], tried]);
    expect((await unmatched()).sort((a, b) => a.mac.localeCompare(b.mac)).map(({ reason }) => reason)).toEqual([
      expect.stringContaining('No expected machine'),
      expect.stringContaining("It says that it is n2's, and its cable does not. It is on tor port swp9"),
      expect.stringContaining('rejected the user'),
      expect.stringContaining('its serial number is S8, and not S4'),
    ]);
    expect((await node('n4')).driver_info.redfish_address).toBeUndefined();
  });

  test("that comes with a new board is taken over, with that board's password", async () => {
    const server = await bench();
    const { factory, expecting, tor, round, reservations, move, ok } = server;
    await factory(1, 'OLD');
    tor.plug('swp4', mac(1));
    await expecting({ name: 'n1', bmc_switch: 'tor', bmc_port: '4' });
    await round();
    const fresh = await factory(2, 'NEW', { password: 'on the label' });
    tor.unplug('swp4');
    tor.plug('swp4', mac(2));
    await round();
    expect(fresh.logins()).toEqual([]);
    expect((await ok('POST', '/api/nodes/n1/replacement/plan', {})).problems[0].message).toContain('rejected the user');
    const changes = (await summaries(server, 'n1', { bmc_password: 'on the label' })).join('\n');
    expect(changes).toMatch(/redfish_password: \*{6} to \*{6}.*redfish_address.*fingerprint.*bmc serial: OLD to NEW/s);
    expect([await reservations(), (await move('n1', 'manage')).last_error]).toEqual([
      { [mac(2)]: fresh.address },
      null,
    ]);
  });
});

describe('a changed serial number blocks destructive work until the node is replaced', () => {
  test("the BMC's", async () => {
    const server = await discoveryBench();
    const { bmc, uuid, clean } = await managed(server);
    rewrite(bmc, /Systems\/[^/]+$/, (system) => ({ ...system, SerialNumber: 'NEW' }));
    const asked = bmc.requests.length;
    expect((await clean(step('raid.delete_configuration'))).last_error).toMatch(
      /serial number NEW, not SIM.*node replace/,
    );
    expect(bmc.requests.slice(asked).filter(({ method }) => method !== 'GET')).toEqual([]);
    expect(await summaries(server, uuid)).toEqual([expect.stringMatching(/bmc serial: SIM\w+ to NEW/)]);
    expect((await clean(step('raid.delete_configuration'))).last_error).toBeNull();
  });

  test("the firmware's", async () => {
    const { inspect, start, post, settled, move, ok } = await inspectionBench();
    await inspect();
    await start('n');
    await post(agentReport({ system_vendor: { serial_number: 'XYZ789' } }));
    await settled('n');
    expect((await move('n', 'provide')).last_error).toContain('inspection found the serial number XYZ789, not ABC123');
    const { digest } = await ok('POST', '/api/nodes/n/replacement/plan', {});
    await ok('POST', '/api/nodes/n/replacement/apply', { digest });
    await ok('DELETE', '/v1/nodes/n/maintenance');
    expect((await move('n', 'manage', 'provide')).provision_state).toBe('available');
  });
});
