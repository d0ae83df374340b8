import { open } from 'node:fs/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { ImageCache } from '../drivers/images/cache.ts';
import { ImageListeners, isWritingImage } from '../drivers/images/cache-url.ts';
import { wantedBy } from '../drivers/images/steps.ts';
import { runningInstaller } from '../model/installer.ts';
import { messageOf, notFound } from '../model/problem.ts';
import { parseUuid } from '../model/uuid.ts';
import { sameSecret } from '../platform/vault.ts';
import type { Services } from '../provisioning/services.ts';
import { nodes } from '../store/tables.ts';
import { sendFile } from './send-file.ts';
import type { Traffic } from './traffic.ts';

type Request = FastifyRequest<{ Params: { node: string; token: string } }>;

/** Well within the minute of silence after which agents hang up. */
const REASSURE_MS = 10_000;

async function sendImage(
  services: Services,
  traffic: Traffic,
  request: Request,
  reply: FastifyReply,
): Promise<unknown> {
  const uuid = parseUuid(request.params.node);
  const node = uuid && (await nodes.get(services.store.read, uuid));
  const token = node && (isWritingImage(node) || runningInstaller(node)) && node.image?.cached?.token;
  const wanted =
    token && sameSecret(services.vault.open(token), request.params.token) && wantedBy({ kit: services, node });
  if (!wanted) throw notFound('There is no such file.');

  // Another process may have prepared the deploy, and then this one has yet to fetch the image. Interim answers keep
  // the client waiting: 100 is the only one that the stock agent's HTTP library passes over.
  const reassuring = setInterval(() => request.raw.httpVersion === '1.1' && reply.raw.writeContinue(), REASSURE_MS);
  const entry = await services
    .shared(ImageCache)
    .obtain(wanted)
    .catch((error: unknown) => {
      traffic.note(uuid, { kind: 'http', severity: 'warning', message: `Cannot serve the image: ${messageOf(error)}` });
    })
    .finally(() => clearInterval(reassuring));
  // The cause names the source, which is not the machine's to know.
  if (!entry) return reply.code(502).send("The image could not be fetched. The node's journal says why.\n");
  const resumed = request.headers.range ? ` (${request.headers.range})` : '';
  traffic.note(uuid, { kind: 'http', message: `${request.ip} asked for the cached image${resumed}` });
  return sendFile(reply.header('cache-control', 'no-store'), await open(entry.path));
}

/** Adds nodes' cached images to a machines' listener. */
export function addImageRoutes(app: FastifyInstance, services: Services, traffic: Traffic): void {
  services.shared(ImageListeners).servers.push(app.server);
  // From now on it drops what has expired, even if nothing is deployed.
  services.shared(ImageCache);
  app.route({
    method: ['GET', 'HEAD'],
    url: '/cache/:node/:token/*',
    handler: (request: Request, reply) => sendImage(services, traffic, request, reply),
  });
}
