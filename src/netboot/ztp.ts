/** What a switch's zero-touch provisioning fetches and reports over HTTP. A switch is known only by its address. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { matchedSwitch, takeProgress } from '../discovery/progress.ts';
import { wordFor } from '../discovery/rounds.ts';
import { configurationScript, discoveryScript, sonicDocument } from '../discovery/scripts.ts';
import { senderAt, sight } from '../discovery/sightings.ts';
import { SWITCH_PATHS } from '../model/dhcp-clients.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { parseIpv4 } from '../model/ipv4.ts';
import type { Mac } from '../model/mac.ts';
import { conflict, invalid, notFound, Problem } from '../model/problem.ts';
import { MAX_FINDME_BYTES, parseFindme, parseProgress } from '../protocols/findme.ts';
import { nodeWithMac } from '../provisioning/recognition.ts';
import type { Services } from '../provisioning/services.ts';
import { sightings } from '../store/discovery.ts';
import { originOf } from './http.ts';
import type { Traffic } from './traffic.ts';

export async function requireSender(services: Services, ip: string | undefined): Promise<{ mac: Mac; address: Ipv4 }> {
  const address = parseIpv4(ip ?? '');
  const mac = address === undefined ? undefined : await senderAt(services, address);
  if (address === undefined || !mac) throw new Problem('forbidden', `${ip} has no IPv4 lease to tell its MAC by.`);
  return { mac, address };
}

const bytesOf = ({ body }: FastifyRequest): Buffer => (Buffer.isBuffer(body) ? body : Buffer.alloc(0));

export function addZtpRoutes(app: FastifyInstance, services: Services, traffic: Traffic): void {
  const { store, settings } = services;
  const sender = (request: FastifyRequest): ReturnType<typeof requireSender> =>
    requireSender(services, request.ip).catch((error: unknown) => {
      if (error instanceof Problem)
        traffic.note(undefined, { kind: 'http', severity: 'warning', message: error.message });
      throw error;
    });

  // In a scope of their own, since their bodies are not JSON.
  void app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes));
    const small = { bodyLimit: MAX_FINDME_BYTES };

    scope.get(SWITCH_PATHS.script, (request) => discoveryScript(settings, originOf(request)));
    scope.get(SWITCH_PATHS.sonic, async (request) => sonicDocument(originOf(request) + SWITCH_PATHS.script));

    scope.post('/ztp/findme', small, async (request) => {
      const asking = { ...parseFindme(bytesOf(request)), ...(await sender(request)), waits: false };
      return wordFor({ status: (await sight(store, asking)) ? 'looking' : 'unmatched' });
    });

    scope.get('/ztp/findme', async (request) => {
      const { mac } = await sender(request);
      const device = await sightings.get(store.read, mac);
      if (device) return wordFor(device);
      const known = (await matchedSwitch(store.read, mac)) ?? (await nodeWithMac(store.read, mac));
      return wordFor({ status: known ? 'matched' : 'unmatched' });
    });

    scope.get('/ztp/configure', async (request) => {
      const { mac } = await sender(request);
      const known = await matchedSwitch(store.read, mac);
      if (!known) throw notFound('This device has not been matched with a switch.');
      return configurationScript(services, known, originOf(request)).catch(async (error: unknown) => {
        if (!(error instanceof Problem)) throw error;
        await takeProgress(services, mac, { kind: 'failed', text: error.message });
        throw conflict('The script cannot be made. See `rackwake switch show`.');
      });
    });

    scope.post('/ztp/status', small, async (request) => {
      const progress = parseProgress(String(bytesOf(request)));
      if (!progress) throw invalid('Send a line such as "installstatus configured".');
      await takeProgress(services, (await sender(request)).mac, progress);
      return 'done';
    });
  });
}
