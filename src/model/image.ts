import * as z from 'zod';
import type { Access } from './access.ts';
import type { Checksum, ChecksumFile } from './checksum.ts';
import { algorithmNamed, parseChecksum } from './checksum.ts';
import type { JsonObject } from './json.ts';
import { parse } from './parse.ts';
import { invalid, problemsOf } from './problem.ts';
import type { Sealed } from './secrets.ts';

/** An `archive` holds the files of a root, as tar or squashfs. The others hold a disk. */
export type ImageFormat = 'raw' | 'qcow2' | 'archive';
export const COMPRESSIONS = ['gzip', 'xz', 'zstd'] as const;
export type Compression = (typeof COMPRESSIONS)[number];

/** An image that someone has asked for. */
export interface Image {
  readonly url: string;
  /** Of the file as it is downloaded. Only a `file:` URL may lack one. */
  readonly checksum: Checksum | ChecksumFile | undefined;
  /** What it is said to be, under any compression. */
  readonly format: ImageFormat | undefined;
}

/** With the way to its server. */
export type ReachableImage = Image & { readonly access: Access };

/** What an image's first bytes tell. */
export interface ImageFacts {
  readonly format: ImageFormat;
  readonly compression: Compression | null;
  readonly fileSize: number | null;
  /** Of the disk that it holds. A compressed raw image tells that only if it has a GPT. */
  readonly diskSize: number | null;
}

/** What a deploy found out about its image before it touched the machine. */
export interface PreparedImage extends ImageFacts {
  /** Masked. It ties these findings to one `image_source`. */
  readonly url: string;
  readonly checksum: Checksum;
  /** Set if the machine gets the image from our cache. */
  readonly cached: CachedImage | null;
}

export interface CachedImage {
  /** Names the file's content, in the cache of any process. */
  readonly key: string;
  /** The machine gets the bare disk, and not the file. */
  readonly asRaw: boolean;
  /** The unguessable part of its URL. */
  readonly token: Sealed;
  /** Of what the machine gets. `null` until the cache has it. */
  readonly checksum: Checksum | null;
}

export const isLocalFile = (url: string): boolean => url.startsWith('file:');

/** Normalised, so that it holds no white space. As in Ironic, an absolute path stands for a `file:` URL. */
export const imageUrl: z.ZodType<string, string> = z
  .string()
  .transform((text) =>
    text.trim().replace(/^\/.*/s, (path) => `file://${path.replace(/[%?#\\]/g, encodeURIComponent)}`),
  )
  .refine(
    (text) => /^(https?:\/\/[^\s\p{Cc}]+|file:\/\/(localhost)?\/\P{Cc}+)$/iu.test(text) && URL.canParse(text),
    'must be an http or https URL, or file:// and an absolute path',
  )
  .transform((text) => new URL(text).href);

/** Glance has several names for a file that is the disk itself. `ami` says nothing about the bytes. */
const FORMATS = { raw: 'raw', qcow2: 'qcow2', gpt: 'raw', iso: 'raw', ami: undefined } as const;

const words = z.string().trim().nullish();
const sourceFields = z.object({
  image_source: imageUrl,
  image_disk_format: z.enum(Object.keys(FORMATS) as (keyof typeof FORMATS)[]).nullish(),
});
const checksumFields = z.object({ image_os_hash_algo: words, image_os_hash_value: words, image_checksum: words });

/** A digest, or where to find one. `field` names it in messages. */
function parseChecksumOrUrl(text: string, field: string, declared?: string | null): Checksum | ChecksumFile {
  if (!/^\s*([a-z]+:\/)?\//i.test(text)) return parseChecksum(text, declared);
  const url = parse(imageUrl, text, field);
  return { url, algorithm: 'published', declared: declared ? algorithmNamed(declared) : undefined };
}

function checksumOf(instanceInfo: JsonObject): Image['checksum'] {
  const { image_os_hash_algo, image_os_hash_value, image_checksum } = parse(
    checksumFields,
    instanceInfo,
    'instance_info',
  );
  if (image_os_hash_value)
    return parseChecksumOrUrl(image_os_hash_value, 'instance_info.image_os_hash_value', image_os_hash_algo);
  if (image_checksum) return parseChecksumOrUrl(image_checksum, 'instance_info.image_checksum');
  if (isLocalFile(imageUrl.safeParse(instanceInfo.image_source).data ?? '')) return undefined;
  throw invalid(
    "instance_info.image_checksum is required: set it to the image's SHA-256, or to the URL of a checksum file.",
  );
}

export const isArchive = ({ image_type }: JsonObject): boolean => image_type === 'archive';

/** The image that a node's `instance_info` asks for. */
export function imageOf(instanceInfo: JsonObject): Image {
  const source = (): z.infer<typeof sourceFields> => parse(sourceFields, instanceInfo, 'instance_info');
  const problems = [...problemsOf(source), ...problemsOf(() => checksumOf(instanceInfo))];
  if (problems.length > 0) throw invalid(problems.join(' '));
  const { image_source: url, image_disk_format: declared } = source();
  const format = isArchive(instanceInfo) ? 'archive' : declared ? FORMATS[declared] : undefined;
  return { url, checksum: checksumOf(instanceInfo), format };
}
