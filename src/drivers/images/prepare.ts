import { plan } from '../../conductor/step.ts';
import { Cloud } from '../../integrations/openstack/cloud.ts';
import { temporaryUrl } from '../../integrations/openstack/swift.ts';
import { isLocalFile } from '../../model/image.ts';
import type { JsonObject } from '../../model/json.ts';
import { conflict } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { OrderedImage } from '../../protocols/agent/image-info.ts';
import { imageNameOf, writeImageInfo } from '../../protocols/agent/image-info.ts';
import type { Call } from '../interfaces.ts';
import { cacheUrlOf } from './cache-url.ts';
import { fetchingOf, imageRequestOf, preparedFor } from './request.ts';
import { checkImage } from './steps.ts';

/** What a deploy does about its image before it touches the machine. */
export const PREPARE_IMAGE: readonly PlannedStep[] = [plan(checkImage, {}, { title: 'Check the image' })];

async function orderFor(call: Call): Promise<OrderedImage> {
  const { url, access, checksum, format } = imageRequestOf(call);
  const prepared = preparedFor(call.node, url);
  const cached = prepared?.cached;
  if (cached?.checksum) {
    // The machine is told nothing of the source, nor of the proxies and the login that lead there.
    const name = imageNameOf(url) + (cached.asRaw ? '.raw' : '');
    const format = cached.asRaw ? 'raw' : prepared?.format;
    return { url: cacheUrlOf(call, cached, name), checksum: cached.checksum, format, access: {} };
  }
  if (!checksum || isLocalFile(url)) throw conflict('image_source was changed during the deploy. Start it again.');
  const { kit, node } = call;
  const id = access.service && node.glance?.image?.id;
  // Signed only now, so that its time does not run out while the machine boots.
  const source = id
    ? { url: await temporaryUrl(kit.shared(Cloud), kit.settings.glance, id), access: fetchingOf(call, url).direct }
    : { url, access };
  return { ...source, checksum: prepared?.checksum ?? checksum, format: prepared?.format ?? format };
}

/** The part of `write_image`'s `image_info` that says what to fetch. */
export async function imageInfoFor(call: Call): Promise<JsonObject> {
  return { ...writeImageInfo(await orderFor(call)), node_uuid: call.node.uuid };
}
