import type { FileHandle } from 'node:fs/promises';
import { formatIpv4 } from '../model/ipv4.ts';
import { listenProblem } from '../platform/listening.ts';
import { bindToDevice } from '../protocols/device-socket.ts';
import { decodeDhcp, encodeDhcp } from '../protocols/dhcp/packet.ts';
import { serveTftp } from '../protocols/tftp/server.ts';
import { closeUdp, sendUdp } from '../protocols/udp.ts';
import type { Services } from '../provisioning/services.ts';
import type { Attachment } from './attachments.ts';
import type { DhcpSite } from './dhcp.ts';
import { answerDhcp } from './dhcp.ts';
import { destinationOf } from './dhcp-reply.ts';
import { openOwnForTftp } from './own-files.ts';
import { openBelow } from './send-file.ts';
import type { Traffic } from './traffic.ts';

export interface Closable {
  close(): Promise<unknown>;
}

/** Past this many unanswered requests, more are dropped: their clients will ask again. */
const MAX_PENDING = 2000;

export async function startDhcp(
  services: Services,
  traffic: Traffic,
  { device, address }: Attachment,
  httpOrigin: string,
): Promise<Closable> {
  const ports = services.settings.dhcp;
  const socket = await bindToDevice(device, ports.port).catch((error: unknown) => {
    throw listenProblem(error, {
      service: 'DHCP',
      protocol: 'udp',
      host: device,
      port: ports.port,
      setting: '[dhcp] port',
    });
  });
  const site: DhcpSite = { services, traffic, address, httpOrigin };
  let pending = 0;
  socket.on('error', traffic.failed).on('message', (bytes) => {
    const request = pending < MAX_PENDING && services.cluster.paused === undefined ? decodeDhcp(bytes) : undefined;
    if (!request) return;
    pending++;
    answerDhcp(site, request)
      .then((reply) => reply && sendUdp(socket, encodeDhcp(reply), destinationOf(reply, ports)))
      .catch(traffic.failed)
      .finally(() => pending--);
  });
  return { close: () => closeUdp(socket) };
}

export function startTftp(services: Services, traffic: Traffic, { address }: Attachment): Promise<Closable> {
  const { settings, folder } = services;
  const host = formatIpv4(address);
  const port = settings.pxe.tftp_port;
  return serveTftp(host, port, {
    async open(asked): Promise<FileHandle | undefined> {
      // Some boot ROMs leave a stray 0xFF at the end of the name.
      const name = asked.replace(/\xff+$/, '');
      return (await openBelow(folder.boot, name)) ?? openOwnForTftp(services, name);
    },
    failed: traffic.failed,
    finished(client, name, result): void {
      if (result === 'declined') return;
      traffic.noteFrom(client, {
        kind: 'tftp',
        severity: result === 'sent' ? undefined : 'warning',
        message: `TFTP ${name}: ${result}`,
      });
    },
  }).catch((error: unknown) => {
    throw listenProblem(error, { service: 'TFTP', protocol: 'udp', host, port, setting: '[pxe] tftp_port' });
  });
}
