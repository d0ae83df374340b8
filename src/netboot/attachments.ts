import { networkInterfaces } from 'node:os';
import * as z from 'zod';
import type { Cidr, Ipv4 } from '../model/ipv4.ts';
import { cidrOf, formatIpv4, parseIpv4 } from '../model/ipv4.ts';
import { invalid } from '../model/problem.ts';
import { runProgram } from '../platform/process.ts';

/** This host's place on a provisioning network. */
export interface Attachment {
  readonly device: string;
  readonly address: Ipv4;
  readonly cidr: Cidr;
}

function attachment(device: string, text: string, prefix: number): Attachment[] {
  const address = parseIpv4(text);
  return address === undefined ? [] : [{ device, address, cidr: cidrOf(address, prefix) }];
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
  const output = await runProgram('ip', ['-json', '-4', 'address', 'show', 'up']).catch(() => '[]');
  const devices = ipOutput.safeParse(JSON.parse(output)).data ?? [];
  return devices.flatMap(({ ifname, addr_info }) =>
    addr_info.flatMap(({ local, prefixlen }) => attachment(ifname, local, prefixlen)),
  );
}

/** Each name is an interface, which stands for its first IPv4 address, or one of this host's addresses. */
export async function findAttachments(names: readonly string[]): Promise<Attachment[]> {
  const named =
    (name: string) =>
    (one: Attachment): boolean =>
      one.device === name || formatIpv4(one.address) === name;
  const live = withCarrier();
  const all = names.every((name) => live.some(named(name))) ? live : [...live, ...(await withoutCarrier())];
  const found = names.map((name) => {
    const match = all.find(named(name));
    if (match) return match;
    const choices = new Set(all.map(({ device, address }) => `${device} (${formatIpv4(address)})`));
    throw invalid(`No interface "${name}" is up with an IPv4 address. This host has: ${[...choices].join(', ')}.`);
  });
  if (new Set(found.map(({ device }) => device)).size < found.length)
    throw invalid('An interface is named twice. Name each once.');
  return found;
}
