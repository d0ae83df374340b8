import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fileServer } from '../../../test/support/images.ts';
import { testServer } from '../../../test/support/server.ts';
import { KiB } from '../../model/size.ts';
import { sha256 } from '../../platform/hash.ts';
import { nodes } from '../../store/tables.ts';
import { ImageCache } from './cache.ts';
import { cacheKeyOf, chooseEvictions } from './cache-folder.ts';

/** A cache with room for two of its three images. */
async function smallCache() {
  const server = await testServer({ 'pxe.image_cache_size': 1 });
  const files = Object.fromEntries(['/a', '/b', '/c'].map((path) => [path, randomBytes(400 * KiB)]));
  files['/huge'] = randomBytes(1100 * KiB);
  const { url, requests } = await fileServer(files);
  function wanted(path, digest = sha256(files[path])) {
    const [image, checksum] = [
      { url: url + path, access: {} },
      { algorithm: 'sha256', digest },
    ];
    return { key: cacheKeyOf(image, checksum), asRaw: false, image, checksum };
  }
  const { services, folder, enrol } = server;
  async function inUse(path) {
    const { uuid } = await enrol();
    await services.store.write(async (tx) => {
      const node = await nodes.require(tx, uuid);
      await nodes.update(tx, node, { ...node, provision_state: 'deploy hold', image: { cached: wanted(path) } });
    });
  }
  const listing = () => readdirSync(folder.imageCache);
  const held = () => Object.keys(files).filter((path) => listing().some((file) => file.startsWith(wanted(path).key)));
  return { services, folder, files, requests, wanted, inUse, listing, held, cache: services.shared(ImageCache) };
}

test('many who want an image share one download, which outlasts the process', async () => {
  const { cache, services, wanted, files, requests } = await smallCache();
  const entries = await Promise.all(Array.from({ length: 20 }, () => cache.obtain(wanted('/a'))));
  const restarted = new ImageCache(services);
  onTestFinished(() => restarted.close());
  const { path } = await restarted.obtain(wanted('/a'));
  expect([...new Set(entries.map((entry) => entry.path))]).toEqual([path]);
  expect([readFileSync(path).equals(files['/a']), requests.length]).toEqual([true, 1]);
});

test('room is made of what a crash left and what is idle, never of what a deploy uses', async () => {
  const { cache, folder, wanted, inUse, held, listing } = await smallCache();
  mkdirSync(folder.imageCache, { recursive: true });
  writeFileSync(join(folder.imageCache, `${wanted('/a').key}.0.partial`), randomBytes(900 * KiB));
  const oldest = await cache.obtain(wanted('/a'));
  await cache.obtain(wanted('/b'));
  expect(listing()).toHaveLength(2);

  await inUse('/a');
  utimesSync(oldest.path, 1, 1);
  await cache.obtain(wanted('/c'));
  expect(held()).toEqual(['/a', '/c']);

  await inUse('/c');
  await expect(cache.obtain(wanted('/b'))).rejects.toThrow('full of images that deploys are using');
  await expect(cache.obtain(wanted('/huge'))).rejects.toThrow('cache of 1 MiB is too small');
  expect([held(), listing().length]).toEqual([['/a', '/c'], 2]);
});

test('a file with the wrong checksum is not kept, and those who waited for it hear why', async () => {
  const { cache, wanted, listing } = await smallCache();
  const [wrong, before] = [wanted('/a', 'a'.repeat(64)), Date.now()];
  await expect(cache.obtain(wrong)).rejects.toThrow('Every download gave the same result');
  expect(listing()).toEqual([]);
  expect(() => cache.rethrow(wrong, before)).toThrow('Every download');
  expect(() => cache.rethrow(wrong, Date.now() + 1)).not.toThrow();
});

test('mirrors share a public image, but a checksum alone does not fetch a private one', () => {
  const key = (url, algorithm = 'sha256') => cacheKeyOf({ url, access: {} }, { algorithm, digest: 'a' });
  expect(key('http://a.test/os')).toBe(key('https://b.test/x'));
  expect(key('http://a.test/os?sig=1')).toBe(key('http://a.test/os?sig=2'));
  const apart = ['http://a.test/os', 'http://u:p@a.test/os', 'http://u:p@b.test/os', 'file:///os'].map((url) =>
    key(url),
  );
  expect(new Set([...apart, key('http://a.test/os', 'md5'), key('http://b.test/os', 'md5')]).size).toBe(6);
});

test('what has expired goes first, then what was used longest ago, and nothing more if that would not do', () => {
  const occupants = Object.entries({ expired: 0, old: 600, fresh: 900, busy: 1 }).map(([name, usedAt]) => ({
    name,
    usedAt,
    bytes: 10,
  }));
  const gone = (room) =>
    chooseEvictions(occupants, { room, inUse: new Set(['busy']), ttlMs: 500, now: 1000 }).evict.map(({ name }) => name);
  expect([40, 20, 9].map(gone)).toEqual([['expired'], ['expired', 'old'], ['expired']]);
});
