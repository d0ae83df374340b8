import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { attempt, run, start } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';

/** A network namespace of the test's own, with nothing in it but loopback. */
export async function namespace() {
  const name = `rackwake-${randomBytes(4).toString('hex')}`;
  await run(['ip', 'netns', 'add', name]);
  onTestFinished(() => run(['ip', 'netns', 'delete', name]));
  const prefix = ['ip', 'netns', 'exec', name];
  const ip = async (...lines) => {
    for (const line of lines) await run(['ip', '-n', name, ...line.split(' ')]);
  };
  await ip('link set lo up');
  return {
    name,
    prefix,
    ip,
    run: (command, options?) => run([...prefix, ...command], options),
    attempt: (command, options?) => attempt([...prefix, ...command], options),
    start: (command, options?) => start([...prefix, ...command], options),
  };
}

export const SERVER_ADDRESS = '10.77.0.1';
export const SERVE_MACHINES = ['--interface', 'br0', '--dhcp-range', '10.77.0.100-10.77.0.199'];

/** A namespace with the bridge `br0` for machines to plug into. */
export async function provisioningNetwork() {
  const net = await namespace();
  await net.ip(
    'link add br0 type bridge',
    `address add ${SERVER_ADDRESS}/24 dev br0`,
    'address add fd77::1/64 dev br0 nodad',
    'link set br0 up',
  );
  // Router advertisements only. Without them Debian's iPXE waits 13 s after every DHCP exchange.
  const flags =
    '-C /dev/null --no-daemon --port=0 --interface=br0 --enable-ra --dhcp-range=fd77::,ra-only --leasefile-ro';
  net.start(['dnsmasq', ...flags.split(' ')]);
  return net;
}

/** Another host on `br0`, where its device is `eth0`. */
export async function hostOn(net, address) {
  const host = await namespace();
  await net.ip(`link add other type veth peer name eth0 netns ${host.name}`, 'link set other master br0 up');
  await host.ip(`address add ${address} dev eth0`, 'link set eth0 up');
  // Firmware checks the checksums that a veth would leave to the hardware.
  await host.run(['ethtool', '-K', 'eth0', 'tx', 'off']);
  return host;
}

/** A namespace whose `br0` has IPv6 alone. radvd plays the router, and tells machines to use DHCPv6. */
export async function ipv6Network() {
  const net = await namespace();
  await net.ip(
    'link add br0 type bridge',
    'address add fe80::1/64 dev br0 nodad',
    'address add fd77::1/64 dev br0 nodad',
    'link set br0 up',
  );
  // A bridge with no port has no carrier, and would have nothing sent on it.
  await net.ip('link add idle type veth peer name idle-end', 'link set idle master br0 up', 'link set idle-end up');
  const folder = scratch();
  const settings = 'AdvSendAdvert on; AdvManagedFlag on; MaxRtrAdvInterval 4; MinRtrAdvInterval 3;';
  writeFileSync(
    join(folder, 'radvd.conf'),
    `interface br0 { ${settings} prefix fd77::/64 { AdvAutonomous off; }; };\n`,
  );
  // It forks a helper, which ends when its pipe closes.
  net.start(['radvd', '--nodaemon', '-m', 'stderr', '-C', join(folder, 'radvd.conf'), '-p', join(folder, 'pid')]);
  return net;
}
