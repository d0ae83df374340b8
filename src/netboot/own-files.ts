/** The operator's own files, under `[deploy] http_root` and `[pxe] tftp_root`. */
import { open, realpath } from 'node:fs/promises';
import { relative } from 'node:path';
import { unescape as decodePercents } from 'node:querystring';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Source } from '../artifacts/sources.ts';
import { parseMac } from '../model/mac.ts';
import type { DataFolder } from '../platform/data-folder.ts';
import { isInside } from '../platform/files.ts';
import type { Services } from '../provisioning/services.ts';
import { findBelow, partsOf, sendFile } from './send-file.ts';
import type { Traffic } from './traffic.ts';

/** Links are followed only while they stay inside the root. A root that holds the data folder does not expose it. */
async function findOwn(root: string, name: string, folder: DataFolder): Promise<Source | undefined> {
  const parts = partsOf(name);
  if (!parts) return undefined;
  try {
    const [top, data, path] = await Promise.all([
      realpath(root),
      realpath(folder.root),
      realpath([root, ...parts].join('/')),
    ]);
    if (!isInside(top, path) || (isInside(data, path) && !isInside(data, top))) return undefined;
    return await findBelow(top, relative(top, path));
  } catch {
    // A stranger chose the name, and learns no more than that there is nothing to be had under it.
    return undefined;
  }
}

const withoutPrefix = (name: string, prefix: string): string =>
  isInside(prefix, name) ? name.slice(prefix.length) : name;

/** Boot configurations made for Ironic name files by their whole path, and Windows's loaders use backslashes. */
export async function findOwnForTftp({ settings, folder }: Services, name: string): Promise<Source | undefined> {
  const root = settings.pxe.tftp_root;
  return root ? findOwn(root, withoutPrefix(name.replaceAll('\\', '/'), root), folder) : undefined;
}

/** An `images` or `boot` folder is common under an `http_root`, so those paths are shared with our own routes. */
function mayBeOwn({ method, is404, routeOptions, url }: FastifyRequest): boolean {
  if (method !== 'GET' && method !== 'HEAD') return false;
  if (is404 || ['/images/*', '/loaders/*'].includes(routeOptions.url ?? '')) return true;
  return url.startsWith('/boot/') && !parseMac(decodePercents(url.split('/')[2] ?? ''));
}

/** Serves `http_root` on the machines' listener, at `/` and under the path of `http_url`. */
export function addOwnFiles(app: FastifyInstance, { settings, folder }: Services, traffic: Traffic): void {
  const { http_root, http_url } = settings.deploy;
  if (!http_root) return;
  const prefix = http_url ? decodePercents(new URL(http_url).pathname) : '/';
  app.addHook('onRequest', async (request, reply) => {
    if (!mayBeOwn(request)) return undefined;
    const name = decodePercents(request.originalUrl.split('?', 1)[0] ?? '');
    const file = await findOwn(http_root, withoutPrefix(name, prefix), folder);
    if (!file) return undefined;
    traffic.noteFrom(request.ip, { kind: 'http', message: `Asked for ${name}` });
    return sendFile(reply, await open(file.location));
  });
}
