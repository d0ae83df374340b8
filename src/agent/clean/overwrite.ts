import { createCipheriv, randomBytes } from 'node:crypto';
import { invalid } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import type { OpenDisk } from '../disks/disks.ts';
import type { Workshop } from '../workshop.ts';
import type { EraseOrders } from './orders.ts';

const ZEROS = Buffer.alloc(MiB);

type Fill = (length: number) => Buffer;

const zeros: Fill = (length) => ZEROS.subarray(0, length);

/** A cipher's key stream keeps up with any disk, and never repeats, so no controller can deduplicate it. */
function noise(): Fill {
  const cipher = createCipheriv('aes-128-ctr', randomBytes(16), randomBytes(16));
  return (length) => cipher.update(zeros(length));
}

export function describePasses({ randomPasses, finalZeros }: EraseOrders): string {
  const random = randomPasses > 0 && `${randomPasses} random ${randomPasses === 1 ? 'pass' : 'passes'}`;
  return [random, finalZeros && 'zeros'].filter(Boolean).join(', then ');
}

export async function overwrite({ signal, log }: Workshop, target: OpenDisk, orders: EraseOrders): Promise<void> {
  const passes = [...Array.from({ length: orders.randomPasses }, noise), ...(orders.finalZeros ? [zeros] : [])];
  if (passes.length === 0) {
    throw invalid(
      'shred_random_overwrite_iterations is 0 and shred_final_overwrite_with_zeros is off, so nothing would be written.',
    );
  }
  const { name, size } = target.disk;
  for (const [index, fill] of passes.entries()) {
    log(`Overwriting ${name}: pass ${index + 1} of ${passes.length}`);
    for (let at = 0; at < size; at += ZEROS.length) {
      signal.throwIfAborted();
      await target.write(at, fill(Math.min(ZEROS.length, size - at)));
    }
    // Or the next pass could replace the end of this one while that is still in memory.
    await target.sync();
  }
}
