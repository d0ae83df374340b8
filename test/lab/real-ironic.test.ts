/** OpenStack Ironic itself drives our agent: a check of our side of the protocol by a program that we did not write. */

import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { GiB, MiB } from '../../src/model/size.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiIn } from './support/api.ts';
import { dataFolderWith, slimBootFiles } from './support/boot-files.ts';
import { IPMI_INFO, MAC, virtualMachine } from './support/machine.ts';
import { provisioningNetwork, SERVER_ADDRESS } from './support/network.ts';
import { osImage } from './support/site.ts';

const bootFiles = slimBootFiles();
const PEER = join(import.meta.dirname, 'support/ironic-peer');
const [API, FILES] = [6385, 8080].map((port) => `http://${SERVER_ADDRESS}:${port}`);

const SETTINGS = `[api]
host_ip = 0.0.0.0
ramdisk_heartbeat_timeout = 20
[service_catalog]
endpoint_override = ${API}
[agent]
require_tls = true
deploy_logs_collect = always
[deploy]
http_url = ${FILES}
fast_track = true
erase_devices_priority = 0
[pxe]
kernel_append_params = console=ttyS0 quiet
`;

/** Ironic, with dnsmasq and a plain file server beside it, as its standalone guide has them. */
async function ironicOn(net) {
  const folder = scratch();
  const [httpboot, tftpboot] = ['httpboot', 'tftpboot'].map((name) => join(folder, name));
  for (const path of [httpboot, tftpboot]) mkdirSync(path);
  copyFileSync('/usr/lib/ipxe/snponly.efi', join(tftpboot, 'snponly.efi'));
  writeFileSync(join(folder, 'extra.conf'), SETTINGS);
  net.start(['busybox', 'httpd', '-f', '-p', `${SERVER_ADDRESS}:8080`, '-h', httpboot]);
  net.start([
    ...'dnsmasq -C /dev/null --no-daemon --port=0 --interface=br0 --leasefile-ro --no-ping'.split(' '),
    ...[
      '--dhcp-range=10.77.0.100,10.77.0.199',
      '--enable-tftp',
      `--tftp-root=${tftpboot}`,
      '--dhcp-userclass=set:ipxe,iPXE',
    ],
    ...['--dhcp-boot=tag:!ipxe,snponly.efi', `--dhcp-boot=tag:ipxe,${FILES}/boot.ipxe`],
  ]);
  let log = '';
  onTestFinished(() => {
    log = readFileSync(join(folder, 'log'), 'utf8');
    return run([PEER, 'stop', folder]);
  });
  onTestFailed(() => process.stderr.write(`The end of Ironic's log:\n${log.slice(-6000)}\n`));
  await net.run([PEER, 'start', folder, '6385']);

  const call = apiIn(net, { url: API, version: '1.82' });
  async function move(request, state) {
    await call('PUT', '/v1/nodes/vm/states/provision', request);
    const node = () => call('GET', '/v1/nodes/vm');
    const isOver = ({ provision_state, reservation, last_error }) =>
      !reservation && (provision_state === state || !!last_error);
    await expect.poll(async () => isOver(await node()), { timeout: 500_000, interval: 1000 }).toBe(true);
    expect(await node()).toMatchObject({ provision_state: state, last_error: null });
    return node();
  }
  return { folder, httpboot, call, move };
}

test('Ironic cleans and deploys a UEFI machine with our agent, over TLS and with a clock that is years ahead', async () => {
  const data = dataFolderWith(bootFiles);
  const image = await osImage(data);
  const net = await provisioningNetwork();
  const { folder, httpboot, call, move } = await ironicOn(net);
  for (const path of ['boot/agent.kernel', 'boot/agent.ramdisk', 'images/os.raw'])
    copyFileSync(join(data, path), join(httpboot, path.split('/')[1]));
  const machine = await virtualMachine(net, { firmware: 'uefi', extra: ['-rtc', 'base=2041-01-01'] });

  const { uuid } = await call('POST', '/v1/nodes', {
    name: 'vm',
    driver: 'ipmi',
    boot_interface: 'ipxe',
    deploy_interface: 'direct',
    properties: { cpu_arch: 'x86_64', capabilities: 'boot_mode:uefi' },
    driver_info: {
      ...{ ...IPMI_INFO, ipmi_cipher_suite: 3 },
      ...{ deploy_kernel: `${FILES}/agent.kernel`, deploy_ramdisk: `${FILES}/agent.ramdisk` },
    },
  });
  await call('POST', '/v1/ports', { node_uuid: uuid, address: MAC });
  await move({ target: 'manage' }, 'manageable');
  const cleaned = await move({ target: 'provide' }, 'available');
  expect(cleaned.driver_internal_info.agent_url).toMatch(/^https:\/\/10\.77\.0\.1\d\d:9999$/);

  const instance_info = {
    image_source: `${FILES}/os.raw`,
    image_os_hash_algo: 'sha256',
    image_os_hash_value: image.checksum,
  };
  await call('PATCH', '/v1/nodes/vm', [{ op: 'add', path: '/instance_info', value: instance_info }]);
  await move({ target: 'active', configdrive: { meta_data: { name: 'from-ironic' } } }, 'active');
  await machine.shows(`${image.greeting} on uefi`);

  // The config drive takes the end of the disk.
  expect(machine.disks[0].read(5 * GiB - 65 * MiB, 65 * MiB).includes('from-ironic')).toBe(true);
  expect(machine.console().match(/This is node /g)).toHaveLength(1);
  expect(machine.console()).toContain('reboot: Power down');
  const archive = readdirSync(join(folder, 'deploy-logs')).find((name) => !name.includes('cleaning'));
  expect(await run(['tar', '-xzOf', join(folder, 'deploy-logs', archive), 'agent.log'])).toContain('os.raw');
});
