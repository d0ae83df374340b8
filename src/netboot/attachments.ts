import { networkInterfaces } from 'node:os';
import * as z from 'zod';
import type { Cidr, Ip } from '../model/ip.ts';
import { cidrOf, formatIp, hostRange, inCidr, isIpv4, parseIp } from '../model/ip.ts';
import { isLinkLocal } from '../model/ipv6.ts';
import { invalid } from '../model/problem.ts';
import { runProgram } from '../platform/process.ts';
import type { Settings } from '../platform/settings.ts';

/** This host's place on a provisioning network. */
export interface Attachment {
  readonly device: string;
  readonly address: Ip;
  readonly cidr: Cidr;
}

function attachment(device: string, text: string, prefix: number): Attachment[] {
  const address = parseIp(text);
  return address === undefined || (!isIpv4(address) && isLinkLocal(address))
    ? []
    : [{ device, address, cidr: cidrOf(address, prefix) }];
}

function withCarrier(): Attachment[] {
  return Object.entries(networkInterfaces()).flatMap(([label, addresses = []]) =>
    // An alias such as eth0:1 is a label on eth0.
    addresses.flatMap(({ address, cidr }) =>
      attachment(label.replace(/:.*/, ''), address, Number(cidr?.split('/')[1])),
    ),
  );
}

const ipOutput = z.array(
  z.object({ ifname: z.string(), addr_info: z.array(z.object({ local: z.string(), prefixlen: z.number() })) }),
);

/** Node leaves out interfaces with no carrier, and a provisioning link has none while its machines are off. */
async function withoutCarrier(): Promise<Attachment[]> {
  const output = await runProgram('ip', ['-json', 'address', 'show', 'up']).catch(() => '[]');
  const devices = ipOutput.safeParse(JSON.parse(output)).data ?? [];
  return devices.flatMap(({ ifname, addr_info }) =>
    addr_info.flatMap(({ local, prefixlen }) => attachment(ifname, local, prefixlen)),
  );
}

/**
 * Each name is one of this host's addresses, or an interface. That stands for its first IPv4 address, and for an IPv6
 * one too if it has no other or if there is DHCPv6: the one on the network of any of `leased`, or else its first.
 */
export async function findAttachments(names: readonly string[], leased: readonly Ip[] = []): Promise<Attachment[]> {
  const leased6 = leased.filter((address) => !isIpv4(address));
  function named(name: string, all: readonly Attachment[]): Attachment[] {
    const own = all.filter(({ device, address }) => device === name || address === parseIp(name));
    const ipv4 = own.find(({ address }) => isIpv4(address));
    const ipv6 = ipv4 && leased6.length === 0 ? [] : own.filter(({ address }) => !isIpv4(address));
    const best = ipv6.find(({ cidr }) => leased6.some((address) => inCidr(cidr, address))) ?? ipv6[0];
    return [ipv4, best].filter((one) => one !== undefined);
  }
  const live = withCarrier();
  const all = names.every((name) => named(name, live).length > 0) ? live : [...live, ...(await withoutCarrier())];
  const found = names.flatMap((name) => {
    const matches = named(name, all);
    if (matches.length > 0) return matches;
    const choices = new Set(all.map(({ device, address }) => `${device} (${formatIp(address)})`));
    throw invalid(`No interface "${name}" is up with an address. This host has: ${[...choices].join(', ')}.`);
  });
  if (new Set(found.map(({ device, address }) => `${device} ${isIpv4(address)}`)).size < found.length)
    throw invalid('An interface is named twice. Name each once.');
  return found;
}

/** Those that a process with these settings serves. */
export const attachmentsFor = ({ DEFAULT, netboot, subnets }: Settings): Promise<Attachment[]> =>
  findAttachments(
    DEFAULT.roles.includes('netboot') ? netboot.interfaces : [],
    subnets.flatMap(({ range, cidr }) => range?.first ?? (cidr ? hostRange(cidr).first : [])),
  );
