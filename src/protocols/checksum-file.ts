import type { Checksum, ChecksumFile } from '../model/checksum.ts';
import { findChecksum } from '../model/checksum.ts';
import { invalid } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { decodeText } from '../platform/reading.ts';
import { readUpTo } from '../platform/streams.ts';
import { showUrl } from './http.ts';

const MAX_BYTES = 4 * MiB;

/** An image's checksum, from the bytes of the file that lists it. */
export async function lookUpChecksum(
  file: ChecksumFile,
  bytes: AsyncIterable<Buffer>,
  imageUrl: string,
): Promise<Checksum> {
  const shown = showUrl(file.url);
  const tooLarge = (): Error =>
    invalid(`${shown} is larger than ${formatSize(MAX_BYTES)}, so it is no checksum file. Check the URL.`);
  return findChecksum(decodeText(await readUpTo(bytes, MAX_BYTES, tooLarge)), imageUrl, shown, file.declared);
}
