/** A BMC's network settings and users (IPMI 2.0, sections 22 and 23), over the LAN or from inside its machine. */
import type { Account, Addressing, BmcAdmin, BmcNetwork } from '../../model/hardware/bmc.ts';
import { familyOf, UNADDRESSED, usableAddress } from '../../model/hardware/bmc.ts';
import { formatIpv6, ipv6FromBytes, ipv6ToBytes, parseIpv6 } from '../../model/ipv6.ts';
import { macFromBytes } from '../../model/mac.ts';
import { invalid } from '../../model/problem.ts';
import type { Ask } from './client.ts';
import { unlessRefused } from './client.ts';
import { COMMANDS } from './message.ts';

const LAN = {
  address: 3,
  source: 4,
  mac: 5,
  netmask: 6,
  gateway: 12,
  families: 51,
  static6: 56,
  dynamic6: 59,
  routers6: 64,
  router6: 65,
  heard6: 74,
};
const SOURCES = [null, 'static', 'dhcp', 'bios'];
const FAMILIES = { ipv4Only: 0, both: 2 };
const ENABLED = 0x80;
const STATIC_ROUTER = 1;
const ETHERNET = 4;
const LAST_CHANNEL = 11;
const ADMINISTRATOR = 4;
const NAME_BYTES = 16;
const LONG_PASSWORD = 20;
const PASSWORD = { enable: 1, set: 2, long: 0x80 };
/** Change these bits, with link authentication and IPMI messages both allowed. */
const FULL_ACCESS = 0xb0;

const padded = (text: string, length: number): Buffer => Buffer.concat([Buffer.from(text)], length);
const ipv6In = (bytes: Buffer | undefined): string | null =>
  bytes?.length === 16 && bytes.some(Boolean) ? formatIpv6(ipv6FromBytes(bytes)) : null;

/** Without the revision byte. `undefined` if the BMC lacks it. */
const parameter = async (ask: Ask, channel: number, id: number, set = 0): Promise<Buffer | undefined> =>
  (await unlessRefused(ask(COMMANDS.getLanParameter, channel, id, set, 0)))?.subarray(1);

async function ipv4On(ask: Ask, channel: number): Promise<Addressing> {
  const dotted = async (id: number): Promise<string | null> =>
    usableAddress((await parameter(ask, channel, id))?.join('.'));
  return {
    address: await dotted(LAN.address),
    netmask: await dotted(LAN.netmask),
    ipsrc: SOURCES[((await parameter(ask, channel, LAN.source))?.[0] ?? 0) & 15] ?? null,
    gateway: await dotted(LAN.gateway),
  };
}

async function ipv6On(ask: Ask, channel: number): Promise<Addressing> {
  for (const id of [LAN.static6, LAN.dynamic6]) {
    for (const set of [0, 1, 2, 3]) {
      // Its set, its source, 16 bytes, the prefix's length, and a status in which 0 is active.
      const entry = await parameter(ask, channel, id, set);
      if (!entry) break;
      const address = entry[19] === 0 && usableAddress(ipv6In(entry.subarray(2, 18)));
      if (!address) continue;
      const isStatic = id === LAN.static6;
      const router = await parameter(ask, channel, isStatic ? LAN.router6 : LAN.heard6);
      const ipsrc = isStatic ? 'static' : ((entry[1] ?? 0) & 15) === 1 ? 'slaac' : 'dhcp';
      return { address, netmask: String(entry[18]), ipsrc, gateway: ipv6In(router?.subarray(-16)) };
    }
  }
  return UNADDRESSED;
}

/** The first Ethernet channel with an address, or else the first at all. */
async function lanOf(ask: Ask): Promise<{ channel: number; network: BmcNetwork }> {
  let first: { channel: number; network: BmcNetwork } | undefined;
  for (let channel = 1; channel <= LAST_CHANNEL; channel++) {
    if ((((await unlessRefused(ask(COMMANDS.getChannelInfo, channel)))?.[1] ?? 0) & 0x7f) !== ETHERNET) continue;
    const bytes = await parameter(ask, channel, LAN.mac);
    const mac = bytes && bytes.length >= 6 && bytes.some(Boolean) ? macFromBytes(bytes) : null;
    const network = { mac, v4: await ipv4On(ask, channel), v6: await ipv6On(ask, channel) };
    if (network.v4.address ?? network.v6.address) return { channel, network };
    first ??= { channel, network };
  }
  return first ?? { channel: 0, network: { mac: null, v4: UNADDRESSED, v6: UNADDRESSED } };
}

