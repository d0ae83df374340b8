import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed } from 'vitest';
import { scratch } from '../../support/scratch.ts';
import { madeBy } from './cache.ts';

/** A folder with the stand-in for Cumulus. */
export const switchRoot = () => madeBy('make-switch-root', 'switch').ready();

/** Starts it with its management port on `br0`, as `tap1`. Its two data ports lead to `bridges`, or nowhere. */
export async function switchGuest(net, root, mac, bridges = []) {
  for (const [at, bridge] of ['br0', ...bridges].entries())
    await net.ip(
      `tuntap add tap${at + 1} mode tap`,
      `link set tap${at + 1} addrgenmode none`,
      `link set tap${at + 1} master ${bridge} up`,
    );
  const [first, second] = [1, 2].map((port) =>
    bridges[port - 1] ? `tap,ifname=tap${port + 1},script=no,downscript=no` : `hubport,hubid=${port}`,
  );
  const flags = `-accel tcg -machine q35 -m 512 -nodefaults -display none -serial stdio
    -kernel ${root}/vmlinuz -initrd ${root}/initrd.img -drive file=${root}/root.img,format=raw,if=virtio,snapshot=on
    -netdev tap,id=m,ifname=tap1,script=no,downscript=no -device virtio-net-pci,netdev=m,mac=${mac},romfile=
    -netdev ${first},id=a -device virtio-net-pci,netdev=a,mac=52:54:00:5f:00:01,romfile=
    -netdev ${second},id=b -device virtio-net-pci,netdev=b,mac=52:54:00:5f:00:02,romfile=`;
  const guest = net.start([
    'qemu-system-x86_64',
    ...flags.split(/\s+/),
    '-append',
    'root=/dev/vda rw console=ttyS0 quiet net.ifnames=0',
  ]);
  onTestFailed(() => process.stderr.write(`The end of the switch's console:\n${guest.stdout.slice(-4000)}\n`));
  return guest;
}

export const SNMP_PORT = 1161;

export const decimal = (mac) => Buffer.from(mac.replaceAll(':', ''), 'hex').join('.');

/** snmpsim on loopback. Each file's name is a community or an SNMPv3 context, and its lines are in OID order. */
export async function snmpsim(net, files, flags = []) {
  const [data, cache] = ['data', 'cache'].map((name) => {
    const parent = scratch();
    mkdirSync(join(parent, name));
    for (const path of [parent, join(parent, name)]) chmodSync(path, 0o777);
    return join(parent, name);
  });
  for (const [name, lines] of Object.entries(files))
    writeFileSync(join(data, `${name}.snmprec`), `${lines.join('\n')}\n`);
  const user = ['--process-user=nobody', '--process-group=nogroup'];
  net.start([
    'snmpsimd',
    `--data-dir=${data}`,
    `--cache-dir=${cache}`,
    ...flags,
    `--agent-udpv4-endpoint=127.0.0.1:${SNMP_PORT}`,
    ...user,
  ]);
  await expect.poll(() => net.run(['ss', '-uln'])).toContain(`:${SNMP_PORT} `);
}
