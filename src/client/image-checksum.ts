import { createReadStream, existsSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { parseChecksum } from '../model/checksum.ts';
import { imageUrl } from '../model/image.ts';
import { printable } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { invalid, messageOf } from '../model/problem.ts';
import { sha256OfStream } from '../platform/hash.ts';
import { lookUpChecksum } from '../protocols/checksum-file.ts';
import { download, showUrl } from '../protocols/http.ts';

/** Downloads an image only to hash it. That guards the way to the disk, though not the source. */
export async function hashImage(url: string): Promise<string> {
  try {
    const response = await download(url, { timeoutMs: 60_000 });
    if (response.statusCode !== 200) response.destroy(new Error(`HTTP ${response.statusCode}`));
    return await sha256OfStream(response);
  } catch (error) {
    throw invalid(
      `Cannot download ${showUrl(url)} to hash it (${messageOf(error)}). Check the URL, or give --checksum.`,
    );
  }
}

/** What `--checksum` gives: a digest, a URL for the server to read, or a file here, such as one whose signature was checked. */
export async function checksumFrom(flag: string, image: string): Promise<string> {
  if (flag.includes('://')) return parse(imageUrl, flag, '--checksum');
  if (/^\s*([\w-]+:)?[\da-f]*\s*$/i.test(flag)) return parseChecksum(flag).digest;
  if (!existsSync(flag) || statSync(flag).isDirectory())
    throw invalid(`--checksum must be a digest, a URL or a file, and there is no file "${printable(flag, 200)}".`);
  const file = { url: pathToFileURL(flag).href, algorithm: 'published', declared: undefined } as const;
  return (await lookUpChecksum(file, createReadStream(flag), image)).digest;
}
