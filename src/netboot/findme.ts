/** The two ports that xCAT's own discovery scripts call. */
import type { RemoteInfo } from 'node:dgram';
import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { createServer } from 'node:net';
import { takeProgress } from '../discovery/progress.ts';
import { sight } from '../discovery/sightings.ts';
import { invalid, Problem } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { listenProblem } from '../platform/listening.ts';
import { parseFindme, parseProgress } from '../protocols/findme.ts';
import { bindUdp, closeUdp } from '../protocols/udp.ts';
import type { Services } from '../provisioning/services.ts';
import type { Traffic } from './traffic.ts';
import { requireSender } from './ztp.ts';

const FIRST_ORDINARY_PORT = 1000;
const MAX_UNDER_WAY = 2000;
const MAX_LINE = 1000;
const STATUS_MS = 5000;

interface Listening {
  readonly port: number;
  close(): Promise<unknown>;
}

const dropping = (traffic: Traffic, what: string, from: string | undefined) => (error: unknown) => {
  if (!(error instanceof Problem)) return traffic.failed(error);
  traffic.note(undefined, {
    kind: 'dhcp',
    severity: 'warning',
    message: `Dropped ${what} from ${from}: ${error.message}`,
  });
};

export async function startFindme(services: Services, traffic: Traffic, host: string): Promise<Listening> {
  const { findme_port: port, privileged_senders } = services.settings.discovery;
  const socket = await bindUdp(host, port).catch((error: unknown) => {
    throw listenProblem(error, { service: 'findme', protocol: 'udp', host, port, setting: '[discovery] findme_port' });
  });
  // A row of racks asks at the same moment, and xCAT's script waits minutes before it asks again.
  socket.setRecvBufferSize(4 * MiB);

  async function take(bytes: Buffer, from: RemoteInfo): Promise<void> {
    if (privileged_senders && from.port >= FIRST_ORDINARY_PORT)
      throw invalid(`It must come from a port below ${FIRST_ORDINARY_PORT}.`);
    const asking = { ...(await requireSender(services, from.address)), ...parseFindme(bytes), waits: true };
    await sight(services.store, asking);
  }

  const underWay = new Set<Promise<unknown>>();
  socket.on('error', traffic.failed).on('message', (bytes, from) => {
    if (underWay.size >= MAX_UNDER_WAY) return;
    const taking: Promise<unknown> = take(bytes, from)
      .catch(dropping(traffic, 'a findme request', from.address))
      .finally(() => underWay.delete(taking));
    underWay.add(taking);
  });
  return { port: socket.address().port, close: () => closeUdp(socket).then(() => Promise.all(underWay)) };
}

/** The server says `ready`, the device one line, and the server `done`. */
async function converse(services: Services, socket: Socket): Promise<void> {
  const from = socket.remoteAddress;
  socket.write('ready\n');
  let text = '';
  for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
    text += chunk;
    if (text.length > MAX_LINE) throw invalid(`It is longer than ${MAX_LINE} bytes.`);
    if (text.includes('\n')) break;
  }
  const progress = parseProgress(text.split('\n')[0] ?? '');
  if (progress) await takeProgress(services, (await requireSender(services, from)).mac, progress);
  socket.end('done\n');
}

export async function startStatus(services: Services, traffic: Traffic, host: string): Promise<Listening> {
  const port = services.settings.discovery.status_port;
  const open = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const timer = setTimeout(() => socket.destroy(), STATUS_MS);
    const drop = dropping(traffic, 'a status line', socket.remoteAddress);
    open.add(socket.on('error', () => {}));
    socket.on('close', () => {
      clearTimeout(timer);
      open.delete(socket);
    });
    converse(services, socket).catch((error: unknown) => {
      if (!socket.destroyed) drop(error);
      socket.destroy();
    });
  });
  server.maxConnections = MAX_UNDER_WAY;
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    const service = 'status reports';
    throw listenProblem(error, { service, protocol: 'tcp', host, port, setting: '[discovery] status_port' });
  });
  return {
    port: (server.address() as AddressInfo).port,
    close(): Promise<unknown> {
      for (const socket of open) socket.destroy();
      return once(server.close(), 'close');
    },
  };
}
