/** Erases one drive by the best method that works, and checks the result. */
import { ftruncateSync } from 'node:fs';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import type { Disks, OpenDisk } from '../disks/disks.ts';
import { withDisk } from '../disks/disks.ts';
import { eraseMetadata } from '../erase.ts';
import { hasBlockDevices } from '../raid/arrays.ts';
import type { Workshop } from '../workshop.ts';
import { ataErase } from './ata.ts';
import type { Drive } from './drives.ts';
import { prepareDrive } from './drives.ts';
import type { Depth, Method } from './methods.ts';
import { chooseMethods, isSecure, METHODS, mayFallBack } from './methods.ts';
import { formatNamespace, sanitize } from './nvme.ts';
import type { EraseOrders } from './orders.ts';
import { describePasses, overwrite } from './overwrite.ts';
import { assertMarkersGone, assertZeros, plantMarkers } from './read-back.ts';

export interface Erased {
  /** For the journal. */
  readonly report: string;
  /** As far as the check can tell, it holds nothing but zeros. */
  readonly zeros: boolean;
}

type Opened = readonly OpenDisk[];

/** A disk stays open from its check of identity to the end, so that its name cannot pass to another meanwhile. */
function withAll<T>(disks: Disks, [first, ...rest]: readonly Disk[], work: (all: Opened) => Promise<T>): Promise<T> {
  if (!first) return work([]);
  return withDisk(disks, first, (one) => withAll(disks, rest, (others) => work([one, ...others])));
}

async function unmap({ system, disks }: Workshop, disk: Disk): Promise<unknown> {
  // On a block device this fails unless the kernel can promise zeros.
  if (hasBlockDevices(system))
    return system.run('fallocate', ['--punch-hole', '-o', '0', '-l', `${disk.size}`, disk.name]);
  const { file } = await disks.open(disk);
  try {
    // With no pause between the two, nobody sees the file short.
    for (const size of [0, disk.size]) ftruncateSync(file.fd, size);
  } finally {
    await file.close();
  }
}

async function carryOut(shop: Workshop, method: Method, targets: Opened, orders: EraseOrders): Promise<void> {
  const { system } = shop;
  for (const target of targets) {
    const { disk } = target;
    if (method === 'sanitize-crypto' || method === 'sanitize-block')
      return sanitize(shop, disk, method === 'sanitize-crypto' ? 'crypto' : 'block');
    if (method === 'format-crypto' || method === 'format-data')
      await formatNamespace(system, disk, method === 'format-crypto');
    else if (method === 'ata' || method === 'ata-enhanced') await ataErase(system, disk, method === 'ata-enhanced');
    else if (method === 'unmap') await unmap(shop, disk);
    // It would refuse a disk that is open, as we have this one.
    else if (method === 'discard') await system.run('blkdiscard', ['--force', disk.name]);
    else await overwrite(shop, target, orders);
  }
}

async function wipeMetadata(shop: Workshop, target: OpenDisk): Promise<Erased> {
  const zeroed = await eraseMetadata(target);
  await assertZeros(shop, target, zeroed);
  const report = `Wiped the metadata of ${describeDisk(target.disk)}; its ${zeroed.length} areas read back as zeros`;
  return { report, zeros: false };
}

async function eraseBy(shop: Workshop, method: Method, targets: Opened, orders: EraseOrders): Promise<Erased[]> {
  const results: Erased[] = [];
  if (method === 'metadata') {
    for (const target of targets) results.push(await wipeMetadata(shop, target));
    return results;
  }
  const began = performance.now();
  const planted = [];
  for (const target of targets) {
    // A marker takes the partition table's place, and after that nobody could find the partitions.
    await eraseMetadata(target);
    planted.push({ target, markers: await plantMarkers(shop, target) });
  }
  await carryOut(shop, method, targets, orders);

  for (const { target, markers } of planted) {
    const zeros = await assertMarkersGone(shop, target, markers);
    // A drive is free to ignore any part of a plain discard, so no sample will do.
    if (method === 'discard') await assertZeros(shop, target, [{ start: 0, length: target.disk.size }]);
    else if (method === 'unmap' || (method === 'overwrite' && orders.finalZeros))
      await assertZeros(shop, target, markers);
    // Noise where a partition table belongs can pass for one.
    else if (!zeros) await eraseMetadata(target);
    const how = method === 'overwrite' ? `${METHODS[method]} (${describePasses(orders)})` : METHODS[method];
    const check = `all ${markers.length} planted markers are gone${method === 'discard' ? ', and every byte reads as zero' : ''}`;
    const took = formatDuration(performance.now() - began);
    results.push({ report: `Erased ${describeDisk(target.disk)} by ${how} in ${took}; ${check}`, zeros });
  }
  return results;
}

/** One result for each of the drive's disks. */
export function eraseDrive(shop: Workshop, drive: Drive, orders: EraseOrders, depth: Depth): Promise<Erased[]> {
  return withAll(shop.disks, drive.disks, async (targets) => {
    const remarks: string[] = [];
    const choice = chooseMethods(await prepareDrive(shop, drive, (text) => remarks.push(text)), orders, depth);
    remarks.push(...choice.remarks);
    for (const [at, method] of choice.methods.entries()) {
      try {
        const results = await eraseBy(shop, method, targets, orders);
        return results.map((result) => ({ ...result, report: [result.report, ...remarks].join('; ') }));
      } catch (error) {
        shop.signal.throwIfAborted();
        remarks.push(`${METHODS[method]} failed: ${messageOf(error).replace(/\.$/, '')}`);
        if (mayFallBack(method, choice.methods[at + 1], orders)) continue;
        if (isSecure(method)) remarks.push('continue_if_disk_secure_erase_fails would allow a lesser method');
        break;
      }
    }
    throw upstream(`${remarks.join('; ')}.`);
  });
}
