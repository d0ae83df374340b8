import { createHash } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import { open, unlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { unescaped } from '../../model/access.ts';
import { invalid, messageOf, upstream } from '../../model/problem.ts';
import { formatSize, GiB, MiB } from '../../model/size.ts';
import { newUuid } from '../../model/uuid.ts';
import { download, showUrl } from '../../protocols/http.ts';
import type { FirmwareFile } from '../../protocols/redfish/firmware.ts';
import { readAllowedFile } from '../images/local-files.ts';
import type { Call } from '../interfaces.ts';
import type { FirmwareImage } from './components.ts';

const MAX_FILE = 4 * GiB;
const SILENCE_MS = 60_000;

type Fetch = Pick<Call, 'kit' | 'signal'>;

export const nameOf = (url: string): string => unescaped(basename(new URL(url).pathname)) || 'firmware';

async function read({ kit, signal }: Fetch, { url, proxy }: FirmwareImage): Promise<AsyncIterable<Buffer>> {
  if (url.startsWith('file:')) return readAllowedFile(kit, url, signal ?? new AbortController().signal);
  const response = await download(url, { timeoutMs: SILENCE_MS, signal }, { httpProxy: proxy, httpsProxy: proxy });
  if (response.statusCode !== 200) response.destroy(new Error(`HTTP ${response.statusCode}`));
  return response;
}

/** Reads a firmware file through and checks it. Resolves with its size. */
export async function checkFirmware(call: Fetch, image: FirmwareImage, copy?: FileHandle): Promise<number> {
  const { url, checksum } = image;
  const hash = createHash(checksum?.length === 40 ? 'sha1' : checksum?.length === 128 ? 'sha512' : 'sha256');
  let size = 0;
  try {
    for await (const chunk of await read(call, image)) {
      size += chunk.length;
      if (size > MAX_FILE) throw new Error(`it is larger than ${formatSize(MAX_FILE)}`);
      hash.update(chunk);
      await copy?.appendFile(chunk);
    }
    if (size === 0) throw new Error('it is empty');
  } catch (error) {
    call.signal?.throwIfAborted();
    throw upstream(`Cannot download ${showUrl(url)}: ${messageOf(error).replace(/\.$/, '')}.`);
  }
  const digest = hash.digest('hex');
  if (checksum && digest !== checksum.toLowerCase())
    throw invalid(`${showUrl(url)} has the checksum ${digest}, not ${checksum}.`);
  return size;
}

/** Downloads a firmware file and checks it. The copy has no name, so not even a crash leaves it behind. */
export async function withFirmwareFile<T>(
  call: Fetch,
  image: FirmwareImage,
  use: (file: FirmwareFile, handle: FileHandle) => Promise<T>,
): Promise<T> {
  const path = join(call.kit.folder.images, `${newUuid()}.firmware`);
  const file = await open(path, 'wx+', 0o600);
  try {
    await unlink(path);
    const length = await checkFirmware(call, image, file);
    async function* chunks(): AsyncGenerator<Buffer> {
      for (let position = 0; position < length; position += MiB) {
        const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(MiB), position });
        yield buffer.subarray(0, bytesRead);
      }
    }
    return await use({ name: nameOf(image.url), length, open: chunks }, file);
  } finally {
    await file.close();
  }
}
