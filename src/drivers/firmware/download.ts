import { createHash } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import { open, unlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { invalid, messageOf, upstream } from '../../model/problem.ts';
import { formatSize, GiB, MiB } from '../../model/size.ts';
import { newUuid } from '../../model/uuid.ts';
import { download, showUrl } from '../../protocols/http.ts';
import type { FirmwareFile } from '../../protocols/redfish/firmware.ts';
import type { Call } from '../interfaces.ts';
import type { FirmwareImage } from './components.ts';

const MAX_FILE = 4 * GiB;
const SILENCE_MS = 60_000;

async function save(
  { url, checksum }: FirmwareImage,
  file: FileHandle,
  signal: AbortSignal | undefined,
): Promise<number> {
  const hash = createHash(checksum?.length === 40 ? 'sha1' : checksum?.length === 128 ? 'sha512' : 'sha256');
  let size = 0;
  try {
    const response = await download(url, { timeoutMs: SILENCE_MS, signal });
    if (response.statusCode !== 200) response.destroy(new Error(`HTTP ${response.statusCode}`));
    for await (const chunk of response) {
      size += chunk.length;
      if (size > MAX_FILE) throw new Error(`it is larger than ${formatSize(MAX_FILE)}`);
      hash.update(chunk);
      await file.appendFile(chunk);
    }
    if (size === 0) throw new Error('it is empty');
  } catch (error) {
    signal?.throwIfAborted();
    throw upstream(`Cannot download ${showUrl(url)}: ${messageOf(error)}.`);
  }
  const digest = hash.digest('hex');
  if (checksum && digest !== checksum.toLowerCase())
    throw invalid(`${showUrl(url)} has the checksum ${digest}, not ${checksum}.`);
  return size;
}

/** Downloads a firmware file and checks it. The copy has no name, so not even a crash leaves it behind. */
export async function withFirmwareFile<T>(
  { kit, signal }: Call,
  image: FirmwareImage,
  use: (file: FirmwareFile) => Promise<T>,
): Promise<T> {
  const path = join(kit.folder.images, `${newUuid()}.firmware`);
  const file = await open(path, 'wx+', 0o600);
  try {
    await unlink(path);
    const length = await save(image, file, signal);
    async function* chunks(): AsyncGenerator<Buffer> {
      for (let position = 0; position < length; position += MiB) {
        const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(MiB), position });
        yield buffer.subarray(0, bytesRead);
      }
    }
    return await use({ name: basename(new URL(image.url).pathname) || 'firmware', length, open: chunks });
  } finally {
    await file.close();
  }
}
