/** The WebSocket at /api/nodes/{node}/console. */
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { WebSocketServer } from 'ws';
import * as z from 'zod';
import { nodeTarget } from '../../auth/access.ts';
import { Consoles } from '../../drivers/console/consoles.ts';
import type { Caller } from '../../model/caller.ts';
import { actorOf } from '../../model/caller.ts';
import type { Node } from '../../model/node.ts';
import { flag, parse } from '../../model/parse.ts';
import { Problem } from '../../model/problem.ts';
import { KiB } from '../../model/size.ts';
import { newUuid } from '../../model/uuid.ts';
import type { Services } from '../../provisioning/services.ts';
import { recordAlone } from '../../store/journal.ts';
import type { AppOptions } from '../app.ts';
import { failureOf } from '../errors.ts';
import type { Trust } from '../forward.ts';
import { forwardUpgrade, ownerElsewhere } from '../forward.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { findRecord } from '../ironic/records.ts';
import { MAX_VERSION } from '../microversions.ts';
import { declineUpgrade, refuseUpgrade } from './console-upgrade.ts';
import type { Rights } from './console-viewer.ts';
import { serveWebSocket } from './console-viewer.ts';

const PROTOCOL = 'rackwake.console';
const QUERY = z.strictObject({ history: flag.default(true) });

/** The name or UUID of the node whose console a request asks for, if it is such a request. */
function consoleWantedBy({ url = '', headers }: IncomingMessage): string | undefined {
  const ident = /^\/api\/nodes\/([\w.~-]+)\/console(?:$|\?)/.exec(url)?.[1];
  return headers.upgrade?.toLowerCase() === 'websocket' ? ident : undefined;
}

/** A web page cannot give a WebSocket headers, so it offers the subprotocol `bearer.TOKEN`, or `basic.` and its login in base64url. */
function withOfferedLogin(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const [, scheme, login] = /(?:^|,)\s*(bearer|basic)\.([^\s,]+)/.exec(headers['sec-websocket-protocol'] ?? '') ?? [];
  if (!login) return headers;
  return {
    ...headers,
    authorization:
      scheme === 'bearer' ? `Bearer ${login}` : `Basic ${Buffer.from(login, 'base64url').toString('base64')}`,
  };
}

/**
 * Call it before the app listens. It takes every upgrade, and passes a console on to the conductor that has its node.
 * `admit` gets a request that has only `headers` and `socket`.
 */
export function addConsoleSockets(
  app: FastifyInstance,
  services: Services,
  admit: AppOptions['admit'],
  trust: Trust = {},
): void {
  let sockets: Promise<WebSocketServer> | undefined;

  async function upgrade(request: IncomingMessage, ident: string, socket: Duplex, rest: Buffer): Promise<void> {
    const asked = { headers: withOfferedLogin(request.headers), socket: request.socket } as FastifyRequest;
    async function check(name: string): Promise<Rights & { node: Node; caller: Caller }> {
      const access = await admit(asked);
      const view = { version: MAX_VERSION, base: '', access, services };
      const node = await findRecord(services.store.read, NODE, view, name, 'baremetal:node:get_console');
      return {
        node,
        caller: access.caller,
        mayType: access.allows('baremetal:node:set_console_state', nodeTarget(node)),
      };
    }
    const { node, caller, mayType } = await check(ident);
    const { history } = parse(QUERY, Object.fromEntries(new URLSearchParams(request.url?.split('?')[1])), 'query');
    const owner = ownerElsewhere(services, node, request.headers);
    if (owner) return forwardUpgrade(owner, request, socket, trust);
    services.cluster.assertRunning();
    const live = await services.shared(Consoles).reach(node);
    // Once more, since the console that was just reached may be that of the node's next holder.
    await check(node.uuid);
    const note = { message: `Console opened by ${caller.name}`, detail: { ...actorOf(caller) } };
    await recordAlone(services.store, node.uuid, { kind: 'bmc', ...note });
    const viewing = { live, replay: history, rights: { mayType }, checkAgain: () => check(node.uuid) };
    sockets ??= import('ws').then(
      ({ WebSocketServer }) =>
        new WebSocketServer({
          noServer: true,
          maxPayload: 64 * KiB,
          handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
        }),
    );
    (await sockets).handleUpgrade(request, socket, rest, (opened) => serveWebSocket(opened, viewing));
  }

  /** The HTTP server no longer counts these as its own to close, and yet waits for them. */
  const upgraded = new Set<Duplex>();

  app.server.on('upgrade', (request: IncomingMessage, socket: Duplex, rest: Buffer) => {
    const ident = consoleWantedBy(request);
    if (!ident) return declineUpgrade(app.server, request, socket, rest);
    upgraded.add(socket);
    socket.on('close', () => upgraded.delete(socket)).on('error', () => socket.destroy());
    upgrade(request, ident, socket, rest).catch((err: unknown) => {
      const id = `req-${newUuid()}`;
      if (!(err instanceof Problem)) services.log.error({ err, request: id }, 'A console could not be opened');
      refuseUpgrade(socket, failureOf(err, id));
    });
  });

  app.addHook('preClose', async () => {
    for (const client of (await sockets)?.clients ?? []) client.close(1001, 'The server is stopping.');
    for (const socket of upgraded) socket.destroy();
  });
}
