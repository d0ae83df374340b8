import { inspectImage } from '../../formats/disk-image.ts';
import type { Checksum } from '../../model/checksum.ts';
import type { ImageFacts, ReachableImage } from '../../model/image.ts';
import { isLocalFile } from '../../model/image.ts';
import { Problem, unavailable, upstream } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import { showUrl } from '../../protocols/http.ts';
import type { Closable, Kit } from '../interfaces.ts';
import { ImageCache } from './cache.ts';
import { cacheKeyOf, isPublic } from './cache-folder.ts';
import type { ImageRequest } from './request.ts';
import { CHECKER, copyAt, reading, resolveChecksum, sourceFile } from './sources.ts';

/** What is missing is explained among the problems. */
export interface Findings {
  readonly checksum?: Checksum | undefined;
  readonly facts?: ImageFacts | undefined;
  readonly problems: readonly string[];
}

/** The node is locked meanwhile, so a server that only trickles must not hold it for long. */
const LIMIT_MS = 120_000;

/** Looks at images' first bytes and checksum files. A rack that deploys one image at once asks its server once. */
export class Examiner implements Closable {
  readonly #kit: Kit;
  readonly #stops = new Set<AbortController>();
  readonly #underWay = new Map<string, Promise<Findings>>();

  constructor(kit: Kit) {
    this.#kit = kit;
  }

  examine(request: ImageRequest): Promise<Findings> {
    const key = JSON.stringify(request);
    const findings = this.#underWay.get(key) ?? this.#examine(request).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, findings);
    return findings;
  }

  async close(): Promise<void> {
    // To a step that is an outage, so it is repeated rather than failed.
    for (const stop of this.#stops) stop.abort(unavailable('The server is stopping.', 1));
    await Promise.allSettled(this.#underWay.values());
  }

  async #examine(request: ImageRequest): Promise<Findings> {
    const stop = new AbortController();
    const { signal } = stop;
    const tooSlow = (): void =>
      stop.abort(
        upstream(`${showUrl(request.url)} gave no image within ${formatDuration(LIMIT_MS)}. Check its server.`),
      );
    // A local file may have to be hashed.
    const timer = isLocalFile(request.url) ? undefined : setTimeout(tooSlow, LIMIT_MS);
    const problems = new Set<string>();
    const noting = (error: unknown): undefined => {
      signal.throwIfAborted();
      if (!(error instanceof Problem)) throw error;
      problems.add(error.message);
    };
    this.#stops.add(stop);
    try {
      const checksum = await resolveChecksum(this.#kit, request, signal).catch(noting);
      const copy = request.local && checksum && (await this.#copyOf(request, checksum));
      const file = copy ? copyAt(copy, request) : sourceFile(this.#kit, request, CHECKER);
      const facts = await inspectImage(file, reading(signal)).catch(noting);
      return { checksum, facts, problems: [...problems].reverse() };
    } finally {
      clearTimeout(timer);
      this.#stops.delete(stop);
    }
  }

  /** With that, a deploy works while the image's server is down. Only the server can say who may have a private image. */
  async #copyOf(image: ReachableImage, checksum: Checksum): Promise<string | undefined> {
    if (!isPublic(image, checksum)) return undefined;
    return (await this.#kit.shared(ImageCache).find(cacheKeyOf(image, checksum)))?.path;
  }
}
