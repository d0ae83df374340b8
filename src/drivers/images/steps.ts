import { plan } from '../../conductor/step.ts';
import { Cloud } from '../../integrations/openstack/cloud.ts';
import { temporaryUrl } from '../../integrations/openstack/swift.ts';
import type { CachedImage, ImageFacts, PreparedImage } from '../../model/image.ts';
import type { Prospect } from '../../model/image-fit.ts';
import { fitProblems, forecastDisk } from '../../model/image-fit.ts';
import type { Node } from '../../model/node.ts';
import { conflict, isOutage, Problem, problemsOf } from '../../model/problem.ts';
import { maskUrls } from '../../model/secrets.ts';
import { formatSize } from '../../model/size.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { sleep } from '../../platform/clock.ts';
import { newToken } from '../../platform/vault.ts';
import { showUrl } from '../../protocols/http.ts';
import { readFacts } from '../../store/facts.ts';
import { runs } from '../../store/tables.ts';
import { lookedUp } from '../glance/look-up.ts';
import { resolvedNode } from '../glance/resolved.ts';
import type { Call, DriverStep, Kit } from '../interfaces.ts';
import type { Wanted } from './cache.ts';
import { ImageCache } from './cache.ts';
import { cacheKeyOf } from './cache-folder.ts';
import { cacheOrigin } from './cache-url.ts';
import type { Findings } from './examine.ts';
import { Examiner } from './examine.ts';
import type { ImageRequest } from './request.ts';
import { imageRequestOf, preparedFor } from './request.ts';

const POLL_MS = 3000;
/** A copy that is there, or nearly, is worth waiting for within the step. */
const LINGER_MS = 1500;

/** The agent's tasks lie inside the arguments of other steps, at a depth that is those steps' own affair. */
export async function buildsRaid({ store }: Kit, node: Node): Promise<boolean> {
  const run = await runs.find(store.read, { node_uuid: node.uuid, lane: 'provision' });
  return JSON.stringify(run?.steps ?? []).includes('"interface":"raid"');
}

/** The stock agent cannot unpack gzip, xz or zstd, and holds a whole qcow2 in memory where it could stream a raw disk. */
function routeOf({ local, otherAgent }: ImageRequest, facts: ImageFacts, forceRaw: boolean): 'url' | 'copy' | 'raw' {
  if (!local && !(otherAgent && facts.compression)) return 'url';
  const isReady = facts.format === 'archive' || (facts.format === 'raw' && !facts.compression);
  return (otherAgent || forceRaw) && !isReady ? 'raw' : 'copy';
}

function describe({ url, format, compression, fileSize, diskSize, checksum }: PreparedImage): string {
  const sizes = [fileSize && `${formatSize(fileSize)} to fetch`, diskSize && `${formatSize(diskSize)} on the disk`];
  const traits = [compression ? `${format} in ${compression}` : format, ...sizes.filter(Boolean)];
  return `${showUrl(url)} is ${traits.join(', ')}, and must have the ${checksum.algorithm} checksum ${checksum.digest}`;
}

interface Verdict extends Findings {
  readonly request: ImageRequest;
  readonly route: ReturnType<typeof routeOf>;
  readonly prospect: Prospect;
}

/** All that can be found out about the node's image, and its fit, without the machine. */
export async function judgeImage({ kit, node }: Call, mayBuildRaid = false): Promise<Verdict> {
  const request = imageRequestOf({ kit, node });
  const found: Findings = request.precheck ? await kit.shared(Examiner).examine(request) : { problems: [] };
  const route = found.facts ? routeOf(request, found.facts, kit.settings.DEFAULT.force_raw_images) : 'url';
  const prospect = {
    node: resolvedNode(node),
    inventory: (await readFacts(kit.store.read, node.uuid, 'inventory'))?.inventory,
    buildsRaid: mayBuildRaid || (await buildsRaid(kit, node)),
    imageSize: found.facts?.diskSize ?? null,
  };
  const unserved = route === 'url' ? [] : problemsOf(() => cacheOrigin({ kit, node }));
  return { ...found, request, route, prospect, problems: [...found.problems, ...fitProblems(prospect), ...unserved] };
}

