/** No socket is opened here: packets go straight to the function that answers them. */
import { parseCidr } from '../../src/model/ip.ts';
import { formatIpv4, parseIpv4 as ip } from '../../src/model/ipv4.ts';
import { answerDhcp } from '../../src/netboot/dhcp.ts';
import { destinationOf } from '../../src/netboot/dhcp-reply.ts';
import { reserveAddress } from '../../src/networking/addresses.ts';
import { resolveSubnets } from '../../src/networking/subnets.ts';
import { decodeDhcp, encodeDhcp, OPTION } from '../../src/protocols/dhcp/packet.ts';
import { words } from '../../src/protocols/numbers.ts';
import { createPort } from '../../src/provisioning/inventory/ports.ts';
import { nodes } from '../../src/store/tables.ts';
import { testStore } from './database.ts';
import { aNode } from './records.ts';
import { settingsOf } from './server.ts';

export const mac = (number) => `52:54:00:00:00:${number.toString(16).padStart(2, '0')}`;
export const SERVER = ip('192.0.2.11');
export const OWN = 'http://server/boot/52-54-00-00-00-01';
export const rom = (architecture, protocol = 'PXE') => [
  [OPTION.vendorClass, Buffer.from(`${protocol}Client:Arch`)],
  [OPTION.architecture, Buffer.of(0, architecture)],
];
export const ipxe = (...features) => [
  ...rom(0),
  [OPTION.userClass, Buffer.from('iPXE')],
  [OPTION.ipxe, Buffer.of(...features)],
];
export const wanting = (address) => [[OPTION.requestedAddress, words(ip(address))]];

export const packet = (type, number, { options = [], ...fields } = {}) => ({
  ...{ type, transaction: 7, broadcast: false, mac: mac(number), bootFile: '' },
  ...{ clientAddress: 0, yourAddress: 0, nextServer: 0, relayAddress: 0, ...fields },
  options: new Map(options),
});

export async function dhcpBench(values = {}) {
  const store = await testStore();
  const settings = settingsOf({
    'subnet:near.range': '192.0.2.10-192.0.2.13',
    'subnet:far.cidr': '198.51.100.0/24',
    'subnet:far.range': '198.51.100.1-198.51.100.99',
    ...values,
  });
  const subnets = resolveSubnets(settings.subnets, [parseCidr('192.0.2.0/24')], settings.dns.zone);
  const notes = [];
  const site = {
    services: { store, settings, subnets, folder: { boot: '/nonexistent' } },
    traffic: { note: (_, { message }) => notes.push(message), stranger() {} },
    address: SERVER,
    httpOrigin: 'http://server',
  };
  const answer = (request) => answerDhcp(site, request);
  const ask = async (...args) => {
    const reply = await answer(decodeDhcp(encodeDhcp(packet(...args))));
    return (
      reply && {
        ...decodeDhcp(encodeDhcp(reply)),
        address: formatIpv4(reply.yourAddress),
        to: destinationOf(reply, settings.dhcp),
      }
    );
  };
  return {
    store,
    notes,
    ask,
    answer,
    site,
    reserve: (address, number) => store.write((tx) => reserveAddress(tx, subnets, ip(address), mac(number))),
    async lease(number) {
      const offer = await ask('discover', number);
      return offer && (await ask('request', number, { options: wanting(offer.address) })).address;
    },
    enrol: (fields, port?) =>
      store.write(async (tx) => {
        const node = aNode(fields);
        await nodes.insert(tx, node);
        if (port) await createPort(tx, node, port);
      }),
  };
}
