/** Where the machine gets the installer and the OS. */

import { sourceAt } from '../../artifacts/sources.ts';
import { proxyFor } from '../../model/access.ts';
import type { Checksum } from '../../model/checksum.ts';
import type { PreparedImage } from '../../model/image.ts';
import { isLocalFile } from '../../model/image.ts';
import { invalid } from '../../model/problem.ts';
import { maskUrls } from '../../model/secrets.ts';
import { newToken } from '../../platform/vault.ts';
import { showUrl } from '../../protocols/http.ts';
import { INSTALLER_FILES, installerUrl, LISTENER } from '../boot/installer.ts';
import { isGlanceBootFile } from '../glance/resolved.ts';
import { cacheKeyOf } from '../images/cache-folder.ts';
import { fetchingOf } from '../images/request.ts';
import { resolveChecksum } from '../images/sources.ts';
import type { Call } from '../interfaces.ts';
import type { Findings } from './findings.ts';
import { namingOf } from './live-image.ts';
import type { InstallOrder } from './order.ts';
import { assertParts, mayBeTree } from './order.ts';
import { assertHolds, inTree, probe } from './probe.ts';

/** What the kickstart installs from. */
export interface Payload {
  readonly kind: 'liveimg' | 'repository';
  /** As the machine is to ask for it. */
  readonly url: string;
  readonly sha256?: string | undefined;
  /** Its source, if we pass it on. */
  readonly relayed?: string;
  /** Set if it comes from our cache. */
  readonly cached?: PreparedImage;
}

interface InstallerFiles {
  readonly kernel: string;
  readonly ramdisk: string;
  readonly source: readonly string[];
  /** The second stage's source, if we pass it on. */
  readonly relayed: string | undefined;
}

/** Where Anaconda's ramdisk looks for the second stage, below `inst.stage2`. */
export const STAGE2_PATHS: readonly string[] = ['images/install.img', 'LiveOS/squashfs.img'];

const GUESSED = `${LISTENER}/unknown`;

/** The same URL, as one word to a shell, a kickstart and a boot loader. */
export function asWord(url: string): string {
  const { origin, pathname } = new URL(url);
  if (/[^\w.:/[\]-]/.test(origin)) throw invalid(`${showUrl(url)} has characters that no host name has.`);
  const encode = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return origin + pathname.replace(/[^\w@%+=:,./-]/g, encode);
}

const hasSecret = (url: string): boolean => {
  const { username, password, search } = new URL(url);
  return Boolean(username || password || search);
};

function treeUrl(url: string): string {
  if (!hasSecret(url)) return asWord(url);
  throw invalid(
    `${showUrl(url)} goes on the kernel's command line, which anyone can fetch, so it may have no login or query.`,
  );
}

async function liveImage(call: Call, order: InstallOrder, head: Buffer | undefined, token: string): Promise<Payload> {
  const { kit, node, signal = new AbortController().signal } = call;
  const { image: url } = order;
  const { access, local, precheck } = fetchingOf(call, url);
  const { ending, misleads } = namingOf(url, head);
  const image = { url, access, checksum: order.checksum, format: undefined };
  const checksum: Checksum | undefined = order.checksum && (await resolveChecksum(kit, image, signal));
  const sha256 = checksum?.algorithm === 'sha256' ? checksum.digest : undefined;
  const name = INSTALLER_FILES.image + ending;

  // Anaconda knows SHA-256 alone, so any other checksum is checked on the way into the cache.
  if (checksum && (!sha256 || (local && !isLocalFile(url)))) {
    const key = newToken();
    const origin = kit.settings.deploy.image_cache_url ?? LISTENER;
    const copy = { key: cacheKeyOf(image, checksum), asRaw: false, token: kit.vault.seal(key), checksum: null };
    const unknown = { format: 'raw', compression: null, fileSize: null, diskSize: null } as const;
    const cached = { ...unknown, url: maskUrls(url), checksum, cached: copy };
    return { kind: 'liveimg', url: `${origin}/cache/${node.uuid}/${key}/${name}`, sha256, cached };
  }
  const needsProxy = precheck && proxyFor(new URL(url), access);
  return local || hasSecret(url) || access.login || access.service || needsProxy || misleads
    ? { kind: 'liveimg', url: installerUrl(LISTENER, node.uuid, token, name), sha256, relayed: url }
    : { kind: 'liveimg', url: asWord(url), sha256 };
}

/** If the image is at fault the answer is a guess, with which the template's faults can still be found. */
export async function findPayload(
  call: Call,
  order: InstallOrder,
  token: string,
  findings: Findings,
): Promise<Payload> {
  const { image } = order;
  const payload = await findings.attempt(async (): Promise<Payload> => {
    const found = await probe(call, image, 'image_source');
    if (found.kind === 'file') return liveImage(call, order, found.head, token);
    await assertHolds(call, image, ['repodata/repomd.xml', '.treeinfo'], 'a repository');
    return { kind: 'repository', url: treeUrl(image) };
  });
  if (payload?.kind === 'liveimg' && !order.checksum)
    findings.warnings.push('instance_info has no image_checksum, so a damaged image would be installed as it is.');
  return payload ?? { kind: mayBeTree(image) ? 'repository' : 'liveimg', url: GUESSED };
}

async function secondStage(call: Call, url: string): Promise<{ tree?: string; relayed?: string }> {
  const found = await probe(call, url, 'stage2');
  if (found.kind === 'tree') {
    await assertHolds(call, url, ['.treeinfo', ...STAGE2_PATHS], 'an installation tree');
    return { tree: treeUrl(url) };
  }
  if (found.head) return { relayed: url };
  // We may not be able to reach it, but the machine can find it from its tree.
  const path = STAGE2_PATHS.find((each) => url.endsWith(`/${each}`));
  return path ? { tree: treeUrl(url.slice(0, -path.length)) } : { relayed: url };
}

/** `undefined` if it has a fault, or depends on an image that has one. */
export async function findInstaller(
  call: Call,
  order: InstallOrder,
  payload: Payload,
  findings: Findings,
): Promise<InstallerFiles | undefined> {
  const { stage2: named } = order;
  const repository = payload.kind === 'repository' ? payload.url : undefined;
  const stage2 = named === undefined ? {} : await findings.attempt(() => secondStage(call, named));
  const tree = stage2 && (stage2.tree ?? (repository === GUESSED ? undefined : repository));
  const kernel = order.kernel ?? (tree && inTree(tree, 'images/pxeboot/vmlinuz'));
  const ramdisk = order.ramdisk ?? (tree && inTree(tree, 'images/pxeboot/initrd.img'));
  if (stage2 && !tree && !repository) await findings.attempt(() => assertParts((part) => order[part] !== undefined));

  const seen = [kernel, ramdisk].flatMap((url) =>
    url && !isGlanceBootFile(url) && fetchingOf(call, url).precheck ? [url] : [],
  );
  for (const url of seen) await findings.attempt(() => sourceAt(url, call.signal));
  if (!stage2 || !kernel || !ramdisk) return undefined;
  const source = [
    ...(repository ? [`inst.repo=${repository}`] : []),
    ...(stage2.tree ? [`inst.stage2=${stage2.tree}`] : []),
  ];
  return { kernel, ramdisk, source, relayed: stage2.relayed };
}
