import { MAX_CONFIG_DRIVE } from '../../model/disk-layout.ts';
import { httpUrl, parse } from '../../model/parse.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { download, readBody } from '../http.ts';

const SILENCE_MS = 60_000;
/** Base64 of the largest drive that does not compress, with line breaks. */
const MAX_PACKED_DRIVE = 1.4 * MAX_CONFIG_DRIVE;

/** Base64 has no colon. */
export const isDriveUrl = (source: string): boolean => source.slice(0, 100).includes(':');

/** A message names only its origin: whoever knows the rest of the URL can read the drive. */
async function fetchDrive(url: string, signal: AbortSignal | undefined): Promise<Buffer> {
  try {
    const response = await download(url, { timeoutMs: SILENCE_MS, signal });
    try {
      if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
      if (Number(response.headers['content-length']) > MAX_PACKED_DRIVE)
        throw new Error(`it is larger than the limit of ${formatSize(MAX_CONFIG_DRIVE)}`);
      return await readBody(response, MAX_PACKED_DRIVE);
    } finally {
      response.destroy();
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw upstream(`Could not fetch the config drive from ${new URL(url).origin}: ${messageOf(error)}.`);
  }
}

/** The packed bytes of a config drive, given as the API and `write_image` take it: in base64, or by URL. */
export async function prebuiltDrive(source: string, signal?: AbortSignal): Promise<Buffer> {
  if (!isDriveUrl(source)) return Buffer.from(source);
  return fetchDrive(parse(httpUrl, source.trim(), 'configdrive'), signal);
}
