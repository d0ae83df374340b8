import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { MediaDesk } from '../drivers/media/desk.ts';
import { holdsInstance, imageOf, keyOf } from '../drivers/media/disc.ts';
import { messageOf, notFound } from '../model/problem.ts';
import { parseUuid } from '../model/uuid.ts';
import { sameSecret } from '../platform/vault.ts';
import type { Services } from '../provisioning/services.ts';
import { nodes } from '../store/tables.ts';
import { sendPieces } from './send-file.ts';
import type { Traffic } from './traffic.ts';

type Request = FastifyRequest<{ Params: { node: string; key: string } }>;

async function sendDisc(services: Services, traffic: Traffic, request: Request, reply: FastifyReply): Promise<unknown> {
  const { params } = request;
  const uuid = parseUuid(params.node);
  const node = uuid && (await nodes.get(services.store.read, uuid));
  const disc =
    node &&
    services.cluster.paused === undefined &&
    (node.netboot !== null || holdsInstance({ kit: services, node })) &&
    node.media_inserted_at &&
    node.boot_disc;
  if (!disc || !sameSecret(keyOf(services, disc), params.key)) throw notFound('There is no such file.');

  function report(error: unknown): void {
    traffic.note(uuid, { kind: 'http', severity: 'warning', message: `Cannot serve the CD: ${messageOf(error)}` });
  }
  const pieces = await imageOf(services, disc, node.instance_media).catch((error: unknown) => {
    report(error);
    throw error;
  });
  traffic.note(
    uuid,
    { kind: 'http', message: `${request.ip} is reading the virtual CD`, detail: { stage: 'kernel' } },
    node.boot_prepared_at,
  );

  reply.headers({ etag: `"${disc.id}"` });
  return sendPieces(reply, pieces, report);
}

/** Adds nodes' virtual CDs to a machines' listener. */
export function addMediaRoutes(app: FastifyInstance, services: Services, traffic: Traffic): void {
  app.route({
    method: ['GET', 'HEAD'],
    url: '/media/:node/:key/:name',
    handler: (request: Request, reply) => sendDisc(services, traffic, request, reply),
  });
  services.shared(MediaDesk).listeners.push(app.server);
}
