import { existsSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiIn, nodeAt } from './support/api.ts';
import { dataFolderWith, slimBootFiles } from './support/boot-files.ts';
import { bootSite } from './support/boot-site.ts';
import { MAC } from './support/machine.ts';
import { namespace, provisioningNetwork, SERVE_MACHINES, SERVER_ADDRESS } from './support/network.ts';
import { openVswitch, sshSwitch } from './support/ovs.ts';
import { osImage } from './support/site.ts';

function vlanFlags() {
  const path = join(scratch(), 'rackwake.conf');
  writeFileSync(path, '[vlans]\nprovisioning = 10\ntenants = 100-199\n');
  return ['--config', path];
}

const cableTo = (port_id) => ({ switch_id: '02:00:00:00:00:00', switch_info: 'leaf', port_id });

describe('with a machine', () => {
  const bootFiles = slimBootFiles();

  test("once it is deployed, it hears the tenant's DHCP server and no longer ours", async () => {
    const [net, data] = [await provisioningNetwork(), dataFolderWith(bootFiles)];
    const [leaf, image] = [await openVswitch(net), await osImage(data)];
    const node = {
      network_interface: 'vlan',
      instance_info: { image_source: image.url, image_checksum: image.checksum },
    };
    const flags = [...SERVE_MACHINES, ...vlanFlags()];
    const { call, move, restart, machine, journal } = await bootSite(net, data, { firmware: 'bios' }, { node, flags });
    // This bridge is only a cable. It must not answer for the server's address.
    await net.ip('link add cable type bridge', 'link set cable arp off up', 'link set tap0 master cable');
    await leaf.plug(net, 'nic', 'swp1', 'tag=199');
    await net.ip('link set nic master cable');
    const dhcp =
      '-C /dev/null --no-daemon --port=0 --interface=eth0 --dhcp-range=10.79.0.50,10.79.0.60 --no-ping --leasefile-ro';
    const theirs = leaf.tenant.start(['dnsmasq', ...dhcp.split(' ')]);

    await call('POST', '/api/switches', leaf.definition);
    const [port] = (await call('GET', '/v1/ports')).ports;
    await call('PATCH', `/v1/ports/${port.uuid}`, [
      { op: 'add', path: '/local_link_connection', value: cableTo('swp1') },
    ]);
    await call('POST', '/v1/nodes/vm/vifs', { id: 'vlan-120' });
    await move('provide', 'deploy');
    expect(await journal()).toMatch(/swp1 is on VLAN 10\n.*ack 10\.77\.0\.100.*Wrote 128 MiB.*swp1 is on VLAN 120\n/s);
    expect([await leaf.vsctl('get port swp1 tag'), theirs.stderr.includes(MAC)]).toEqual(['120\n', false]);

    await restart('pxe');
    await theirs.printed(new RegExp(`DHCPACK\\(eth0\\) 10.79.0.\\d+ ${MAC}`));
    await machine.shows(`${image.greeting} on bios`);
    expect((await journal()).split('is on VLAN 120')[1]).not.toContain('DHCP');
  });
});

/** A server with the node `n`, of fake hardware, on a switch's ports. Only the first boots. */
async function fakeNodeOn(net, definition, cables) {
  const flags = ['--data', scratch(), '--no-auth', ...vlanFlags()];
  let server = await serve(flags, { prefix: net.prefix });
  const call = apiIn(net, { url: server.url });
  const order = (target) => call('PUT', '/v1/nodes/n/states/provision', { target });
  const settled = async () => expect((await nodeAt(call, 'n').settled()).last_error).toBeNull();
  await call('POST', '/api/switches', definition);
  const fields = { name: 'n', driver: 'fake-hardware', network_interface: 'vlan', automated_clean: false };
  const { uuid: node_uuid } = await call('POST', '/v1/nodes', fields);
  for (const [at, cable] of cables.entries()) {
    const address = `52:54:00:00:00:0${at}`;
    await call('POST', '/v1/ports', {
      node_uuid,
      address,
      pxe_enabled: at === 0,
      local_link_connection: cableTo(cable),
    });
    await call('POST', '/v1/nodes/n/vifs', { id: `vlan-120.${at}` });
  }
  return {
    order,
    settled,
    async move(...targets) {
      for (const target of targets) await order(target).then(settled);
    },
    kill: () => server.stop('SIGKILL'),
    async start() {
      server = await serve(flags, { prefix: net.prefix });
    },
  };
}

test('a node with two ports is never on both networks, though the server is killed after every change', async () => {
  const net = await provisioningNetwork();
  const leaf = await openVswitch(net);
  const [first, second] = [await namespace(), await namespace()];
  for (const [at, host] of [first, second].entries()) {
    await leaf.plug(host, 'eth0', `swp${at + 1}`);
    await host.ip(`address add 10.77.0.${11 + at}/24 dev eth0`, `address add 10.79.0.${11 + at}/24 dev eth0`);
  }
  const reaches = async (host, address) =>
    (await host.attempt(['busybox', 'ping', '-c1', '-W2', address])).status === 0;
  const reach = async () => {
    const routes = { ours: SERVER_ADDRESS, theirs: '10.79.0.1' };
    const tries = [first, second].flatMap((host, at) =>
      Object.entries(routes).map(async ([name, address]) =>
        (await reaches(host, address)) ? `${name} by ${at + 1}` : [],
      ),
    );
    return (await Promise.all(tries)).flat().join(', ');
  };

  // While the file `trap` is there, a change is made and its caller then left waiting.
  const wrapper = `#!/bin/sh\n/usr/bin/ovs-vsctl "$@" || exit\ncd
case "$*" in *set*) if [ -e trap ]; then touch caught; while [ -e caught ]; do sleep 0.1; done; fi ;; esac\n`;
  writeFileSync(join(leaf.home, 'ovs-vsctl'), wrapper, { mode: 0o755 });
  const node = await fakeNodeOn(net, leaf.definition, ['swp1', 'swp2']);
  await node.move('manage', 'provide', 'deploy');
  expect(await reach()).toBe('theirs by 1, theirs by 2');

  writeFileSync(join(leaf.home, 'trap'), '');
  await node.order('rebuild');
  for (const expected of ['', 'ours by 1', '', 'theirs by 1, theirs by 2']) {
    await expect.poll(() => existsSync(join(leaf.home, 'caught'))).toBe(true);
    await node.kill();
    rmSync(join(leaf.home, 'caught'));
    for (const host of [first, second]) await host.ip('neighbour flush all');
    expect(await reach()).toBe(expected);
    await node.start();
  }
  await node.settled();
  rmSync(join(leaf.home, 'trap'));
  await node.move('undeploy');
  expect([await reach(), await reaches(first, '10.79.0.12')]).toEqual(['', false]);
});

const CUMULUS = 'down 1, down 10, up 10, down 10, down 120, up 120';

test.each([
  ['nvue', CUMULUS],
  ['nclu', CUMULUS],
  ['sonic', 'up none, up 10, up none, up 120'],
])("%s's commands run in a shell, on stand-ins for its programs", async (system, history) => {
  const net = await namespace();
  const { home, read, definition } = await sshSwitch(net);
  for (const name of ['ip', 'bridge', 'nv', 'net', 'config', 'sonic-cfggen'])
    symlinkSync(join(import.meta.dirname, 'support/switch-programs'), join(home, name));
  const files = { link: 'up', vlan: '1', pending: 'put vlan 666\n' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(home, name), text);
  await (await fakeNodeOn(net, { ...definition, system }, ['swp1'])).move('manage', 'provide', 'deploy');
  expect(read('history').trim().replaceAll('\n', ', ')).toBe(history);
});
