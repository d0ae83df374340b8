import { randomBytes } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { attempt, run, start } from '../../support/programs.ts';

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
