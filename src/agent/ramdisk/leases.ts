/** Getting an address for one device, and keeping it. */
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { networkInterfaces } from 'node:os';
import { formatIpv6 } from '../../model/ipv6.ts';
import { parseMac } from '../../model/mac.ts';
import { sleep } from '../../platform/clock.ts';
import { runProgram } from '../../platform/process.ts';
import { DHCP_HOOK } from '../../protocols/agent/ramdisk-layout.ts';
import type { Granted } from '../../protocols/dhcp/client6.ts';
import { requestLease6 } from '../../protocols/dhcp/client6.ts';

const RETRY_SECONDS = 10;
const DAY_IN_SECONDS = 86_400;

/** With a lease `udhcpc` goes into the background, and keeps that renewed. A `stubborn` one goes there without, too. */
export const leaseIpv4 = (device: string, stubborn = false): Promise<boolean> =>
  runProgram('udhcpc', ['-i', device, '-s', DHCP_HOOK, stubborn ? '-b' : '-n', '-t', '5', '-T', '2']).then(
    () => true,
    () => false,
  );

async function takeLease6(device: string): Promise<Granted | undefined> {
  const mac = parseMac(readFileSync(`/sys/class/net/${device}/address`, 'latin1'));
  const lease = mac && (await requestLease6(device, mac));
  if (!lease) return undefined;
  // Which addresses are on the link, and where the router is, the kernel learns from router advertisements.
  await runProgram('ip', ['-6', 'address', 'replace', `${formatIpv6(lease.address)}/128`, 'dev', device]);
  const resolvers = lease.dnsServers.map((server) => `nameserver ${formatIpv6(server)}\n`).join('');
  if (resolvers) await writeFile('/etc/resolv.conf', resolvers);
  return lease;
}

async function keepLease6(device: string, first: Granted | undefined): Promise<never> {
  for (let lease = first; ; lease = await takeLease6(device).catch(() => undefined))
    await sleep(1000 * (lease ? Math.min(lease.seconds / 2, DAY_IN_SECONDS) : RETRY_SECONDS), undefined, {
      ref: false,
    });
}

/** An address that the kernel has made from a router's advertisement will do as well. */
export async function leaseIpv6(device: string, stubborn = false): Promise<boolean> {
  const lease = await takeLease6(device);
  if (lease || stubborn) void keepLease6(device, lease);
  return Boolean(lease ?? networkInterfaces()[device]?.some(({ scopeid }) => scopeid === 0));
}
