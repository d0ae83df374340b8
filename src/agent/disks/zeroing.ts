import type { FileHandle } from 'node:fs/promises';
import { runProgram } from '../../platform/process.ts';
import type { OpenDisk } from './disks.ts';

const SAMPLE = Buffer.alloc(4096);

/**
 * Zeroes ranges with `fallocate --punch-hole`. To a block device Linux sends that as Write Zeroes or WRITE SAME, which
 * promise zeros, and it fails where the device has neither. A discard promises nothing, and is never used.
 */
export function ownZeroing(file: FileHandle): NonNullable<OpenDisk['zero']> {
  // By our descriptor, because the disk's name may have passed to another since its identity was checked.
  const path = `/proc/${process.pid}/fd/${file.fd}`;
  const punch = (position: number, length: number): Promise<boolean> =>
    runProgram('fallocate', ['--punch-hole', `--offset=${position}`, `--length=${length}`, path]).then(
      () => true,
      () => false,
    );
  const readsZero = async (position: number): Promise<boolean> =>
    (await file.read(Buffer.alloc(SAMPLE.length, 1), 0, SAMPLE.length, position)).buffer.equals(SAMPLE);

  let able = true;
  return async (position, length) => {
    if (!able) return false;
    // While we hold the device, Linux refuses a range that has unwritten pages.
    const accepted = (await punch(position, length)) || (await file.datasync().then(() => punch(position, length)));
    const zeroed = accepted && (await readsZero(position)) && (await readsZero(position + length - SAMPLE.length));
    able &&= zeroed;
    return zeroed;
  };
}
