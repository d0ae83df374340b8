import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { selfSign } from '../../../src/formats/x509.ts';
import { GiB } from '../../../src/model/size.ts';
import { scratch } from '../../support/scratch.ts';
import { nodeAt } from '../support/api.ts';
import { dataFolderWith, slimBootFiles } from '../support/boot-files.ts';
import { MAC, startInnerBmc, virtualMachine } from '../support/machine.ts';
import { SERVER_ADDRESS } from '../support/network.ts';
import { osImage, site } from '../support/site.ts';

const bootFiles = slimBootFiles();

/** The server, and a way to make the machine manageable in it. */
async function served(data, settings) {
  const lab = await site(data, settings);
  await lab.serve();
  const { enrol, move } = nodeAt(lab.api);
  return { ...lab, call: lab.api, move, enrol: (fields) => enrol('bios', fields).then(() => move('manage')) };
}

/** Debian's lldpd, in the role of the switch at the other end of the machine's cable. */
function startSwitch(net) {
  const folder = scratch();
  const lines = ['lldp tx-interval 1', 'system hostname leaf-7', 'lldp portidsubtype ifname'];
  writeFileSync(join(folder, 'lldpd.conf'), lines.map((line) => `configure ${line}\n`).join(''));
  // Its helper reads the settings and the socket as another user.
  chmodSync(folder, 0o755);
  const { child, ended } = net.start([
    'lldpd',
    '-d',
    '-I',
    'tap0',
    '-u',
    join(folder, 'socket'),
    '-O',
    join(folder, 'lldpd.conf'),
  ]);
  // Killed outright, it would leave its second process behind.
  onTestFinished(() => child.kill() && ended);
}

