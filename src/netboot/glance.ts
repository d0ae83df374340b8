/** Kernels and ramdisks that are in Glance. They pass through the cache, which checks them and can send ranges. */
import { open } from 'node:fs/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { BoundedMap } from '../auth/bounded-map.ts';
import { AGENT_FILES } from '../drivers/boot/agent-boot.ts';
import { runsDiskless } from '../drivers/boot/diskless.ts';
import { glanceAccess } from '../drivers/glance/look-up.ts';
import { ImageCache } from '../drivers/images/cache.ts';
import { cacheKeyOf } from '../drivers/images/cache-folder.ts';
import { Cloud } from '../integrations/openstack/cloud.ts';
import { findImage } from '../integrations/openstack/glance.ts';
import { isSetUp } from '../integrations/openstack/login.ts';
import type { GlanceImage } from '../model/glance.ts';
import { referenceIn } from '../model/glance.ts';
import type { Node } from '../model/node.ts';
import { messageOf, notFound, upstream } from '../model/problem.ts';
import { hasRun } from '../model/states.ts';
import { parseUuid } from '../model/uuid.ts';
import type { Services } from '../provisioning/services.ts';
import { nodes } from '../store/tables.ts';
import { sendFile } from './send-file.ts';
import type { Traffic } from './traffic.ts';

type Request = FastifyRequest<{ Params: { node: string; part: string } }>;

/** A virtual CD is read in thousands of ranges, and a stranger must not be able to keep Glance busy. */
const REMEMBER_MS = 10_000;

export function addGlanceRoutes(app: FastifyInstance, kit: Services, traffic: Traffic): void {
  if (!isSetUp(kit.settings.glance)) return;
  const recent = new BoundedMap<string, { readonly image: Promise<GlanceImage>; readonly until: number }>(1000);

  /** A node's owner can write its `driver_info`, so the image must be one that the owner may see. */
  function agentFile(reference: string, project: string | null): Promise<GlanceImage> {
    const key = JSON.stringify([reference, project]);
    const known = recent.get(key);
    if (known && Date.now() < known.until) return known.image;
    const image = findImage(kit.shared(Cloud).session('glance'), reference, { project });
    recent.set(key, { image, until: Date.now() + REMEMBER_MS });
    return image;
  }

  function imageFor(node: Node, part: string): GlanceImage | Promise<GlanceImage> | undefined {
    const isAtWork = hasRun(node.provision_state);
    if (part === 'kernel' || part === 'ramdisk')
      return isAtWork || runsDiskless({ kit, node }) ? node.glance?.[part] : undefined;
    const reference = isAtWork && AGENT_FILES.includes(part) && referenceIn(node.driver_info[part]);
    return reference ? agentFile(reference, node.owner) : undefined;
  }

  async function cached({ id, url, checksum }: GlanceImage): Promise<string> {
    if (!checksum) throw upstream(`Glance has no checksum of the image ${id}.`);
    const image = { url, checksum, format: undefined, access: glanceAccess(kit, url) };
    const wanted = { key: cacheKeyOf(image, checksum), asRaw: false, image, checksum };
    return (await kit.shared(ImageCache).obtain(wanted)).path;
  }

  async function send({ params: { node: ident, part } }: Request, reply: FastifyReply): Promise<unknown> {
    const uuid = parseUuid(ident);
    const node = uuid && (await nodes.get(kit.store.read, uuid));
    const image = node && imageFor(node, part);
    if (!image) throw notFound('There is no such file.');
    const path = await Promise.resolve(image)
      .then(cached)
      .catch((error: unknown) => {
        traffic.note(uuid, {
          kind: 'http',
          severity: 'warning',
          message: `Cannot serve the ${part}: ${messageOf(error)}`,
        });
      });
    if (!path) return reply.code(502).send("The file could not be fetched. The node's journal says why.\n");
    return sendFile(reply.header('cache-control', 'no-store'), await open(path));
  }

  app.route({ method: ['GET', 'HEAD'], url: '/glance/:node/:part', handler: send });
}