/** The same ahead of any deploy. Cleaning or a deploy template may yet change the disks. */
export async function foreseeImageProblems(call: Call, project: string | null): Promise<string[]> {
  const { node } = call;
  if (node.deploy_interface !== 'direct') return [];
  const inFields = call.kit.interfacesOf(node).deploy.validate(call);
  if (inFields.length > 0) return inFields;
  const mayBuildRaid = Object.keys(node.target_raid_config).length > 0 || Boolean(node.instance_info.traits);
  try {
    return (await judgeImage(await lookedUp(call, project), mayBuildRaid)).problems.map(maskUrls);
  } catch (error) {
    if (error instanceof Problem && !isOutage(error)) return [error.message];
    throw error;
  }
}

export const checkImage: DriverStep<NoArgs> = {
  name: 'image.check',
  onCrash: 'repeat',
  async run({ node, note }, kit): Promise<Outcome<never>> {
    const { request, checksum, facts, route, prospect, problems } = await judgeImage({ kit, node });
    if (problems.length > 0) return { kind: 'failed', error: problems.join(' ') };
    const id = route === 'url' && request.access.service && node.glance?.image?.id;
    // The machine gets a later one. This finds a missing key or account before it is rebooted.
    if (id) await temporaryUrl(kit.shared(Cloud), kit.settings.glance, id);
    const forecast = forecastDisk(prospect);
    if (forecast) note({ kind: 'step', message: forecast });
    if (!checksum || !facts) {
      note({ kind: 'step', message: 'image_precheck is off, so the agent will be the first to see the image' });
      return { kind: 'done', change: { image: null } };
    }

    const cached: CachedImage | null =
      route === 'url'
        ? null
        : {
            key: cacheKeyOf(request, checksum),
            asRaw: route === 'raw',
            token: kit.vault.seal(newToken()),
            checksum: null,
          };
    const image = { ...facts, url: maskUrls(request.url), checksum, cached };
    note({ kind: 'step', message: describe(image) });
    return {
      kind: 'done',
      change: { image },
      insert: cached ? [plan(cacheImage, {}, { title: 'Cache the image' })] : [],
    };
  },
};

/** What the node's deploy needs of the cache, if anything. */
export function wantedBy(call: Call): Wanted | undefined {
  const { url, checksum: given, format, access } = imageRequestOf(call);
  const { cached, checksum } = preparedFor(call.node, url) ?? {};
  if (!cached || !checksum) return undefined;
  return { key: cached.key, asRaw: cached.asRaw, image: { url, checksum: given, format, access }, checksum };
}

/** The download belongs to the cache, so a run that waits for it holds nothing, and can be aborted. */
export const cacheImage: DriverStep<NoArgs, { since: number }> = {
  name: 'image.cache',
  onCrash: 'repeat',
  async run({ node, memory }, kit): Promise<Outcome<{ since: number }>> {
    const [wanted, { image }] = [wantedBy({ kit, node }), node];
    if (!wanted || !image?.cached) throw conflict('image_source was changed during the deploy. Start it again.');
    const cache = kit.shared(ImageCache);
    const since = memory?.since ?? Date.now();
    if (memory) cache.rethrow(wanted, since);

    const lingering = new AbortController();
    const entry = await Promise.race([
      cache.obtain(wanted).catch(() => undefined),
      sleep(memory ? LINGER_MS / 10 : LINGER_MS, undefined, lingering),
    ]).finally(() => lingering.abort());
    if (entry)
      return { kind: 'done', change: { image: { ...image, cached: { ...image.cached, checksum: entry.checksum } } } };
    cache.rethrow(wanted, since);
    // The download has its own patience, and a large image may well take longer than a boot.
    return { kind: 'wait', reason: 'the image to reach the cache', pollMs: POLL_MS, alive: true, memory: { since } };
  },
};
