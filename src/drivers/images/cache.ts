import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { mkdir, open, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checksum } from '../../model/checksum.ts';
import type { ReachableImage } from '../../model/image.ts';
import { codeOf, conflict } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import type { State } from '../../model/states.ts';
import { STATES } from '../../model/states.ts';
import type { Ticker } from '../../platform/clock.ts';
import { every } from '../../platform/clock.ts';
import { ifExists } from '../../platform/files.ts';
import { reportOnce } from '../../platform/log.ts';
import { showUrl } from '../../protocols/http.ts';
import { nodes } from '../../store/tables.ts';
import type { Closable, Kit } from '../interfaces.ts';
import type { Entry } from './cache-folder.ts';
import { chooseEvictions, entryName, fileNameOf, findEntry, occupantsOf } from './cache-folder.ts';
import { copyDisk, copyFile } from './copies.ts';
import { CACHER, copyAt, sourceFile } from './sources.ts';

/** Enough for any process to make the copy. */
export interface Wanted {
  readonly key: string;
  readonly asRaw: boolean;
  readonly image: ReachableImage;
  /** Of the file at its source. */
  readonly checksum: Checksum;
}

/** A file that this process is writing. */
interface Fill {
  readonly wanted: Wanted;
  readonly path: string;
  reserved: number;
}

const MINUTE = 60_000;
const SWEEP_MS = 10 * MINUTE;
/** A file of unknown size asks for room in such steps. */
const ROOM_STEP = 64 * MiB;
const DEPLOYING = (Object.keys(STATES) as State[]).filter((state) => STATES[state].activity === 'deploy');

/**
 * One process's copies of images. A file gets its name only once it is whole, verified and on the disk.
 * What is in use is asked of the database, so it holds across restarts and for every process of a cluster.
 */
export class ImageCache implements Closable {
  readonly #kit: Kit;
  readonly #folder: string;
  readonly #stopping = new AbortController();
  readonly #sweeper: Ticker;
  readonly #obtaining = new Map<string, Promise<Entry>>();
  readonly #fills = new Set<Fill>();
  readonly #failures = new Map<string, { readonly error: unknown; readonly at: number }>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(kit: Kit) {
    this.#kit = kit;
    this.#folder = kit.folder.imageCache;
    setMaxListeners(0, this.#stopping.signal);
    this.#sweeper = every(SWEEP_MS, () => this.#sweep(), reportOnce(kit.log, 'Could not tidy the image cache'));
  }

  /** The copy if it is here, which counts as a use. */
  find(name: string): Promise<Entry | undefined> {
    return this.#inTurn(async () => {
      const entry = await findEntry(this.#folder, name);
      const stats = entry && (await ifExists(stat(entry.path)));
      if (!entry || !stats) return undefined;
      await utimes(entry.path, new Date(), stats.mtime);
      return entry;
    });
  }

  /** The copy, made first if need be. All who ask meanwhile share one download, which goes on if they leave. */
  obtain(wanted: Wanted): Promise<Entry> {
    const name = entryName(wanted);
    const underWay = this.#obtaining.get(name);
    if (underWay) return underWay;
    const obtaining = this.find(name).then((entry) => entry ?? this.#fill(wanted));
    this.#obtaining.set(name, obtaining);
    void obtaining
      .catch((error: unknown) => this.#failures.set(JSON.stringify(wanted), { error, at: Date.now() }))
      .finally(() => this.#obtaining.delete(name));
    return obtaining;
  }

  /** For those who do not wait for `obtain`: throws what kept this very source from being copied after that time. */
  rethrow(wanted: Wanted, since: number): void {
    const failure = this.#failures.get(JSON.stringify(wanted));
    if (failure && failure.at >= since && !this.#stopping.signal.aborted) throw failure.error;
  }

  async close(): Promise<void> {
    this.#stopping.abort();
    await Promise.allSettled([this.#sweeper.stop(), ...this.#obtaining.values()]);
  }

  /** Finding, evicting and naming files take turns, so that none sees another half done. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  async #fill(wanted: Wanted): Promise<Entry> {
    const { image, checksum, asRaw } = wanted;
    const name = entryName(wanted);
    const path = join(this.#folder, `${name}.${randomBytes(4).toString('hex')}.partial`);
    const fill: Fill = { wanted, path, reserved: 0 };
    this.#fills.add(fill);
    try {
      const original = asRaw ? await this.obtain({ ...wanted, asRaw: false }) : undefined;
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      const file = await open(path, 'wx+', 0o600);
      const to = { file, signal: this.#stopping.signal, reserve: (bytes: number) => this.#reserve(fill, bytes) };
      const copying = original
        ? copyDisk(copyAt(original.path, image), checksum, to)
        : copyFile(sourceFile(this.#kit, image, CACHER), checksum, to);
      const made = await copying.finally(() => file.close());
      const entry = { name, path: join(this.#folder, fileNameOf(name, made)), checksum: made };
      await this.#inTurn(() => rename(path, entry.path).then(() => this.#fills.delete(fill)));
      return entry;
    } catch (error) {
      await rm(path, { force: true });
      if (codeOf(error) !== 'ENOSPC') throw error;
      throw conflict(`The disk of ${this.#folder} is full. Free some of it, or lower [pxe] image_cache_size.`);
    } finally {
      this.#fills.delete(fill);
    }
  }

  async #reserve(fill: Fill, bytes: number): Promise<void> {
    if (bytes <= fill.reserved) return;
    const limit = this.#kit.settings.pxe.image_cache_size * MiB;
    const ample = Math.max(bytes, fill.reserved + Math.min(ROOM_STEP, limit / 64));
    await this.#inTurn(async () => {
      for (const amount of [ample, bytes]) {
        if (!(await this.#evict(amount - fill.reserved))) continue;
        fill.reserved = amount;
        return;
      }
      const cause = bytes > limit ? 'is too small' : 'is so full of images that deploys are using that it has no room';
      throw conflict(
        `The image cache of ${formatSize(limit)} ${cause} for ${showUrl(fill.wanted.image.url)}, which takes at least ${formatSize(bytes)}. Raise [pxe] image_cache_size.`,
      );
    });
  }

  /** Returns whether there is now room for `more` bytes. */
  async #evict(more: number): Promise<boolean> {
    const { settings, store } = this.#kit;
    const fills = [...this.#fills];
    const occupants = (await occupantsOf(this.#folder)).filter(({ path }) => fills.every((fill) => fill.path !== path));
    const deploying =
      occupants.length > 0 ? await nodes.list(store.read, { provision_state: { oneOf: DEPLOYING } }) : [];
    const { evict, fits } = chooseEvictions(occupants, {
      room: fills.reduce((room, { reserved }) => room - reserved, settings.pxe.image_cache_size * MiB - more),
      inUse: new Set([
        ...deploying.flatMap(({ image }) => (image?.cached ? entryName(image.cached) : [])),
        // A conversion reads the original.
        ...fills.map(({ wanted }) => wanted.key),
      ]),
      ttlMs: settings.pxe.image_cache_ttl * MINUTE,
      now: Date.now(),
    });
    await Promise.all(evict.map(({ path }) => rm(path, { force: true })));
    return fits;
  }

  #sweep(): Promise<unknown> {
    for (const [key, { at }] of this.#failures) if (Date.now() - at > SWEEP_MS) this.#failures.delete(key);
    return this.#inTurn(() => this.#evict(0));
  }
}
