/** How the server reads images and checksum files. */
import { open } from 'node:fs/promises';
import type { Chunks } from '../../formats/byte-stream.ts';
import { unpacker } from '../../formats/compression.ts';
import type { ImageFile, Reading } from '../../formats/disk-image.ts';
import type { Checksum } from '../../model/checksum.ts';
import type { ReachableImage } from '../../model/image.ts';
import { isLocalFile } from '../../model/image.ts';
import { sha256OfStream } from '../../platform/hash.ts';
import { runProgram } from '../../platform/process.ts';
import { lookUpChecksum } from '../../protocols/checksum-file.ts';
import type { Downloader } from '../../protocols/download.ts';
import { resumableDownload } from '../../protocols/download.ts';
import { showUrl } from '../../protocols/http.ts';
import type { Kit } from '../interfaces.ts';
import { readAllowedFile, readOpenFile } from './local-files.ts';

const TRUST = 'Name its CA in the environment variable NODE_EXTRA_CA_CERTS';
const WAY_OUT =
  "If only the machine can reach it, set image_precheck to false in the node's driver_info or under [agent], and leave image_download_source at http.";

/** Someone is waiting to hear whether the deploy starts, so it does not persist. */
export const CHECKER: Downloader = {
  name: 'The server',
  patience: { giveUpMs: 500, pauseMs: 250, silenceMs: 20_000 },
  ifUntrusted: `${TRUST}. ${WAY_OUT}`,
  ifUnreachable: `Check the URL. ${WAY_OUT}`,
};

export const CACHER: Downloader = {
  name: 'The server',
  patience: { giveUpMs: 180_000, pauseMs: 2000, silenceMs: 60_000 },
  ifUntrusted: `${TRUST}.`,
  ifUnreachable: 'Check the server that has it.',
};

const unpack = unpacker(runProgram);

export const reading = (signal: AbortSignal): Reading => ({ unpack, signal });

export function sourceFile(kit: Kit, { url, format, access }: ReachableImage, by: Downloader): ImageFile {
  return {
    shown: showUrl(url),
    format,
    read: (signal, onSize) =>
      isLocalFile(url)
        ? readAllowedFile(kit, url, signal, onSize)
        : resumableDownload({ url, field: 'image_source', access, by, signal, onSize }),
  };
}

/** A copy of the image, under the image's own name. */
export function copyAt(path: string, { url, format }: ReachableImage): ImageFile {
  return {
    shown: showUrl(url),
    format,
    async *read(signal, onSize): AsyncGenerator<Buffer> {
      yield* readOpenFile(await open(path), signal, onSize);
    },
  };
}

export async function checksumOfBytes(bytes: Chunks): Promise<Checksum> {
  return { algorithm: 'sha256', digest: await sha256OfStream(bytes) };
}

/** The one that was given, or the one in the checksum file. A local file that has none is taken as it is now. */
export async function resolveChecksum(kit: Kit, image: ReachableImage, signal: AbortSignal): Promise<Checksum> {
  const { checksum, access } = image;
  if (!checksum) return checksumOfBytes(readAllowedFile(kit, image.url, signal));
  if ('digest' in checksum) return checksum;
  const { url } = checksum;
  const bytes = isLocalFile(url)
    ? readAllowedFile(kit, url, signal)
    : resumableDownload({ url, field: 'image_checksum', access, by: CHECKER, signal });
  return lookUpChecksum(checksum, bytes, image.url);
}
