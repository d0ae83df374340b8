/** The BMC's own network settings and accounts. */
import type { Account, Addressing, BmcAdmin, BmcNetwork, Services } from '../../model/hardware/bmc.ts';
import { familyOf, usableAddress, usableGateway } from '../../model/hardware/bmc.ts';
import { parseMac } from '../../model/mac.ts';
import { invalid } from '../../model/problem.ts';
import type { Doc } from './doc.ts';
import { sameWord } from './doc.ts';
import { hiding, refusedWith } from './errors.ts';
import type { Machine } from './machine.ts';

export async function managerOf(machine: Machine): Promise<Doc> {
  const manager = await machine.manager(await machine.system());
  if (!manager) throw machine.lacks('its own settings');
  return manager;
}

function addressing(entries: readonly Doc[], gateway?: string): Addressing {
  const usable = entries.filter((each) => usableAddress(each.text('Address')));
  // In IPv6, a static address comes on top of those that the BMC gives itself.
  const entry = usable.find((each) => sameWord(each.text('AddressOrigin'), 'Static')) ?? usable[0];
  const origin = (entry ?? entries[0])?.text('AddressOrigin')?.toLowerCase();
  return {
    address: usableAddress(entry?.text('Address')),
    netmask: entry?.text('SubnetMask') ?? entry?.text('PrefixLength') ?? null,
    ipsrc: origin === 'linklocal' ? null : (origin?.replace(/^dhcp.*/, 'dhcp') ?? null),
    gateway: entry ? usableGateway(entry.text('Gateway') ?? gateway) : usableAddress(gateway),
  };
}

const networkOf = (nic: Doc): BmcNetwork => ({
  mac: parseMac(nic.text('MACAddress') ?? '') ?? null,
  v4: addressing(nic.parts('IPv4Addresses')),
  v6: addressing(nic.parts('IPv6Addresses'), nic.text('IPv6DefaultGateway')),
});

/** Of its dedicated, shared and USB ports, the one that has an address. */
async function nicOf(machine: Machine): Promise<Doc> {
  const nics = (await machine.members((await managerOf(machine)).link('EthernetInterfaces'))).filter(
    (nic) => nic.flag('InterfaceEnabled') !== false && !sameWord(nic.id, 'ToHost') && !nic.link('HostInterface'),
  );
  const nic = nics.find((each) => networkOf(each).v4.address ?? networkOf(each).v6.address) ?? nics[0];
  if (!nic) throw machine.lacks('its own network settings');
  return nic;
}

async function readServices(machine: Machine): Promise<Services> {
  const [manager, nic] = [await managerOf(machine), await nicOf(machine)];
  const ntp = (await machine.find(manager.link('NetworkProtocol')))?.part('NTP');
  return {
    hostname: nic.text('HostName'),
    domain: /\.(.+)/.exec(nic.text('FQDN') ?? '')?.[1],
    'dns-servers': nic.words('StaticNameServers').filter(usableAddress),
    'ntp-servers': ntp?.flag('ProtocolEnabled') ? ntp.words('NTPServers').filter(Boolean) : [],
    timezone: manager.text('TimeZoneName'),
  };
}

async function setServices(machine: Machine, changes: Services): Promise<void> {
  const { hostname, domain, 'dns-servers': dns, 'ntp-servers': ntp, timezone } = changes;
  if (timezone) await machine.change(await managerOf(machine), { TimeZoneName: timezone });
  if (ntp) {
    const protocols = await machine.require((await managerOf(machine)).link('NetworkProtocol'), 'time servers');
    await machine.change(protocols, { NTP: { ProtocolEnabled: ntp.length > 0, NTPServers: ntp } });
  }
  if (!hostname && !domain && !dns) return;
  // Last, since a BMC may restart its network for these.
  const nic = await nicOf(machine);
  await machine.change(nic, {
    ...(hostname && { HostName: hostname }),
    ...(domain && { FQDN: `${hostname ?? nic.text('HostName') ?? 'bmc'}.${domain}` }),
    ...(dns && { StaticNameServers: dns }),
  });
}

async function setAddress(machine: Machine, wanted: Addressing): Promise<void> {
  const { address, netmask, gateway } = wanted;
  if (familyOf(wanted) === 'v6') {
    await machine.change(await nicOf(machine), {
      IPv6StaticAddresses: [{ Address: address, PrefixLength: Number(netmask) }],
      ...(gateway && { IPv6StaticDefaultGateways: [{ Address: gateway }] }),
    });
    return;
  }
  const fixed = { Address: address, SubnetMask: netmask, ...(gateway && { Gateway: gateway }) };
  await machine.change(await nicOf(machine), {
    DHCPv4: { DHCPEnabled: address === null },
    ...(address && { IPv4StaticAddresses: [fixed] }),
  });
}

const accountService = async (machine: Machine): Promise<Doc> =>
  machine.require((await machine.root()).link('AccountService'), 'accounts');

async function checkAccount(machine: Machine, { password }: Account): Promise<void> {
  if ((await machine.systemLinks()).length > 1)
    throw invalid(`${machine.name} has several systems, and a new password would lock the other nodes out.`);
  const service = await accountService(machine);
  const [shortest = 0, longest] = [service.number('MinPasswordLength'), service.number('MaxPasswordLength')];
  if (password.length < shortest) throw invalid(`The BMC wants a password of at least ${shortest} characters.`);
  if (longest && password.length > longest) throw invalid(`The BMC takes a password of at most ${longest} characters.`);
}

async function setAccount(machine: Machine, { username, password, slot }: Account): Promise<void> {
  const collection = (await accountService(machine)).link('Accounts');
  if (!collection) throw machine.lacks('accounts');
  const accounts = await machine.members(collection);
  const existing = accounts.find((each) => each.text('UserName') === username);
  const whole = { UserName: username, Password: password, RoleId: 'Administrator' };
  if (existing) {
    await machine.change(existing, {
      Password: password,
      ...(existing.text('RoleId') !== whole.RoleId && { RoleId: whole.RoleId }),
      ...(existing.flag('Enabled') === false && { Enabled: true }),
    });
    return;
  }
  // Dell lists all of its slots, empty or not, and keeps the first for itself.
  const free = accounts
    .filter((each) => !each.text('UserName') && each.id !== '1')
    .sort((a, b) => Number(a.id) - Number(b.id));
  const chosen = free.find(({ id }) => slot === undefined || id === String(slot));
  if (chosen) await machine.change(chosen, { ...whole, Enabled: true });
  else if (accounts.some(({ id }) => id === String(slot))) throw invalid(`Slot ${slot} belongs to another user.`);
  else {
    await machine.post(collection, whole).catch((error: unknown) => {
      throw refusedWith(error, 405) ? machine.lacks('a free slot for an account') : error;
    });
  }
}

export const redfishAdmin = (machine: Machine): BmcAdmin => ({
  network: async () => networkOf(await nicOf(machine)),
  setAddress: (wanted) => setAddress(machine, wanted),
  checkAccount: (account) => checkAccount(machine, account),
  setAccount: (account) => setAccount(machine, account).catch(hiding(account.password)),
  services: { read: () => readServices(machine), set: (changes) => setServices(machine, changes) },
});