async function channelOf(ask: Ask): Promise<number> {
  const { channel } = await lanOf(ask);
  if (channel === 0) throw invalid('The machine shows no BMC with a LAN channel.');
  return channel;
}

/** IPv4 stays as it is. */
async function setIpv6(ask: Ask, channel: number, { address, netmask, gateway }: Addressing): Promise<void> {
  const set = (id: number, ...data: number[]): Promise<Buffer> => ask(COMMANDS.setLanParameter, channel, id, ...data);
  const [host, router] = [address, gateway].map((each) => parseIpv6(each ?? ''));
  const [families] = (await parameter(ask, channel, LAN.families)) ?? [];
  if (families === undefined || !host) throw invalid('The BMC has no IPv6 settings that IPMI can reach.');
  if (families === FAMILIES.ipv4Only) await set(LAN.families, FAMILIES.both);
  await set(LAN.static6, 0, ENABLED, ...ipv6ToBytes(host), Number(netmask), 0);
  if (!router) return;
  const [routers = 0] = (await parameter(ask, channel, LAN.routers6)) ?? [];
  await set(LAN.routers6, routers | STATIC_ROUTER);
  await set(LAN.router6, ...ipv6ToBytes(router));
}

async function setAddress(ask: Ask, wanted: Addressing): Promise<void> {
  const channel = await channelOf(ask);
  if (familyOf(wanted) === 'v6') return setIpv6(ask, channel, wanted);
  await ask(COMMANDS.setLanParameter, channel, LAN.source, SOURCES.indexOf(wanted.ipsrc));
  for (const field of ['address', 'netmask', 'gateway'] as const) {
    const octets = wanted[field]?.split('.').map(Number);
    if (octets) await ask(COMMANDS.setLanParameter, channel, LAN[field], ...octets);
  }
}

async function slotFor(
  ask: Ask,
  channel: number,
  { username, slot }: Account,
): Promise<{ id: number; isNew: boolean }> {
  const count = ((await ask(COMMANDS.getUserAccess, channel, 1))[0] ?? 0) & 0x3f;
  const free: number[] = [];
  for (let id = 2; id <= count; id++) {
    // Some BMCs refuse to name a slot that is empty.
    const name = (await unlessRefused(ask(COMMANDS.getUserName, id)))?.toString().replace(/\0.*/s, '');
    if (name === username) return { id, isNew: false };
    if (!name) free.push(id);
  }
  const id = free.find((each) => each === (slot ?? each));
  if (id === undefined) throw invalid(slot ? `Slot ${slot} is not free.` : 'The BMC has no free slot for an account.');
  return { id, isNew: true };
}

async function setAccount(ask: Ask, account: Account): Promise<void> {
  const channel = await channelOf(ask);
  const { id, isNew } = await slotFor(ask, channel, account);
  const isLong = Buffer.byteLength(account.password) > NAME_BYTES;
  if (isNew) await ask(COMMANDS.setUserName, id, ...padded(account.username, NAME_BYTES));
  const password = padded(account.password, isLong ? LONG_PASSWORD : NAME_BYTES);
  await ask(COMMANDS.setUserPassword, id | (isLong ? PASSWORD.long : 0), PASSWORD.set, ...password);
  await ask(COMMANDS.setUserAccess, FULL_ACCESS | channel, id, ADMINISTRATOR, 0);
  await ask(COMMANDS.setUserPassword, id, PASSWORD.enable, ...Buffer.alloc(NAME_BYTES));
}

export const ipmiAdmin = (ask: Ask): BmcAdmin => ({
  network: async () => (await lanOf(ask)).network,
  setAddress: (wanted) => setAddress(ask, wanted),
  setAccount: (account) => setAccount(ask, account),
  async checkAccount({ username, password }): Promise<void> {
    if (Buffer.byteLength(username) > NAME_BYTES || Buffer.byteLength(password) > LONG_PASSWORD)
      throw invalid(`IPMI takes a name of at most ${NAME_BYTES} bytes, and a password of at most ${LONG_PASSWORD}.`);
  },
});
