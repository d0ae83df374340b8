import { finished } from 'node:stream/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { withFirmwareFile } from '../drivers/firmware/download.ts';
import { imageOnTicket } from '../drivers/firmware/relay.ts';
import { messageOf, notFound, Problem } from '../model/problem.ts';
import type { Services } from '../provisioning/services.ts';
import { sendFile } from './send-file.ts';

type Request = FastifyRequest<{ Params: { '*': string } }>;

/** Adds firmware and tools to a machines' listener. No byte is sent before the whole file has been checked. */
export function addFirmwareRoutes(app: FastifyInstance, kit: Services): void {
  async function handler(request: Request, reply: FastifyReply): Promise<unknown> {
    const image = imageOnTicket(kit, request.params['*'].split('/')[0] ?? '');
    if (!image) throw notFound('There is no such file.');
    try {
      await withFirmwareFile({ kit }, image, async (_, file) => {
        void sendFile(reply.header('cache-control', 'no-store'), file).catch(() => reply.raw.destroy());
        await finished(reply.raw).catch(() => {});
      });
      return reply;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      // The cause names the source, which is not the caller's to know.
      kit.log.warn(`Cannot serve a firmware file: ${messageOf(error)}`);
      return reply.code(502).send("The file could not be fetched. The server's log says why.\n");
    }
  }
  app.route({ method: ['GET', 'HEAD'], url: '/firmware/*', handler });
}
