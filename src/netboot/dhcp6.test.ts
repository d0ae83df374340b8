import fc from 'fast-check';
import { expect, test } from 'vitest';
import { testStore } from '../../test/support/database.ts';
import { aNode } from '../../test/support/records.ts';
import { settingsOf } from '../../test/support/server.ts';
import { formatIp, parseIp as ip, parseCidr } from '../model/ip.ts';
import { listAssignments, reserveAddress } from '../networking/addresses.ts';
import { resolveSubnets } from '../networking/subnets.ts';
import { duidOfMac, duidOfUuid, macOf6 } from '../protocols/dhcp/identity6.ts';
import {
  associationIn,
  associationOption,
  decodeDhcp6,
  encodeDhcp6,
  OPTION6,
  optionIn,
  STATUS6,
} from '../protocols/dhcp/packet6.ts';
import { shorts } from '../protocols/numbers.ts';
import { createPort } from '../provisioning/inventory/ports.ts';
import { nodes } from '../store/tables.ts';
import { answerDhcp6 } from './dhcp6.ts';

const mac = (number) => `52:54:00:00:00:0${number}`;
const RANDOM_SENDER = ip('fe80::1234');
const holding = (...addresses) =>
  associationOption({ id: 9, leases: addresses.map((each) => ({ address: ip(each), seconds: 60 })) });
const firmware = (name, type) => [
  [OPTION6.vendorClass, Buffer.from(`\0\0\x01\x57\0\x09${name}`, 'latin1')],
  [OPTION6.architecture, shorts(type)],
];
const packet = (type, number, options = [holding()], relays = []) => ({
  ...{ type, transaction: 0xabcdef, relays },
  options: [[OPTION6.clientId, duidOfMac(mac(number))], ...options],
});

async function bench() {
  const store = await testStore();
  const settings = settingsOf({
    'subnet:four.range': '192.0.2.10-192.0.2.13',
    'subnet:near.range': '2001:db8::ffff-2001:db8::1:1',
    'subnet:near.dns_servers': '192.0.2.53, 2001:db8::53',
    'subnet:far.cidr': '2001:db8:2::/64',
    'subnet:far.range': '2001:db8:2::1-2001:db8:2::ffff:ffff:ffff:ffff',
  });
  const subnets = resolveSubnets(settings.subnets, ['192.0.2.0/24', '2001:db8::/64'].map(parseCidr));
  const services = { store, settings, subnets, folder: { boot: '/nonexistent' } };
  const site = {
    services,
    traffic: { note() {}, stranger() {} },
    address: ip('2001:db8::1:0'),
    httpOrigin: 'http://server',
  };
  const answer = (request) => answerDhcp6(site, request, RANDOM_SENDER);
  async function ask(...args) {
    const sent = await answer(decodeDhcp6(encodeDhcp6(packet(...args))));
    const reply = sent && decodeDhcp6(encodeDhcp6(sent));
    const leases = reply && associationIn(reply.options)?.leases;
    return (
      reply && {
        ...reply,
        leases: leases?.map(({ address, seconds }) => `${formatIp(address)} ${seconds}`),
        option: (name) => optionIn(reply.options, OPTION6[name]),
      }
    );
  }
  const us = [OPTION6.serverId, (await ask('information-request', 1, [])).option('serverId')];
  await store.write(async (tx) => {
    const node = aNode({});
    await nodes.insert(tx, node);
    await createPort(tx, node, { address: mac(1) });
  });
  return {
    ...{ store, ask, answer, us },
    lease: async (number) => (await ask('request', number, [us, holding()])).leases[0]?.split(' ')[0],
    reserve: (address, number) => store.write((tx) => reserveAddress(tx, subnets, ip(address), mac(number))),
  };
}

test.each(['::', '::1', '1::', '2001:db8:0:1::10', '1:2:3:4:5:6:7:8'])('%s is read and written back', (text) => {
  expect(formatIp(ip(` ${text.toUpperCase()}`))).toBe(text);
});

test("addresses come from the range, never the server's, and a reservation wins", async () => {
  const { ask, lease, reserve, store } = await bench();
  const offer = await ask('solicit', 1);
  expect(offer).toMatchObject({ type: 'advertise', transaction: 0xabcdef, leases: ['2001:db8::ffff 3600'] });
  expect(offer.option('dnsServers').toString('hex')).toBe(ip('2001:db8::53'));
  await reserve('2001:db8::4', 4);
  await reserve('192.0.2.4', 4);
  expect([await lease(2), await lease(1), await lease(3), await lease(4)]).toEqual([
    '2001:db8::1:1',
    '2001:db8::ffff',
    undefined,
    '2001:db8::4',
  ]);

  const page = async (after) =>
    (await listAssignments(store.read, { after: after && ip(after), limit: 2 })).map(({ address }) =>
      formatIp(address),
    );
  expect([await page(), await page('2001:db8::4')]).toEqual([
    ['192.0.2.4', '2001:db8::4'],
    ['2001:db8::ffff', '2001:db8::1:1'],
  ]);
});

