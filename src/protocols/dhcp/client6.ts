/** A DHCPv6 client, since Debian's BusyBox has none. */
import { randomInt } from 'node:crypto';
import type { Socket } from 'node:dgram';
import type { Ipv6 } from '../../model/ipv6.ts';
import { ipv6FromBytes } from '../../model/ipv6.ts';
import type { Mac } from '../../model/mac.ts';
import { shorts } from '../numbers.ts';
import { bindUdp, closeUdp, sendUdp } from '../udp.ts';
import { duidOfMac } from './identity6.ts';
import type { Dhcp6Packet, Lease6, MessageType6, Options6 } from './packet6.ts';
import {
  associationIn,
  associationOption,
  CLIENT_PORT6,
  decodeDhcp6,
  encodeDhcp6,
  OPTION6,
  optionIn,
  SERVER_PORT6,
  SERVERS_ON_LINK,
} from './packet6.ts';

const ATTEMPTS = 5;
const PATIENCE_MS = 2000;

export interface Granted extends Lease6 {
  readonly dnsServers: readonly Ipv6[];
}

const leaseIn = ({ options }: Dhcp6Packet): Lease6 | undefined =>
  associationIn(options)?.leases.find(({ seconds }) => seconds > 0);

/** Sends until some server answers with an address. */
function exchange(
  socket: Socket,
  device: string,
  type: MessageType6,
  options: Options6,
): Promise<Dhcp6Packet | undefined> {
  const transaction = randomInt(2 ** 24);
  return new Promise((resolve) => {
    let attempts = 0;
    function transmit(): void {
      const elapsed = [OPTION6.elapsedTime, shorts((attempts * PATIENCE_MS) / 10)] as const;
      const bytes = encodeDhcp6({ type, transaction, options: [...options, elapsed], relays: [] });
      if (attempts++ === ATTEMPTS) finish(undefined);
      else sendUdp(socket, bytes, { address: `${SERVERS_ON_LINK}%${device}`, port: SERVER_PORT6 });
    }
    function onMessage(bytes: Buffer): void {
      const answer = decodeDhcp6(bytes);
      const awaited = type === 'solicit' ? 'advertise' : 'reply';
      if (answer?.transaction === transaction && answer.type === awaited && leaseIn(answer)) finish(answer);
    }
    function finish(answer: Dhcp6Packet | undefined): void {
      clearInterval(timer);
      socket.off('message', onMessage);
      resolve(answer);
    }
    const timer = setInterval(transmit, PATIENCE_MS);
    socket.on('message', onMessage);
    transmit();
  });
}

/** Gets a lease. Asking again before it ends renews it: a server gives one client the same address. */
export async function requestLease6(device: string, mac: Mac): Promise<Granted | undefined> {
  const socket = await bindUdp('::', CLIENT_PORT6);
  const options = (leases: Lease6[]): Options6 => [
    [OPTION6.clientId, duidOfMac(mac)],
    [OPTION6.wanted, shorts(OPTION6.dnsServers)],
    associationOption({ id: 1, leases }),
  ];
  try {
    const offer = await exchange(socket, device, 'solicit', options([]));
    const [offered, serverId] = [offer && leaseIn(offer), offer && optionIn(offer.options, OPTION6.serverId)];
    if (!offered || !serverId) return undefined;
    const reply = await exchange(socket, device, 'request', [
      ...options([{ ...offered, seconds: 0 }]),
      [OPTION6.serverId, serverId],
    ]);
    const lease = reply && leaseIn(reply);
    if (!lease) return undefined;
    const dns = optionIn(reply.options, OPTION6.dnsServers) ?? Buffer.alloc(0);
    return {
      ...lease,
      dnsServers: Array.from({ length: dns.length >> 4 }, (_, at) => ipv6FromBytes(dns.subarray(16 * at))),
    };
  } finally {
    await closeUdp(socket);
  }
}
