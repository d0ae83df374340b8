/** A node's files once Glance has been asked. The rest of a deploy then sees URLs and checksums, as for any image. */
import { isSetUp } from '../../integrations/openstack/login.ts';
import type { Layout } from '../../model/disk-layout.ts';
import { layoutOf } from '../../model/disk-layout.ts';
import type { InstanceFile } from '../../model/glance.ts';
import { FILE_KEYS, referenceFor, withImage } from '../../model/glance.ts';
import { isArchive } from '../../model/image.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { problemsOf } from '../../model/problem.ts';
import { LISTENER } from '../boot/installer.ts';
import type { Call } from '../interfaces.ts';

/** Boot loaders have no token, so they get these from our listener. `part` is a key of `instance_info` or `driver_info`. */
export const bootFileUrl = ({ uuid }: Node, part: string): string => `${LISTENER}/glance/${uuid}/${part}`;

export const isGlanceBootFile = (url: string): boolean => url.startsWith(`${LISTENER}/glance/`);

/** The same URL for one who reaches our listener at `origin`. Any other is left alone. */
export const reachedAt = (origin: () => string, url: string): string =>
  isGlanceBootFile(url) ? origin() + url.slice(LISTENER.length) : url;

/** The files that the node's deploy reads. The image comes first, since its properties may name the others. */
export function filesOf({ deploy_interface, instance_info }: Node): InstanceFile[] {
  if (deploy_interface === 'direct') return isArchive(instance_info) ? ['image', 'template'] : ['image'];
  if (deploy_interface === 'ramdisk') return instance_info.boot_iso ? [] : ['image', 'kernel', 'ramdisk'];
  return ['anaconda', 'kickstart'].includes(deploy_interface) ? (Object.keys(FILE_KEYS) as InstanceFile[]) : [];
}

/** What depends on Glance's answers cannot be checked until the deploy's first step has them. */
export const needsGlance = ({ kit, node }: Call): boolean =>
  isSetUp(kit.settings.glance) && filesOf(node).some((file) => referenceFor(node.instance_info, file));

/** What a check of the node's files objects to, unless it has to wait for those answers. */
export const fileProblems = (call: Call, check: () => unknown): string[] =>
  needsGlance(call) ? [] : problemsOf(check);

/** `info` is the node's `instance_info`, masked or revealed. A reference that has changed since stays as it is. */
export function resolvedInfo(node: Node, info: JsonObject = node.instance_info): JsonObject {
  let resolved = info;
  for (const file of node.glance ? (Object.keys(FILE_KEYS) as InstanceFile[]) : []) {
    const found = node.glance?.[file];
    if (!found || found.reference !== referenceFor(resolved, file)) continue;
    const url = file === 'kernel' || file === 'ramdisk' ? bootFileUrl(node, file) : found.url;
    resolved = file === 'image' ? withImage(resolved, found) : { ...resolved, [FILE_KEYS[file][0]]: url };
  }
  return resolved;
}

export const resolvedNode = (node: Node): Node => ({ ...node, instance_info: resolvedInfo(node) });

export const instanceLayoutOf = (node: Node): Layout | undefined => layoutOf(resolvedNode(node));

/** With its secrets in the clear. */
export const instanceInfoOf = ({ kit, node }: Call): JsonObject =>
  resolvedInfo(node, kit.vault.reveal(node).instance_info);
