import * as z from 'zod';
import { proxyUrl } from '../../model/access.ts';
import { baseUrl, commaList, flag, integer } from '../../model/parse.ts';
import { optional, setting, text } from './declare.ts';

/** `swift` means the same as `http` for an image that has a URL. */
export const downloadSource: z.ZodType<'http' | 'local' | 'swift'> = z.enum(['http', 'local', 'swift']);

const folders = commaList.refine((paths) => paths.every((path) => path.startsWith('/')), 'must be absolute paths');

export const IMAGE_SETTINGS = {
  DEFAULT: {
    force_raw_images: setting(flag, 'false', 'Serve every cached image as a raw disk, even to our own agent.'),
  },
  agent: {
    image_download_source: setting(
      downloadSource,
      'http',
      "Where machines get an image: `http` from its URL, or `local` from the server's cache. An image in Glance comes from the cache, or with `swift` from a temporary URL.",
    ),
    image_precheck: setting(
      flag,
      'true',
      "Look at an image's URL before the machine reboots. Turn it off if only machines can reach images.",
    ),
    image_http_proxy: optional(proxyUrl, "The proxy for http images, where a node's driver_info names none."),
    image_https_proxy: optional(proxyUrl, 'The same for https images.'),
    image_no_proxy: optional(text, 'Hosts, domains and networks to reach without those proxies.'),
  },
  conductor: {
    file_url_allowed_paths: setting(
      folders,
      '',
      "Folders from which `file://` images may come, beside the data folder's `images`.",
    ),
  },
  deploy: {
    image_cache_url: optional(
      baseUrl,
      "Where machines fetch cached images, if not from this process's listener. Any netboot process can answer.",
    ),
    image_server_auth_strategy: setting(
      z.enum(['noauth', 'http_basic']),
      'noauth',
      "`http_basic` logs in to an image's server with the next two settings.",
    ),
    image_server_user: optional(text, 'The user for image servers.'),
    image_server_password: optional(text, 'Its password.'),
    image_server_auth_hosts: setting(
      commaList,
      '',
      "The only hosts that get this login. If empty, the host of any node's `image_source` does.",
    ),
  },
  pxe: {
    image_cache_size: setting(integer(1), '20480', 'MiB of images that each server process may cache.'),
    image_cache_ttl: setting(integer(1), '10080', 'Minutes after which an unused image leaves the cache.'),
  },
} as const;
