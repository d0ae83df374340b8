import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createConnection, isIP } from 'node:net';
import type { JsonObject } from '../../model/json.ts';
import type { Mac } from '../../model/mac.ts';
import { parseMac } from '../../model/mac.ts';
import type { NetworkChange } from '../../model/network-plan.ts';
import { planNetwork } from '../../model/network-plan.ts';
import { messageOf } from '../../model/problem.ts';
import { hostOf, portOf } from '../../model/url.ts';
import { sleep } from '../../platform/clock.ts';
import { runProgram } from '../../platform/process.ts';
import { announcedVlans, vlansFor } from '../../protocols/agent/vlans.ts';
import type { BootOrders } from '../command-line.ts';
import { parseCommandLine } from '../command-line.ts';
import { hearLldp } from '../inventory/lldp.ts';
import { leaseIpv4, leaseIpv6 } from './leases.ts';
import { ramdiskSystem } from './system.ts';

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

/** How long the switch is given to announce its VLANs. Most do so every 30 s. */
const LLDP_SECONDS = 35;
const KNOCK_MS = 3000;
const LONGEST_NAME = 15;

async function raiseVlan({ name }: Nic, id: number, log: Say): Promise<string[]> {
  const device = `${name}.${id}`.slice(-LONGEST_NAME);
  try {
    // An agent that starts again finds it there.
    if (!existsSync(`/sys/class/net/${device}`))
      await runProgram('ip', ['link', 'add', 'link', name, 'name', device, 'type', 'vlan', 'id', String(id)]);
    await runProgram('ip', ['link', 'set', device, 'up']);
    log(`Joined VLAN ${id} on ${name}`);
    return [device];
  } catch (error) {
    log(`Cannot join VLAN ${id} on ${name}: ${messageOf(error)}`);
    return [];
  }
}

/** A NIC and the VLANs that the command line asks for on it, likeliest first. A switch may announce dozens. */
async function devicesOn(nic: Nic, commandLine: string, orders: BootOrders, log: Say): Promise<string[]> {
  const { ids, announced } = vlansFor(commandLine, nic);
  const raise = async (some: readonly number[]): Promise<string[]> =>
    (await Promise.all([...new Set(some)].map((id) => raiseVlan(nic, id, log)))).flat();
  const heard = announced ? await hearLldp(ramdiskSystem(orders), nic.name, nic.mac, LLDP_SECONDS).catch(() => []) : [];
  return [...(await raise(ids)), nic.name, ...(await raise(announcedVlans(heard).filter((id) => !ids.includes(id))))];
}

async function answers(url: string): Promise<boolean> {
  const port = portOf(new URL(url));
  const socket = createConnection({ host: hostOf(url), port, signal: AbortSignal.timeout(KNOCK_MS) });
  const opened = await once(socket, 'connect').catch(() => undefined);
  socket.destroy();
  return opened !== undefined;
}

/** The server's address says which family to ask for. With a name, either may do. */
async function lease(device: string, apiUrl: string): Promise<boolean> {
  const family = isIP(hostOf(apiUrl));
  return (family !== 6 && (await leaseIpv4(device))) || (family !== 4 && leaseIpv6(device));
}

/** Takes addresses until one leads to the server. If none does, the server may only be down, and any address will do. */
async function leaseOnSome(devices: readonly string[], apiUrl: string): Promise<boolean> {
  let leased = false;
  for (const device of devices) {
    if (!(await lease(device, apiUrl))) continue;
    if (device === devices.at(-1) || (await answers(apiUrl))) return true;
    leased = true;
  }
  return leased;
}

/** Brings up the NIC that the machine booted from or, if that is unknown, any that gets an address. */
export async function connect(bootMac: Mac | undefined, log: Say): Promise<void> {
  const commandLine = readFileSync('/proc/cmdline', 'utf8');
  const orders = parseCommandLine(commandLine);
  if (!orders) throw new Error('This is not an agent ramdisk.');
  const raised = new Map<string, Promise<string[]>>();
  const raise = (nic: Nic): Promise<string[]> => {
    const devices = raised.get(nic.name) ?? devicesOn(nic, commandLine, orders, log);
    raised.set(nic.name, devices);
    return devices;
  };
  const isNamed = (nic: Nic): boolean => vlansFor(commandLine, nic).ids.length > 0;

  await waitFor(async () => {
    const all = physicalNics();
    const wanted = all.filter((nic) => nic.mac === (bootMac ?? nic.mac) || isNamed(nic));
    if (wanted.length === 0) {
      return `a NIC with the MAC ${bootMac}: its driver or firmware may be missing. Found: ${all.map(({ mac }) => mac).join(', ') || 'none'}`;
    }
    for (const { name } of wanted) await runProgram('ip', ['link', 'set', name, 'up']);
    const live = wanted.filter(({ name }) => attribute(name, 'carrier') === '1');
    if (live.length === 0) return `a carrier on ${wanted.map(({ name }) => name).join(', ')}`;
    const devices = (await Promise.all(live.map(raise))).flat();
    return (await leaseOnSome(devices, orders.apiUrl)) ? undefined : `a DHCP answer on ${devices.join(', ')}`;
  }, log);
  await awaitRoute(orders.apiUrl, log);
}

/** An IPv6 address is of no use until it has been checked for duplicates, and a router has advertised its network. */
const awaitRoute = (url: string, log: Say): Promise<void> =>
  waitFor(async () => {
    const own = await addressTowards(url).catch(() => undefined);
    return own && !own.startsWith('fe80:') ? undefined : `a route to ${hostOf(url)}`;
  }, log);

function carryOut(change: NetworkChange): Promise<unknown> {
  if ('ip' in change) return runProgram('ip', change.ip);
  if ('file' in change) return writeFile(change.file, change.text);
  return 'dhcp' in change ? leaseIpv4(change.dhcp, true) : leaseIpv6(change.dhcp6, true);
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
  await awaitRoute(apiUrl, log);
}

/** This machine's address on the way to a URL. Connecting a UDP socket picks the route and sends nothing. */
export async function addressTowards(url: string): Promise<string> {
  const { address: host, family } = await lookup(hostOf(url));
  const socket = createSocket(family === 6 ? 'udp6' : 'udp4');
  try {
    socket.connect(1, host);
    await once(socket, 'connect');
    return socket.address().address;
  } finally {
    socket.close();
  }
}
