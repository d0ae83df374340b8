import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { agentBootOf } from '../drivers/boot/agent-boot.ts';
import type { Note } from '../model/journal.ts';
import type { Mac } from '../model/mac.ts';
import { macText } from '../model/mac.ts';
import { parse } from '../model/parse.ts';
import { notFound } from '../model/problem.ts';
import { parseUuid } from '../model/uuid.ts';
import { hostPort } from '../platform/listening.ts';
import { nodeWithMac, recognise } from '../provisioning/recognition.ts';
import type { Services } from '../provisioning/services.ts';
import { agentScript, DISK_SCRIPT, entryScript, SCRIPT } from './script.ts';
import { openBelow, sendFile } from './send-file.ts';
import type { Traffic } from './traffic.ts';

type Request = FastifyRequest<{ Params: { mac?: string; '*'?: string }; Querystring: { uuid?: unknown } }>;

/** From the socket, not the Host header: this goes into a script. */
const originOf = ({ socket }: FastifyRequest): string =>
  `http://${hostPort(socket.localAddress ?? '', socket.localPort ?? 0)}`;

const macOf = (request: Request): Mac => parse(macText, request.params.mac, 'The path');

/** Adds boot scripts, boot files and images to the machines' listener. */
export function addBootRoutes(
  app: FastifyInstance,
  { store, settings, folder, cluster }: Services,
  traffic: Traffic,
): void {
  const get = (url: string, handler: (request: Request, reply: FastifyReply) => Promise<unknown>): unknown =>
    app.route({ method: ['GET', 'HEAD'], url, handler });

  async function serve(
    request: Request,
    reply: FastifyReply,
    from: string,
    note: (note: Note) => void,
  ): Promise<unknown> {
    const name = request.params['*'] ?? '';
    const file = await openBelow(from, name);
    const resumed = request.headers.range ? ` (${request.headers.range})` : '';
    note(
      file
        ? { kind: 'http', message: `Asked for ${name}${resumed}` }
        : { kind: 'http', severity: 'warning', message: `Asked for ${name}, which is not in ${from}` },
    );
    if (!file) throw notFound('There is no such file.');
    return sendFile(reply, file);
  }

  get('/boot.ipxe', async (request) => entryScript(originOf(request)));

  get(`/boot/:mac/${SCRIPT}`, async (request) => {
    const mac = macOf(request);
    const guid = parseUuid(String(request.query.uuid))?.replaceAll('-', '');
    const { node, port } = (await recognise(store, mac, guid ? Buffer.from(guid, 'hex') : undefined)) ?? {};
    const boot =
      node?.netboot === 'agent' && cluster.paused === undefined && port?.pxe_enabled && agentBootOf(node, settings);
    traffic.note(node?.uuid, {
      kind: 'http',
      message: `Boot script for ${mac}: ${boot ? 'start the agent' : 'go on to the disk'}`,
    });
    return boot ? agentScript(originOf(request), mac, boot, settings) : DISK_SCRIPT;
  });

  get('/boot/:mac/*', async (request, reply) => {
    const known = await nodeWithMac(store.read, macOf(request));
    return serve(request, reply, folder.boot, (note) => traffic.note(known?.node.uuid, note));
  });

  get('/images/*', (request, reply) =>
    serve(request, reply, folder.images, (note) => traffic.noteFrom(request.ip, note)),
  );
}