test('a renewal takes away an address that a reservation has replaced, and a release frees one', async () => {
  const { ask, lease, reserve, us } = await bench();
  const [first, second] = [await lease(1), await lease(2)];
  await reserve('2001:db8::4', 1);
  expect((await ask('renew', 1, [us, holding(first)])).leases).toEqual(['2001:db8::4 3600', `${first} 0`]);
  await ask('release', 2, [us, holding(second)]);
  expect(await lease(3)).toBe(second);
});

test("rapid commit and confirm are answered, and another server's business is not", async () => {
  const { ask } = await bench();
  expect(await ask('solicit', 1, [holding(), [OPTION6.rapidCommit, Buffer.of()]])).toMatchObject({ type: 'reply' });
  const statusOf = async (address) => (await ask('confirm', 1, [holding(address)])).option('status').readUInt16BE();
  expect([await statusOf('2001:db8::9'), await statusOf('2001:db8:9::9')]).toEqual([
    STATUS6.success,
    STATUS6.notOnLink,
  ]);
  expect([
    await ask('request', 2, [[OPTION6.serverId, Buffer.from('other')], holding()]),
    await ask('rebind', 2, [holding('2001:db8::9')]),
    await ask('reply', 2),
  ]).toEqual([undefined, undefined, undefined]);
});

test('firmware gets a boot file URL, unless no node has its MAC', async () => {
  const { ask } = await bench();
  const offer = (number, ...options) => ask('solicit', number, [holding(), ...options]);
  const http = await offer(1, ...firmware('HTTPClient', 16));
  const others = [
    await offer(1, ...firmware('PXEClient', 7)),
    await offer(1, [OPTION6.userClass, Buffer.from('\0\x04iPXE')]),
    await offer(2, ...firmware('PXEClient', 7)),
  ];
  expect([http, ...others].map(({ option }) => option('bootFileUrl')?.toString())).toEqual([
    'http://server/boot/52-54-00-00-00-01/snponly.efi',
    'tftp://[2001:db8::1:0]/snponly.efi',
    'http://server/boot/52-54-00-00-00-01/script.ipxe',
    undefined,
  ]);
  expect(String(http.option('vendorClass'))).toContain('HTTPClient');
});

const RELAYS = [
  { hops: 0, link: ip('::'), peer: RANDOM_SENDER, options: [[OPTION6.interfaceId, Buffer.from('swp1')]] },
  { hops: 1, link: ip('2001:db8:2::1'), peer: ip('fe80::2'), options: [] },
];

test('a relayed request is answered through its relays, from the network that one of them names', async () => {
  const { ask } = await bench();
  expect(await ask('solicit', 1, [holding()], RELAYS)).toMatchObject({
    relays: RELAYS,
    leases: ['2001:db8:2::2 3600'],
  });
  expect(await ask('solicit', 1, [holding()], [{ ...RELAYS[1], link: ip('2001:db8:3::1') }])).toBeUndefined();
});

test("a MAC comes from the relay, or else the sender's address, or else the DUID", () => {
  const derived = ip('fe80::5054:ff:fe00:2');
  const relay = { peer: derived, options: [[OPTION6.clientMac, Buffer.from('0001525400000003', 'hex')]] };
  const withDuid = (duid) => ({ options: [[OPTION6.clientId, duid]], relays: [] });
  expect([
    macOf6(packet('solicit', 1, [], [relay]), RANDOM_SENDER),
    macOf6(packet('solicit', 1), derived),
    macOf6(withDuid(Buffer.from('0001000112345678525400000001', 'hex')), RANDOM_SENDER),
    macOf6(withDuid(duidOfUuid(Buffer.alloc(16, 7))), RANDOM_SENDER),
  ]).toEqual([mac(3), mac(2), mac(1), undefined]);
});

test('no mangled packet throws', async () => {
  const { answer } = await bench();
  const original = encodeDhcp6(packet('solicit', 1, [holding('2001:db8:2::9'), ...firmware('PXEClient', 7)], RELAYS));
  const edits = fc.array(fc.tuple(fc.nat(original.length), fc.oneof(fc.nat(16), fc.nat(255))), { maxLength: 3 });
  const property = fc.asyncProperty(edits, fc.nat(4 * original.length), async (changes, length) => {
    const bytes = Buffer.from(original.subarray(0, length));
    for (const [at, byte] of changes) bytes[at] = byte;
    const request = decodeDhcp6(bytes);
    const reply = request && (await answer(request));
    expect(() => reply && encodeDhcp6(reply)).not.toThrow();
  });
  await fc.assert(property, { seed: 1, numRuns: 600 });
});

test.each([
  [{ 'subnet:a.range': '2001:db8::1-2001:db8::9', 'subnet:a.router': '2001:db8::1' }, 'router advertisements'],
  [{ 'subnet:a.range': '192.0.2.1-2001:db8::9' }, 'must be a range'],
  [{ 'subnet:a.range': '192.0.2.1-192.0.2.9', 'subnet:a.cidr': '2001:db8::/64' }, 'not a host address'],
])('the subnet %j is refused', (values, message) => {
  expect(() => resolveSubnets(settingsOf(values).subnets, [parseCidr('2001:db8::/64')])).toThrow(message);
});
