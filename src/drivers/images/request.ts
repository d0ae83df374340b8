/** What a node and the settings say about its image. */

import * as z from 'zod';
import type { Access, Login } from '../../model/access.ts';
import { proxyUrl } from '../../model/access.ts';
import type { PreparedImage, ReachableImage } from '../../model/image.ts';
import { imageOf, isLocalFile } from '../../model/image.ts';
import type { Node, NodeInfo } from '../../model/node.ts';
import { flag, parse } from '../../model/parse.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { maskUrls } from '../../model/secrets.ts';
import { downloadSource } from '../../platform/settings/images.ts';
import type { Settings } from '../../platform/settings.ts';
import { glanceAccess } from '../glance/look-up.ts';
import { needsGlance, resolvedInfo } from '../glance/resolved.ts';
import type { Call } from '../interfaces.ts';

export interface ImageRequest extends ReachableImage {
  /** The machine is to get it from our cache, whatever it turns out to be. */
  readonly local: boolean;
  /** The server looks at it before the machine reboots. */
  readonly precheck: boolean;
  /** The node boots a ramdisk that may not be ours. */
  readonly otherAgent: boolean;
}

const choices = z.object({ image_download_source: downloadSource.nullish(), image_precheck: flag.nullish() });
/** An empty one turns off the proxy of the settings. */
const proxy = z.preprocess((value) => (value === '' ? null : value), proxyUrl.nullish());
const driverFields = choices.extend({
  image_http_proxy: proxy,
  image_https_proxy: proxy,
  image_no_proxy: z.string().nullish(),
});

const OWN_RAMDISK = /^(deploy_ramdisk|(\w+_)?deploy_iso)$/;

function loginFor(url: string, { deploy }: Settings): Login | undefined {
  if (deploy.image_server_auth_strategy === 'noauth' || isLocalFile(url)) return undefined;
  const { image_server_user: user, image_server_password: password, image_server_auth_hosts: hosts } = deploy;
  if (!user || !password)
    throw invalid('[deploy] image_server_auth_strategy needs both image_server_user and image_server_password.');
  const { origin, host, hostname, username } = new URL(url);
  const listed = hosts.length === 0 || hosts.some((each) => [host, hostname].includes(each.toLowerCase()));
  return listed && !username ? { origin, user, password } : undefined;
}

type Fetching = Pick<ImageRequest, 'access' | 'local' | 'precheck'>;

/** `direct` is how a machine would get at a URL that needs no token of ours. */
function fetching(
  { kit, node }: Call,
  { driver_info, instance_info }: NodeInfo,
  url: string,
): Fetching & { readonly direct: Access } {
  const { settings } = kit;
  const driver = parse(driverFields, driver_info, 'driver_info');
  const instance = parse(choices, instance_info, 'instance_info');
  const standard = settings.agent;
  const chosen = (key: 'image_http_proxy' | 'image_https_proxy'): string | undefined =>
    driver[key] === undefined ? standard[key] : (driver[key] ?? undefined);
  const isInGlance = Object.values(node.glance ?? {}).some((image) => image.url === url);
  const direct: Access = {
    httpProxy: chosen('image_http_proxy'),
    httpsProxy: chosen('image_https_proxy'),
    noProxy: driver.image_no_proxy ?? standard.image_no_proxy,
    login: isInGlance ? undefined : loginFor(url, settings),
  };
  const source = instance.image_download_source ?? driver.image_download_source ?? standard.image_download_source;
  // A machine has no token, so it gets an image of Glance's from Swift or from us.
  const local = source === 'local' || isLocalFile(url) || (isInGlance && source !== 'swift');
  return {
    access: isInGlance ? glanceAccess(kit, url) : direct,
    direct,
    local,
    precheck: local || (instance.image_precheck ?? driver.image_precheck ?? standard.image_precheck),
  };
}

/** How any file that a node's deploy needs is to be fetched. */
export const fetchingOf = (call: Call, url: string): ReturnType<typeof fetching> =>
  fetching(call, call.kit.vault.reveal(call.node), url);

export function imageRequestOf(call: Call): ImageRequest {
  const info = call.kit.vault.reveal(call.node);
  const { driver_info, instance_info } = info;
  const image = imageOf(resolvedInfo(call.node, instance_info));
  const { access, local, precheck } = fetching(call, info, image.url);
  const onlyHere = image.checksum && 'url' in image.checksum && isLocalFile(image.checksum.url);
  return {
    ...image,
    access,
    local,
    precheck: onlyHere || precheck,
    otherAgent: Object.entries(driver_info).some(([key, value]) => value && OWN_RAMDISK.test(key)),
  };
}

/** What was found out about the image at that URL. A node keeps its last deploy's findings. */
export const preparedFor = ({ image }: Node, url: string): PreparedImage | undefined =>
  image?.url === maskUrls(url) ? image : undefined;

/** What can be seen to be wrong with the node's image without asking its server. */
export function imageProblems(call: Call): string[] {
  const { driver_info, instance_info } = call.kit.vault.reveal(call.node);
  const isPending = needsGlance(call);
  const inFields = [
    ...(isPending ? [] : problemsOf(() => imageOf(instance_info))),
    ...problemsOf(() => parse(choices, instance_info, 'instance_info')),
    ...problemsOf(() => parse(driverFields, driver_info, 'driver_info')),
  ];
  return inFields.length > 0 || isPending ? inFields : problemsOf(() => imageRequestOf(call));
}
