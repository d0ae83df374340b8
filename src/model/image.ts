import * as z from 'zod';
import type { JsonObject } from './json.ts';
import { own } from './json.ts';
import { httpUrl, parse } from './parse.ts';
import { invalid } from './problem.ts';

export interface Checksum {
  readonly algorithm: string;
  /** Lower-case hexadecimal. */
  readonly digest: string;
}

/** A whole-disk image to write. */
export interface Image {
  readonly url: string;
  readonly checksum: Checksum;
}

export type PreparedImage = Image;

const ALGORITHM_BY_LENGTH: Record<string, string> = { 32: 'md5', 64: 'sha256', 96: 'sha384', 128: 'sha512' };

/** The digest's length tells its algorithm. Naming another is refused now rather than after a download. */
export function parseChecksum(text: string, declared?: string | null): Checksum {
  const [, prefix, hex = ''] = /^(?:([\w-]+):)?([0-9a-f]+)$/i.exec(text.trim()) ?? [];
  const algorithm = own(ALGORITHM_BY_LENGTH, String(hex.length));
  if (!algorithm) {
    throw invalid('The image checksum must be a SHA-256, SHA-384, SHA-512 or MD5 digest in hexadecimal.');
  }
  const other = [declared, prefix].find((name) => name && name.toLowerCase().replace('-', '') !== algorithm);
  if (other) throw invalid(`The image checksum is said to be ${other}, but it has the length of ${algorithm}.`);
  return { algorithm, digest: hex.toLowerCase() };
}

const imageFields = z.object({
  image_source: httpUrl,
  image_os_hash_algo: z.string().nullish(),
  image_os_hash_value: z.string().nullish(),
  image_checksum: z.string().nullish(),
  image_disk_format: z.literal('raw').nullish(),
  image_type: z.literal('whole-disk').nullish(),
});

/** The image that a node's `instance_info` asks for. */
export function imageOf(instanceInfo: JsonObject): Image {
  const fields = parse(imageFields, instanceInfo, 'instance_info');
  const url = fields.image_source;
  if (fields.image_os_hash_value) {
    return { url, checksum: parseChecksum(fields.image_os_hash_value, fields.image_os_hash_algo) };
  }
  if (fields.image_checksum) return { url, checksum: parseChecksum(fields.image_checksum) };
  throw invalid("instance_info.image_checksum is required: set it to the image's SHA-256.");
}
