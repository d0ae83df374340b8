import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Note } from '../model/journal.ts';
import { macText } from '../model/mac.ts';
import { parse } from '../model/parse.ts';
import { messageOf, notFound } from '../model/problem.ts';
import { parseUuid } from '../model/uuid.ts';
import { hostPort } from '../platform/hosts.ts';
import { recognise } from '../provisioning/recognition.ts';
import type { Services } from '../provisioning/services.ts';
import { isMade, makeFile } from './machine-files.ts';
import { parseBootPath } from './paths.ts';
import { ipxeEntry } from './scripts/ipxe.ts';
import { openBelow, sendFile, sendPieces } from './send-file.ts';
import { fetchOf } from './stages.ts';
import type { Traffic } from './traffic.ts';

type Request = FastifyRequest<{ Params: { mac?: string; '*'?: string }; Querystring: { uuid?: unknown } }>;

/** From the socket, not the Host header: this goes into a script. */
export const originOf = ({ socket }: FastifyRequest): string =>
  `http://${hostPort(socket.localAddress ?? '', socket.localPort ?? 0)}`;

/** Adds boot scripts, boot files and images to the machines' listener. */
export function addBootRoutes(app: FastifyInstance, services: Services, traffic: Traffic): void {
  const { store, folder } = services;
  const get = (url: string, handler: (request: Request, reply: FastifyReply) => Promise<unknown>): unknown =>
    app.route({ method: ['GET', 'HEAD'], url, handler });

  async function serve(
    request: Request,
    reply: FastifyReply,
    from: string,
    note: (note: Note) => void,
    name = request.params['*'] ?? '',
  ): Promise<unknown> {
    const file = await openBelow(from, name);
    const resumed = request.headers.range ? ` (${request.headers.range})` : '';
    const detail = from === folder.boot ? fetchOf(name, file !== undefined) : {};
    note(
      file
        ? { kind: 'http', message: `Asked for ${name}${resumed}`, detail }
        : { kind: 'http', severity: 'warning', message: `Asked for ${name}, which is not in ${from}`, detail },
    );
    if (!file) throw notFound('There is no such file.');
    return sendFile(reply, file);
  }

  get('/boot.ipxe', async (request) => ipxeEntry(originOf(request)));

  get('/boot/:mac/*', async (request, reply) => {
    const mac = parse(macText, request.params.mac, 'The path');
    const rest = request.params['*'] ?? '';
    const { name, architecture } = parseBootPath(`boot/${mac}/${rest}`) ?? { name: rest };
    const guid = parseUuid(String(request.query.uuid))?.replaceAll('-', '');
    const firmware = guid ? Buffer.from(guid, 'hex') : undefined;
    const known = await recognise(store, mac, firmware);
    if (!known) traffic.stranger(mac, firmware);
    const note = (entry: Note): void => traffic.note(known?.node.uuid, entry, known?.node.boot_prepared_at);
    if (!isMade(name)) return serve(request, reply, folder.boot, note, name);

    const caller = { mac, known, architecture, origin: originOf(request) };
    const made = await makeFile(services, traffic, { kind: 'http', name }, caller);
    if (made === undefined) throw notFound('There is nothing for this machine to boot.');
    if (typeof made === 'string') return made;
    return sendPieces(reply, made, (error) =>
      note({ kind: 'http', severity: 'warning', message: `Cannot serve ${name}: ${messageOf(error)}` }),
    );
  });

  // For a DHCP server that is not ours, which gives all machines one URL.
  get('/loaders/*', (request, reply) =>
    serve(request, reply, folder.boot, (note) => traffic.noteFrom(request.ip, note)),
  );

  get('/images/*', (request, reply) =>
    serve(request, reply, folder.images, (note) => traffic.noteFrom(request.ip, note)),
  );
}
