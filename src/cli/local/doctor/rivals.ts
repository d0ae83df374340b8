/** Looks for other DHCP servers as a machine would find them. It takes no lease. */
import { randomBytes, randomInt } from 'node:crypto';
import { formatIp } from '../../../model/ip.ts';
import { macFromBytes } from '../../../model/mac.ts';
import type { Attachment } from '../../../netboot/attachments.ts';
import { sleep } from '../../../platform/clock.ts';
import { listenProblem } from '../../../platform/listening.ts';
import type { Settings } from '../../../platform/settings.ts';
import { bindToDevice } from '../../../protocols/device-socket.ts';
import { addressOption, decodeDhcp, encodeDhcp, OPTION } from '../../../protocols/dhcp/packet.ts';
import { closeUdp, sendUdp } from '../../../protocols/udp.ts';
import type { Check } from './check.ts';
import { checker } from './check.ts';

/** dnsmasq pings an address for three seconds before it offers it. */
const LISTEN_MS = 4500;

async function serversOn(device: string, { port, client_port }: Settings['dhcp']): Promise<Set<string>> {
  const socket = await bindToDevice(device, client_port);
  const transaction = randomInt(2 ** 32);
  const servers = new Set<string>();
  socket.on('message', (bytes, sender) => {
    const offer = decodeDhcp(bytes);
    if (offer?.type !== 'offer' || offer.transaction !== transaction) return;
    const named = addressOption(offer, OPTION.serverId);
    servers.add(named ? formatIp(named) : sender.address);
  });
  const mac = macFromBytes(Buffer.of(2, ...randomBytes(5)));
  const unset = { clientAddress: 0, yourAddress: 0, nextServer: 0, relayAddress: 0, bootFile: '', options: new Map() };
  sendUdp(socket, encodeDhcp({ type: 'discover', transaction, broadcast: true, mac, ...unset }), {
    address: '255.255.255.255',
    port,
  });
  await sleep(LISTEN_MS);
  await closeUdp(socket);
  return servers;
}

export async function checkRivals({ dhcp, subnets }: Settings, { device, address }: Attachment): Promise<Check> {
  const found = checker('DHCP');
  let others: string[];
  try {
    others = [...(await serversOn(device, dhcp))].filter((server) => server !== formatIp(address));
  } catch (error) {
    const listener = {
      service: 'the search',
      protocol: 'udp',
      host: device,
      port: dhcp.client_port,
      setting: '[dhcp] client_port',
    } as const;
    return found('warning', listenProblem(error, listener).message);
  }
  const leases = dhcp.enabled && subnets.length > 0;
  if (others.length === 0)
    return leases
      ? found('ok', `No other server answers on ${device}.`)
      : found('problem', `No server answers on ${device}, so machines get no address. Add --dhcp-range.`);
  const rivals = `${others.join(' and ')} answers on ${device}`;
  return leases
    ? found(
        'problem',
        `${rivals} too, and machines will take whichever offer comes first. Stop it, or use --proxy-dhcp in place of a range.`,
      )
    : found('ok', `${rivals}, and Rackwake leaves addresses to it.`);
}