test('one boot inspects, cleans and deploys a machine whose clock is years behind, with TLS both ways', async () => {
  const data = dataFolderWith(bootFiles);
  const image = await osImage(data);
  // It is valid only now, so the agent can accept it only once it has set its clock.
  const { cert, key } = selfSign(
    'API',
    ['127.0.0.1', SERVER_ADDRESS],
    [-1, 1].map((days) => new Date(Date.now() + days * 86_400_000)),
  );
  writeFileSync(join(data, 'api.crt'), cert);
  writeFileSync(join(data, 'api.key'), key);
  const overlay = scratch();
  mkdirSync(join(overlay, 'etc/ssl/certs'), { recursive: true });
  writeFileSync(join(overlay, 'etc/ssl/certs/ca-certificates.crt'), cert);
  const append = 'find etc | cpio -o -H newc --quiet | zstd -q >>"$0"';
  execFileSync('sh', ['-c', append, join(data, 'boot/agent.ramdisk')], { cwd: overlay });

  const { net, call, move, enrol, rackwake } = await served(data, {
    RACKWAKE_API__HOST_IP: '0.0.0.0',
    RACKWAKE_API__ENABLE_SSL_API: 'true',
    RACKWAKE_API__CERT_FILE: join(data, 'api.crt'),
    RACKWAKE_API__KEY_FILE: join(data, 'api.key'),
    RACKWAKE_AGENT__API_URL: `https://${SERVER_ADDRESS}:6385`,
    RACKWAKE_AGENT__REQUIRE_TLS: 'true',
    RACKWAKE_AGENT__DEPLOY_LOGS_COLLECT: 'always',
    RACKWAKE_INSPECTOR__LLDP_TIMEOUT: '15',
    RACKWAKE_DEPLOY__FAST_TRACK: 'true',
    RACKWAKE_CONDUCTOR__INSPECT_WAIT_TIMEOUT: '400',
  });
  const extra = [
    ...['-rtc', 'base=2009-02-13', '-smp', '2', '-smbios', 'type=1,manufacturer=Lab,product=Node,serial=SN0007'],
    // A second NIC, whose cable leads to no switch.
    ...['-netdev', 'hubport,id=quiet,hubid=0', '-device', 'e1000,netdev=quiet,romfile=,mac=52:54:00:77:00:02'],
    ...(await startInnerBmc(net, '192.0.2.77')),
  ];
  const machine = await virtualMachine(net, { firmware: 'bios', extra });
  startSwitch(net);
  await enrol({
    inspect_interface: 'agent',
    instance_info: { image_source: image.url, image_checksum: image.checksum },
  });

  expect(await move('inspect')).toMatchObject({
    last_error: null,
    power_state: 'power on',
    properties: { cpu_arch: 'x86_64', cpus: 2, memory_mb: 1024, local_gb: 4 },
  });
  expect((await call('GET', '/v1/nodes/vm/inventory')).inventory).toMatchObject({
    interfaces: [
      { mac_address: MAC, ipv4_address: '10.77.0.100', has_carrier: true, driver: 'virtio_net' },
      { driver: 'e1000', has_carrier: true, ipv4_address: null, lldp: [] },
    ],
    disks: [{ name: '/dev/vda', size: 5 * GiB, serial: 'LAB0' }],
    system_vendor: { manufacturer: 'Lab', product_name: 'Node', serial_number: 'SN0007' },
    boot: { current_boot_mode: 'bios', pxe_interface: MAC },
    bmc_address: '192.0.2.77',
  });
  const [port] = (await call('GET', '/v1/nodes/vm/ports/detail')).ports;
  expect(port.local_link_connection).toMatchObject({ port_id: 'tap0', switch_info: 'leaf-7' });

  expect(await move('provide')).toMatchObject({
    provision_state: 'available',
    last_error: null,
    power_state: 'power on',
  });
  expect(await move('active')).toMatchObject({ provision_state: 'active', last_error: null });
  await machine.shows(`${image.greeting} on bios`);
  expect(machine.console().match(/rackwake-agent: Version/g)).toHaveLength(1);
  expect(machine.console()).toMatch(/The clock said 2009-.* Going by the server's/);
  expect(machine.console()).toContain('reboot: Power down');
  expect(await rackwake('node logs vm dmesg')).toContain('Linux version');
});

test('a rescue takes a login over SSH and no more commands, and the OS comes back', async () => {
  const data = dataFolderWith(bootFiles);
  const image = await osImage(data);
  const { net, move, enrol, journal } = await served(data, { RACKWAKE_CONDUCTOR__RESCUE_CALLBACK_TIMEOUT: '400' });
  const machine = await virtualMachine(net, { firmware: 'bios' });
  writeFileSync(machine.disks[0].path, image.bytes, { flag: 'r+' });
  await enrol({ rescue_interface: 'agent' });
  await move('adopt');

  const password = 'pässword with $paces';
  expect(await move('rescue', { rescue_password: password })).toMatchObject({
    provision_state: 'rescue',
    last_error: null,
    instance_info: {},
  });
  const [, login, hostKey] = /Log in with: ssh (\S+)\. Its host key is (\S+)/.exec(await journal('vm'));
  const folder = scratch();
  writeFileSync(join(folder, 'ask'), '#!/bin/sh\necho "$PASSWORD"\n', { mode: 0o755 });
  const options = [
    'StrictHostKeyChecking=no',
    `UserKnownHostsFile=${folder}/hosts`,
    'PubkeyAuthentication=no',
    'NumberOfPasswordPrompts=1',
  ];
  const ssh = (PASSWORD, target, ...words) =>
    net.attempt(['ssh', '-F', '/dev/null', ...options.map((option) => `-o${option}`), target, ...words], {
      env: { SSH_ASKPASS: join(folder, 'ask'), SSH_ASKPASS_REQUIRE: 'force', PASSWORD },
    });
  const session = await ssh(
    password,
    login,
    '-tt',
    'tty; mkdir /os; mount -o ro $(findfs LABEL=root) /os && cat /os/sbin/init',
  );
  expect(session.stdout).toMatch(new RegExp(`/dev/pts/0[^]*${image.greeting}`));
  expect(await net.run(['ssh-keygen', '-lf', join(folder, 'hosts')])).toContain(hostKey);
  expect((await ssh('wrong', login, 'true')).stderr).toContain('Permission denied');
  expect((await ssh(password, login.replace('rescue', 'root'), 'true')).stderr).toContain('Permission denied');
  // 7 is curl's "connection refused".
  expect(
    (await net.attempt(['curl', '-k', '--noproxy', '*', `https://${login.split('@')[1]}:9999/v1/status`])).status,
  ).toBe(7);

  expect(await move('unrescue')).toMatchObject({ provision_state: 'active', last_error: null });
  await machine.shows(`${image.greeting} on bios`);
});
