import { describe, expect, test } from 'vitest';
import { dhcpBench, mac, OWN, packet, rom, SERVER, wanting } from '../../test/support/dhcp.ts';
import { settingsOf } from '../../test/support/server.ts';
import { parseIpv4 as ip } from '../model/ipv4.ts';
import { assignmentAt } from '../networking/addresses.ts';
import { decodeDhcp, encodeDhcp, OPTION } from '../protocols/dhcp/packet.ts';
import { words } from '../protocols/numbers.ts';

const vendor = (text) => [OPTION.vendorClass, Buffer.from(text, 'latin1')];
const user = (text) => [OPTION.userClass, Buffer.from(text)];
const asks = (...codes) => [OPTION.wanted, Buffer.of(...codes)];
const extras = ({ options }) =>
  Object.fromEntries(
    [...options].filter(([code]) => code > 60).map(([code, value]) => [code, value.toString('latin1')]),
  );

const INSTALLER = 'http://server/onie/x86_64-accton_as7712_32x-r0';
const SCRIPT = { 239: 'http://server/ztp/script' };

describe('the table', () => {
  test.each([
    ['xNBA on BIOS', [...rom(0), user('xNBA')], 'http://server/boot.ipxe', {}],
    ['xNBA on UEFI', [...rom(9), user('xNBA')], 'http://server/boot.ipxe', {}],
    ['Etherboot', [vendor('Etherboot-5.4')], 'undionly.kpxe', {}],
    ['a ROM with no option 93', [vendor('PXEClient:Arch:00007:UNDI')], 'snponly.efi', {}],
    ['a ROM that asks for everything', [...rom(0), asks(239)], 'undionly.kpxe', {}],
    ['ia64', rom(2), 'elilo.efi', {}],
    ['OPAL', [[OPTION.architecture, Buffer.of(0, 14)]], '', { 209: `${OWN}/pxelinux.cfg` }],
    [
      'ONIE',
      [vendor('onie_vendor:x86_64-accton_as7712_32x-r0'), user('onie_dhcp_user_class')],
      '',
      { 114: INSTALLER, 125: `\0\0\xa6\x7f\x30\x01\x2e${INSTALLER}` },
    ],
    ['Cumulus', [vendor('cumulus-linux  x86_64')], '', SCRIPT],
    ['a Cumulus with no vendor class', [asks(1, 239)], '', SCRIPT],
    ['SONiC', [user('SONiC-ZTP'), asks(67, 239)], '', { 67: 'http://server/ztp/sonic.json' }],
    ['SONiC, with the length byte of RFC 3004', [user('\x09SONiC-ZTP')], '', { 67: 'http://server/ztp/sonic.json' }],
    ['anything else', [vendor('MSFT 5.0')], '', {}],
  ])('answers %s', async (_, options, bootFile, more) => {
    const { ask, enrol } = await dhcpBench();
    await enrol({}, { address: mac(1) });
    const offer = await ask('discover', 1, { options });
    expect([offer.bootFile, extras(offer)]).toEqual([bootFile, more]);
    expect(offer.nextServer).toBe(bootFile || Object.keys(more).length > 0 ? SERVER : 0);
  });

  test('takes new rows first, and changes to its own', async () => {
    const { ask, enrol } = await dhcpBench({
      'client:phones.vendor_class': 'Acme, PXEClient:Arch:00002',
      'client:phones.options': '66 text {server}; 150 ip {server} 192.0.2.9;143 hex 01:02ff',
      'client:fallback.boot_file': '/yaboot',
      'client:cumulus.enabled': false,
      'client:bios.max_lease_seconds': 600,
      'client:etherboot.boot_file': `{http}/${'x'.repeat(120)}`,
    });
    await enrol({}, { address: mac(1) });
    const offer = (number, ...options) => ask('discover', number, { options });
    expect(extras(await offer(1, vendor('PXEClient:Arch:00002')))).toEqual({
      66: '192.0.2.11',
      150: '\xc0\0\x02\x0b\xc0\0\x02\x09',
      143: '\x01\x02\xff',
    });
    expect([(await offer(1)).bootFile, (await offer(2)).bootFile]).toEqual(['/yaboot', '']);
    expect(extras(await offer(1, vendor('cumulus-linux')))).toEqual({});
    const bios = await offer(1, ...rom(0));
    expect([bios.bootFile, bios.options.get(OPTION.leaseTime)]).toEqual(['undionly.kpxe', words(600)]);
    expect(extras(await offer(1, vendor('Etherboot')))[67]).toHaveLength(134);
  });

  test.each(['x;reboot', '../../etc', '$(id)', 'a b', 'x'.repeat(200), ''])(
    'puts no platform like "%s" in a URL',
    async (platform) => {
      const { ask } = await dhcpBench();
      expect(extras(await ask('discover', 1, { options: [vendor(`onie_vendor:${platform}`)] }))[114]).toBe(
        'http://server/onie/any',
      );
    },
  );
});

