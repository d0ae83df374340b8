import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import type { JsonObject } from '../../model/json.ts';
import type { Mac } from '../../model/mac.ts';
import { parseMac } from '../../model/mac.ts';
import type { NetworkChange } from '../../model/network-plan.ts';
import { planNetwork } from '../../model/network-plan.ts';
import { messageOf } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import { runProgram } from '../../platform/process.ts';
import { DHCP_HOOK } from '../../protocols/agent/ramdisk-layout.ts';

interface Nic {
  readonly name: string;
  readonly mac: Mac;
}

const POLL_MS = 500;

function attribute(name: string, file: string): string {
  try {
    return readFileSync(`/sys/class/net/${name}/${file}`, 'latin1').trim();
  } catch {
    // `carrier` cannot be read while a link is down, and udev may be renaming it.
    return '';
  }
}

export function physicalNics(): Nic[] {
  return readdirSync('/sys/class/net').flatMap((name) => {
    // A member of a bond takes on the bond's address.
    const mac = parseMac(attribute(name, 'bonding_slave/perm_hwaddr') || attribute(name, 'address'));
    return mac && existsSync(`/sys/class/net/${name}/device`) ? [{ name, mac }] : [];
  });
}

/** Returns what it is still waiting for, if anything. */
async function tryToConnect(bootMac: Mac | undefined): Promise<string | undefined> {
  const all = physicalNics();
  const wanted = all.filter(({ mac }) => mac === (bootMac ?? mac));
  if (wanted.length === 0) {
    return `a NIC with the MAC ${bootMac}: its driver or firmware may be missing. Found: ${all.map(({ mac }) => mac).join(', ') || 'none'}`;
  }
  for (const { name } of wanted) await runProgram('ip', ['link', 'set', name, 'up']);
  const live = wanted.filter(({ name }) => attribute(name, 'carrier') === '1');
  if (live.length === 0) return `a carrier on ${wanted.map(({ name }) => name).join(', ')}`;
  for (const { name } of live) {
    // With a lease it goes into the background, and keeps that renewed. Without one it fails.
    const leased = await runProgram('udhcpc', ['-i', name, '-s', DHCP_HOOK, '-n', '-t', '5', '-T', '2']).then(
      () => true,
      () => false,
    );
    if (leased) return undefined;
  }
  return `a DHCP answer on ${live.map(({ name }) => name).join(', ')}`;
}

type Say = (line: string) => void;

/** Never gives up: links can take a minute to train, and a switch as long again to forward. */
async function waitFor(attempt: () => Promise<string | undefined>, log: Say): Promise<void> {
  for (let reported = ''; ; await sleep(POLL_MS)) {
    const awaited = await attempt().catch((error: unknown) => `the network to come up: ${messageOf(error)}`);
    if (!awaited) return;
    if (awaited !== reported) log(`Waiting for ${awaited}`);
    reported = awaited;
  }
}

/** Brings up the NIC that the machine booted from or, if that is unknown, the first that gets an address. */
export const connect = (bootMac: Mac | undefined, log: Say): Promise<void> => waitFor(() => tryToConnect(bootMac), log);

function carryOut(change: NetworkChange): Promise<unknown> {
  if ('ip' in change) return runProgram('ip', change.ip);
  if ('file' in change) return writeFile(change.file, change.text);
  // With no answer it goes on asking in the background.
  return runProgram('udhcpc', ['-i', change.dhcp, '-s', DHCP_HOOK, '-b', '-t', '5', '-T', '2']);
}

/** Takes on the node's `network_data`, and waits for a route to the server. */
export async function configure(data: JsonObject, apiUrl: string, log: Say): Promise<void> {
  await waitFor(async () => {
    const nics = physicalNics();
    const { changes, problems } = planNetwork(data, (wanted) => nics.find(({ mac }) => mac === wanted)?.name);
    if (changes.length === 0 && problems.length > 0)
      return `a NIC. ${problems.join(' ')} Found: ${nics.map(({ mac }) => mac).join(', ') || 'none'}`;
    for (const problem of problems) log(problem);
    // An agent that starts again finds most of this done, and one bad route must not cost it the rest.
    for (const change of changes)
      await carryOut(change).catch((error: unknown) => log(`${JSON.stringify(change)}: ${messageOf(error)}`));
    return undefined;
  }, log);
  await waitFor(() => addressTowards(apiUrl).then(() => undefined), log);
}

/** This machine's address on the way to a URL. Connecting a UDP socket picks the route and sends nothing. */
export async function addressTowards(url: string): Promise<string> {
  const host = new URL(url).hostname.replace(/^\[|\]$/g, '');
  const socket = createSocket(host.includes(':') ? 'udp6' : 'udp4');
  try {
    socket.connect(1, host);
    await once(socket, 'connect');
    return socket.address().address;
  } finally {
    socket.close();
  }
}
