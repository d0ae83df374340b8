/** What netboot-switches.ts runs inside its namespace. Each switch takes a lease, sends `findme` once, and waits. */
import assert from 'node:assert/strict';
import { EventEmitter, once, setMaxListeners } from 'node:events';
import { Client } from '../src/client/client.ts';
import { formatIpv4 } from '../src/model/ipv4.ts';
import type { Mac } from '../src/model/mac.ts';
import { macFromBytes } from '../src/model/mac.ts';
import type { Plan } from '../src/model/plan.ts';
import type { ShownSwitch } from '../src/model/switch.ts';
import type { DhcpPacket } from '../src/protocols/dhcp/packet.ts';
import { decodeDhcp, encodeDhcp, OPTION } from '../src/protocols/dhcp/packet.ts';
import { words } from '../src/protocols/numbers.ts';
import { bindUdp, sendUdp } from '../src/protocols/udp.ts';
import { sendFindme } from '../src/sim/switch/findme.ts';
import { SimulatedSwitch } from '../src/sim/switch/switch.ts';
import { scratch, serve } from './support.ts';

export interface Figures {
  readonly switches: number;
  readonly parents: number;
  /** From the first DHCP request until the last switch has been told that it is matched. */
  readonly seconds: number;
  readonly mostWalks: number;
  /** DHCP requests that had to be sent again. */
  readonly resent: number;
}

const [PARENTS, PER_PARENT] = [10, 50];
const SERVER = '127.0.0.1';
/** dhclient's shortest pause. */
const RESEND_MS = 1000;
const deadline = AbortSignal.timeout(60_000);
setMaxListeners(0, deadline);

const parents = await Promise.all(
  Array.from({ length: PARENTS }, (_, at) => SimulatedSwitch.start({ address: `127.3.0.${at + 1}` })),
);
const leaves = Array.from({ length: PARENTS * PER_PARENT }, (_, at) => ({
  name: `leaf${at}`,
  mac: macFromBytes(Uint8Array.of(2, 0, 0, 1, at >> 8, at & 255)),
  serial: `SN-${at}`,
  address: formatIpv4(0x7f020001 + at),
  parent: at % PARENTS,
  port: 1 + Math.floor(at / PARENTS),
}));

const server = await serve(scratch(), ['--interface', SERVER, '--dhcp-range', '127.1.0.1-127.1.3.254'], {
  RACKWAKE_DISCOVERY__FINDME: 'true',
});
const client = new Client({ url: server.url });
const switches = [
  ...parents.map(({ definition }, at) => ({ name: `parent${at}`, ...definition })),
  ...leaves.map(({ name, address, parent, port }) => ({
    name,
    address,
    parent: `parent${parent}`,
    parent_port: String(port),
  })),
];
const { digest } = await client.request<Plan>('POST', '/api/switch-import/plan', { switches });
await client.request('POST', '/api/switch-import/apply', { switches, digest });
// Every parent learns every MAC, most of them on its uplink.
for (const [at, parent] of parents.entries())
  for (const leaf of leaves) parent.plug(leaf.parent === at ? `swp${leaf.port}` : 'swp52', leaf.mac);

const replies = new EventEmitter();
const socket = (await bindUdp('0.0.0.0', 68)).on('message', (bytes) => {
  const reply = decodeDhcp(bytes);
  if (reply) replies.emit(`${reply.type} ${reply.mac}`, reply.yourAddress);
});
let resent = 0;

async function exchange(type: 'discover' | 'request', mac: Mac, wanted?: number): Promise<number> {
  const options = new Map<number, Buffer>([[OPTION.vendorClass, Buffer.from('cumulus-linux x86_64')]]);
  if (wanted) options.set(OPTION.requestedAddress, words(wanted));
  const addresses = { clientAddress: 0, yourAddress: 0, nextServer: 0, relayAddress: 0 };
  const request: DhcpPacket = { type, mac, options, transaction: 1, broadcast: true, bootFile: '', ...addresses };
  const send = (): void => sendUdp(socket, encodeDhcp(request), { address: SERVER, port: 67 });
  const timer = setInterval(() => {
    resent++;
    send();
  }, RESEND_MS);
  send();
  const [address] = await once(replies, `${wanted ? 'ack' : 'offer'} ${mac}`, { signal: deadline });
  clearInterval(timer);
  return address;
}

const began = performance.now();
await Promise.all(
  leaves.map(async ({ mac, serial }) => {
    const address = formatIpv4(await exchange('request', mac, await exchange('discover', mac)));
    const route = { server: { address: SERVER, port: 3001 }, sourcePort: 301, replyPort: 3001 };
    assert.deepEqual(await sendFindme({ address, mac, serial }, route, deadline), ['processing', 'restart']);
  }),
);
const seconds = (performance.now() - began) / 1000;

const { switches: stored } = await client.request<{ switches: ShownSwitch[] }>('GET', '/api/switches');
for (const { name, mac, serial, address } of leaves) {
  const found = stored.find((each) => each.name === name);
  assert.deepEqual([found?.state, found?.mac, found?.serial], ['discovered', mac, serial]);
  assert.equal(formatIpv4(await exchange('discover', mac)), address);
}
await server.stop();
const mostWalks = Math.max(...parents.map(({ walks }) => walks));
console.log(
  JSON.stringify({ switches: leaves.length, parents: PARENTS, seconds, mostWalks, resent } satisfies Figures),
);
process.exit(0);
