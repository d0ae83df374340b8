/** Checks that an erase did what it reported. Drives have been known to report success and do nothing. */
import { randomBytes } from 'node:crypto';
import type { Extent } from '../../formats/partition-table.ts';
import { upstream } from '../../model/problem.ts';
import { KiB, MiB } from '../../model/size.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { hasBlockDevices } from '../raid/arrays.ts';
import type { Workshop } from '../workshop.ts';

const MARKERS = 64;
const MARKER_SIZE = 4 * KiB;
const ZEROS = Buffer.alloc(4 * MiB);

type Marker = Extent & { readonly bytes: Buffer };

const isZero = (bytes: Buffer): boolean => bytes.equals(ZEROS.subarray(0, bytes.length));

/** Otherwise a read would be answered from memory, with what was written rather than what the disk holds. */
async function dropCache({ system }: Workshop, target: OpenDisk): Promise<void> {
  await target.sync();
  if (hasBlockDevices(system)) await system.run('blockdev', ['--flushbufs', target.disk.name]);
}

async function readWhole(target: OpenDisk, { start, length }: Extent): Promise<Buffer> {
  const bytes = await target.read(start, length);
  if (bytes.length < length) throw upstream(`It ends at byte ${start + bytes.length}, before its stated size.`);
  return bytes;
}

/** Both ends of the disk, and a random place in each of the equal stretches between them. */
function markerPlaces({ disk: { size }, sectorSize }: OpenDisk): Extent[] {
  const length = Math.min(Math.max(MARKER_SIZE, sectorSize), size);
  // The last slot is left out, since the marker at the very end may overlap it.
  const slots = Math.max(0, Math.floor(size / length) - 2);
  const count = Math.min(MARKERS - 2, slots);
  const stretch = Math.floor(slots / count);
  const between = Array.from({ length: count }, (_, at) => 1 + at * stretch + Math.floor(Math.random() * stretch));
  const last = size >= 2 * length ? [size - length] : [];
  return [0, ...between.map((slot) => slot * length), ...last].map((start) => ({ start, length }));
}

/** Writes random data for the erase to remove, and proves that it is there. So even a blank disk can fail the check. */
export async function plantMarkers(shop: Workshop, target: OpenDisk): Promise<Marker[]> {
  const markers = markerPlaces(target).map((place) => ({ ...place, bytes: randomBytes(place.length) }));
  for (const { start, bytes } of markers) await target.write(start, bytes);
  await dropCache(shop, target);
  for (const marker of markers) {
    if (!(await readWhole(target, marker)).equals(marker.bytes))
      throw upstream(`It does not keep what is written to it, at byte ${marker.start}.`);
  }
  return markers;
}

/** Says whether they all read as zeros now. After a crypto erase they may read as noise. */
export async function assertMarkersGone(shop: Workshop, target: OpenDisk, markers: Marker[]): Promise<boolean> {
  await dropCache(shop, target);
  let [left, zeros] = [0, true];
  for (const marker of markers) {
    const now = await readWhole(target, marker);
    const survives = (at: number): boolean => now.compare(marker.bytes, at, at + 16, at, at + 16) === 0;
    // One sector is enough.
    if (Array.from({ length: marker.length / 512 }, (_, sector) => 512 * sector).some(survives)) left++;
    zeros &&= isZero(now);
  }
  if (left > 0) throw upstream(`${left} of ${markers.length} markers that were planted before it are still there.`);
  return zeros;
}

export async function assertZeros(shop: Workshop, target: OpenDisk, extents: readonly Extent[]): Promise<void> {
  await dropCache(shop, target);
  for (const { start, length } of extents) {
    for (let at = start; at < start + length; at += ZEROS.length) {
      shop.signal.throwIfAborted();
      const bytes = await readWhole(target, { start: at, length: Math.min(ZEROS.length, start + length - at) });
      if (!isZero(bytes)) throw upstream(`Byte ${at + bytes.findIndex(Boolean)} does not read as zero afterwards.`);
    }
  }
}
