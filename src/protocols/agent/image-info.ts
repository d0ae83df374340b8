/** What `write_image` is told about the image, in the words of Ironic and ironic-python-agent. */
import * as z from 'zod';
import { proxyUrl } from '../../model/access.ts';
import { pathOf } from '../../model/checksum.ts';
import type { Image, ReachableImage } from '../../model/image.ts';
import { imageOf, isLocalFile } from '../../model/image.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { httpUrl, parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';

const words = z.string().nullish();

const imageInfo = z.object({
  id: z.string(),
  urls: z.tuple([httpUrl], z.string()),
  os_hash_algo: words,
  os_hash_value: words,
  checksum: words,
  disk_format: words,
  proxies: z.object({ http: proxyUrl.optional(), https: proxyUrl.optional() }).nullish(),
  no_proxy: words,
  image_server_auth_strategy: z.enum(['', 'noauth', 'http_basic']).nullish(),
  image_server_user: words,
  image_server_password: words,
});

/** An image that an agent can fetch and check. */
export type OrderedImage = ReachableImage & { readonly checksum: NonNullable<Image['checksum']> };

export function readImageInfo(image_info: Json | undefined): OrderedImage & { readonly name: string } {
  const info = parse(imageInfo, image_info, 'image_info');
  const { url, checksum, format } = imageOf({
    image_source: info.urls[0],
    image_os_hash_algo: info.os_hash_algo ?? null,
    image_os_hash_value: info.os_hash_value ?? null,
    image_checksum: info.checksum ?? null,
    ...(info.disk_format === 'archive' ? { image_type: 'archive' } : { image_disk_format: info.disk_format ?? null }),
  });
  if (!checksum || ('url' in checksum && isLocalFile(checksum.url)))
    throw invalid('The checksum file of image_info must be at an http or https URL.');
  const login =
    info.image_server_auth_strategy === 'http_basic'
      ? { origin: new URL(url).origin, user: info.image_server_user ?? '', password: info.image_server_password ?? '' }
      : undefined;
  const access = {
    httpProxy: info.proxies?.http,
    httpsProxy: info.proxies?.https,
    noProxy: info.no_proxy ?? '',
    login,
  };
  // Ironic's id is the end of the URL, with its query, which may hold a signature.
  return { url, checksum, format, access, name: info.id.replace(/\?.*/s, '') };
}

/** The stock agent makes a file of that name. */
export const imageNameOf = (url: string): string =>
  (pathOf(url).at(-1) ?? '').replace(/[^\w.+-]|^\./g, '_').slice(-100) || 'image';

function checksumInfo(checksum: OrderedImage['checksum']): JsonObject {
  if ('digest' in checksum) return { os_hash_algo: checksum.algorithm, os_hash_value: checksum.digest };
  return checksum.declared
    ? { os_hash_algo: checksum.declared, os_hash_value: checksum.url }
    : { checksum: checksum.url };
}

export function writeImageInfo({ url, checksum, format, access }: OrderedImage): JsonObject {
  const { httpProxy, httpsProxy, noProxy, login } = access;
  const proxies = { ...(httpProxy && { http: httpProxy }), ...(httpsProxy && { https: httpsProxy }) };
  return {
    id: imageNameOf(url),
    urls: [url],
    ...checksumInfo(checksum),
    disk_format: format ?? null,
    container_format: 'bare',
    stream_raw_images: true,
    ...((httpProxy || httpsProxy) && { proxies, ...(noProxy && { no_proxy: noProxy }) }),
    ...(login && {
      image_server_auth_strategy: 'http_basic',
      image_server_user: login.user,
      image_server_password: login.password,
    }),
  };
}
