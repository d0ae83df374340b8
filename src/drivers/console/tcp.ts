/** A console as a bare TCP port, which is what Nova's serial proxy and `socat` connect to. */
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { createServer } from 'node:net';
import { codeOf, invalid } from '../../model/problem.ts';
import { listenProblem } from '../../platform/listening.ts';
import type { LiveConsole } from './live.ts';

/** A web page can make a browser post to any port, and must not get to type by doing so. */
const FROM_A_BROWSER = /^(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) \//;
const KEEP_ALIVE_MS = 60_000;

/** The port has no login, so it shows nothing from before the viewer came. */
export function serveViewer(live: LiveConsole, socket: Socket): void {
  const leave = live.attach(
    {
      get backlog(): number {
        return socket.writableLength;
      },
      show: (data) => void socket.write(data),
      end: (reason) => void socket.end(`\r\n[${reason}]\r\n`).destroy(),
    },
    false,
  );
  socket.on('close', leave).on('error', () => {});
  socket.once('data', (first) => FROM_A_BROWSER.test(first.toString('latin1', 0, 10)) && socket.destroy());
  socket.on('data', (data) => {
    if (socket.destroyed) return;
    socket.pause();
    void live.write(data).then(() => socket.resume());
  });
}

export interface PortChoice {
  readonly host: string;
  /** The node's own port, and the `driver_info` key that names it. */
  readonly named: { readonly port: number; readonly key: string } | undefined;
  readonly ranges: readonly (readonly [number, number])[] | undefined;
  /** The one that it had before a restart. */
  readonly previous: number | undefined;
}

/** From a place of chance, so that a port that one console has given up is not the first that the next one gets. */
function portsIn({ ranges = [], previous }: PortChoice): number[] {
  const all = ranges.flatMap(([from, to]) => Array.from({ length: to - from }, (_, at) => from + at));
  const start = previous && all.includes(previous) ? all.indexOf(previous) : randomInt(all.length);
  return [...all.slice(start), ...all.slice(0, start)];
}

/** `undefined` where neither the node nor the settings ask for a port. */
export async function openPort(choice: PortChoice): Promise<{ server: Server; port: number } | undefined> {
  const { host, named, ranges } = choice;
  if (!named && !ranges) return undefined;
  for (const port of named ? [named.port] : portsIn(choice)) {
    const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
    try {
      await once(server.listen({ host, port, exclusive: true }), 'listening');
      // A failure to accept one viewer, as when files run out, is no reason to end the server.
      return { server: server.on('error', () => {}), port };
    } catch (error) {
      if (!named && codeOf(error) === 'EADDRINUSE') continue;
      const ofPort = named?.key ?? '[console] port_range';
      const setting = ['EADDRINUSE', 'EACCES'].includes(codeOf(error) ?? '') ? ofPort : '[console] socat_address';
      throw listenProblem(error, { service: 'the console', protocol: 'tcp', host, port, setting });
    }
  }
  throw invalid('Every port in [console] port_range is in use. Widen it, or stop consoles that nobody needs.');
}