test.each([
  [{ 'client:mine.boot_file': 'a' }, '[client:mine] would answer every client'],
  [{ 'client:bios.boot_file': '{loder}' }, 'boot_file must be {loader}, or'],
  [{ 'client:bios.options': '54 ip 192.0.2.1' }, 'none of the options'],
  [{ 'client:bios.options': '150 ip tftp' }, '[client:bios] options must be a list'],
  [{ 'client:bios.architecture': 'x86' }, 'architecture.0 must be of type number'],
  [{ 'subnet:near.time_zone': 'America/Gotham' }, 'must be a time zone'],
  [{ 'subnet:near.domain_name': 'a"; b' }, 'must be a domain name'],
])('the settings %j are refused', (values, message) => {
  expect(() => settingsOf(values)).toThrow(message);
});

describe("a subnet's options", () => {
  const SETTINGS = Object.fromEntries(
    Object.entries({
      domain_search: 'a.example, Example.org.',
      ntp_servers: '192.0.2.10',
      log_servers: '192.0.2.7',
      mtu: 9000,
      time_zone: 'America/New_York',
      min_lease_seconds: 600,
      max_lease_seconds: 7200,
    }).map(([key, value]) => [`subnet:near.${key}`, value]),
  );

  test('go to those that ask, with our own DNS, and its servers are not leased', async () => {
    const { ask, enrol } = await dhcpBench({ ...SETTINGS, 'dns.zone': 'fleet.example' });
    await enrol({ name: 'Web1' }, { address: mac(1) });
    const offer = await ask('discover', 1);
    expect(offer.address).toBe('192.0.2.12');
    expect(Object.fromEntries(offer.options)).toMatchObject({
      6: words(ip('192.0.2.11')),
      7: words(ip('192.0.2.7')),
      12: Buffer.from('web1'),
      15: Buffer.from('fleet.example'),
      26: Buffer.of(0x23, 0x28),
      42: words(ip('192.0.2.10')),
      101: Buffer.from('America/New_York'),
      119: Buffer.from('\x01a\x07example\0\x07example\x03org\0'),
    });
    // xCAT's script skips discovery if the lease has a host name.
    const stranger = await ask('discover', 2, { options: [asks(12, 26)] });
    expect([...stranger.options.keys()]).toEqual([54, 51, 58, 59, 1, 6, 26]);
  });

  test('bound the lease that a client wishes for', async () => {
    const { ask, store } = await dhcpBench(SETTINGS);
    const lease = async (...wish) => {
      const options = [...wanting('192.0.2.12'), ...wish.map((seconds) => [OPTION.leaseTime, words(seconds)])];
      return (await ask('request', 1, { options })).options.get(OPTION.leaseTime).readUInt32BE();
    };
    expect([await lease(), await lease(1), await lease(900), await lease(2 ** 32 - 1)]).toEqual([3600, 600, 900, 7200]);
    expect((await assignmentAt(store.read, ip('192.0.2.12'))).expires_at).toBeGreaterThan(Date.now() + 7000_000);
    await expect(dhcpBench({ 'subnet:near.max_lease_seconds': 600 })).rejects.toThrow('must lie between');
  });
});

test('what a client says of itself is kept as plain text, with a reservation too', async () => {
  const { ask, reserve, store } = await dhcpBench();
  await reserve('192.0.2.200', 2);
  for (const [number, address] of [
    [1, '192.0.2.10'],
    [2, '192.0.2.200'],
  ]) {
    await ask('request', number, {
      options: [...wanting(address), vendor('iDRAC\0'), [OPTION.hostName, Buffer.from('a\nb')]],
    });
    expect(await assignmentAt(store.read, ip(address))).toMatchObject({ vendor_class: 'iDRAC', host_name: 'a b' });
  }
});

test('a datagram of more than 1,500 bytes is dropped', () => {
  const bytes = encodeDhcp(packet('discover', 1));
  expect([1500, 1501].map((length) => decodeDhcp(Buffer.concat([bytes], length))?.type)).toEqual([
    'discover',
    undefined,
  ]);
});
