/** An installer's kickstart, and the files that we pass on to it. They answer only while it runs. */

import { Readable } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { STAGE2_PATHS } from '../drivers/anaconda/sources.ts';
import { INSTALLER_FILES, installerKey, LISTENER } from '../drivers/boot/installer.ts';
import { fetchingOf } from '../drivers/images/request.ts';
import { CACHER, sourceFile } from '../drivers/images/sources.ts';
import type { Installer } from '../model/installer.ts';
import { runningInstaller } from '../model/installer.ts';
import type { Node } from '../model/node.ts';
import { messageOf, notFound } from '../model/problem.ts';
import { parseUuid } from '../model/uuid.ts';
import { sameSecret } from '../platform/vault.ts';
import { noteFetch } from '../provisioning/installers.ts';
import type { Services } from '../provisioning/services.ts';
import { nodes } from '../store/tables.ts';
import { originOf } from './http.ts';
import type { Traffic } from './traffic.ts';

type Request = FastifyRequest<{ Params: { node: string; key: string; '*': string } }>;

/** Anaconda takes `inst.stage2` for a folder, and looks below it. */
const STAGE2_NAMES = [INSTALLER_FILES.stage2, ...STAGE2_PATHS.map((path) => `${INSTALLER_FILES.stage2}/${path}`)];

function fileNamed(name: string): Installer['fetched'][number] | undefined {
  if (name === INSTALLER_FILES.kickstart) return 'kickstart';
  if (STAGE2_NAMES.includes(name)) return 'stage2';
  return name.startsWith(`${INSTALLER_FILES.image}.`) ? 'image' : undefined;
}

async function relay(
  kit: Services,
  node: Node,
  url: string,
  reply: FastifyReply,
  failed: (error: unknown) => void,
): Promise<FastifyReply> {
  const gone = new AbortController();
  reply.raw.once('close', () => gone.abort());
  const report = (error: unknown): undefined => void (gone.signal.aborted || failed(error));
  const source = { url, access: fetchingOf({ kit, node }, url).access, checksum: undefined, format: undefined };
  const bytes = sourceFile(kit, source, CACHER).read(gone.signal, (size) => {
    if (!reply.raw.headersSent) reply.header('content-length', size);
  });
  const chunks = bytes[Symbol.asyncIterator]();
  // The status and the length are known only once the source has answered.
  const first = await chunks.next().catch(report);
  if (!first) return reply.code(502).send("The file could not be fetched. The node's journal says why.\n");
  reply.type('application/octet-stream');
  if (first.done || reply.request.method === 'HEAD') {
    await chunks.return?.(undefined);
    return reply.send();
  }
  const body = Readable.from({ [Symbol.asyncIterator]: () => chunks }, { objectMode: false });
  body.unshift(first.value);
  return reply.send(body.on('error', report));
}

async function send(services: Services, traffic: Traffic, request: Request, reply: FastifyReply): Promise<unknown> {
  const { store, vault, cluster, settings } = services;
  const { params } = request;
  const uuid = parseUuid(params.node);
  const node = uuid && (await nodes.get(store.read, uuid));
  const installer = node && cluster.paused === undefined && runningInstaller(node);
  const file = installer && sameSecret(installerKey(vault.open(installer.token)), params.key) && fileNamed(params['*']);
  const sealed = file && (file === 'kickstart' ? installer.kickstart : installer.relayed[file]);
  if (!sealed) throw notFound('There is no such file.');

  traffic.note(
    uuid,
    { kind: 'http', message: `${request.ip} asked for the installer's ${file}`, detail: { stage: 'lookup' } },
    node.boot_prepared_at,
  );
  await noteFetch(services, node, file);
  reply.header('cache-control', 'no-store');
  if (file !== 'kickstart') {
    return relay(services, node, vault.open(sealed), reply, (error) =>
      traffic.note(uuid, {
        kind: 'http',
        severity: 'warning',
        message: `Cannot serve the ${file}: ${messageOf(error)}`,
      }),
    );
  }
  const outside = node.boot_disc && settings.deploy.external_callback_url;
  return vault.open(sealed).replaceAll(LISTENER, () => outside ?? originOf(request));
}

export function addInstallerRoutes(app: FastifyInstance, services: Services, traffic: Traffic): void {
  app.route({
    method: ['GET', 'HEAD'],
    url: '/install/:node/:key/*',
    handler: (request: Request, reply) => send(services, traffic, request, reply),
  });
}
