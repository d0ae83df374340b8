import { unescaped } from './access.ts';
import { own, printable } from './json.ts';
import { invalid } from './problem.ts';
import { few } from './spelling.ts';

export interface Checksum {
  readonly algorithm: string;
  /** Lower-case hexadecimal. */
  readonly digest: string;
}

/** A checksum that has yet to be looked up in a file. */
export interface ChecksumFile {
  readonly url: string;
  /** What messages say in place of its algorithm, which only the file can tell. */
  readonly algorithm: 'published';
  /** The algorithm that it is said to have. */
  readonly declared: string | undefined;
}

const ALGORITHM_BY_LENGTH: Record<string, string> = { 32: 'md5', 64: 'sha256', 96: 'sha384', 128: 'sha512' };

/** `SHA-256`, and OpenSSL's `SHA2-256`, are `sha256`. */
export const algorithmNamed = (name: string): string => name.toLowerCase().replace(/^sha2?-/, 'sha');

/** The digest's length tells its algorithm. Naming another is refused now rather than after a download. */
export function parseChecksum(text: string, declared?: string | null): Checksum {
  const [, prefix, hex = ''] = /^(?:([\w-]+):)?([0-9a-f]+)$/i.exec(text.trim()) ?? [];
  const algorithm = own(ALGORITHM_BY_LENGTH, String(hex.length));
  if (!algorithm) {
    throw invalid(
      'The image checksum must be a SHA-256, SHA-384, SHA-512 or MD5 digest in hexadecimal, or the URL of a checksum file.',
    );
  }
  const other = [declared, prefix].find((name) => name && algorithmNamed(name) !== algorithm);
  if (other) throw invalid(`The image checksum is said to be ${other}, but it has the length of ${algorithm}.`);
  return { algorithm, digest: hex.toLowerCase() };
}

interface Listed extends Checksum {
  /** The steps of its path. There are none if the line names no file. */
  readonly path: readonly string[];
}

/** `sha256sum` writes the first, with a backslash in front if it had to escape the name. BSD's tools write the second. */
const GNU_LINE = /^\\?(?:(?<tag>[\w-]+):)?(?<hex>[0-9a-f]{32,128})(?:\s+\*?(?<name>.*))?$/is;
const BSD_LINE = /^\\?(?<tag>[\w-]+) ?\((?<name>.*)\) ?= ?(?<hex>[0-9a-f]{32,128})$/i;
const MAX_LINE = 4096;

function listedIn(line: string): Listed[] {
  const match = line.length > MAX_LINE ? null : (GNU_LINE.exec(line) ?? BSD_LINE.exec(line));
  const { tag, hex = '', name = '' } = match?.groups ?? {};
  const algorithm = own(ALGORITHM_BY_LENGTH, String(hex.length));
  // SHA-3 and BLAKE2 have digests of the same lengths.
  if (!algorithm || (tag && algorithmNamed(tag) !== algorithm)) return [];
  const steps = name.normalize().split(/[/\\]/);
  const path = ['-', 'stdin'].includes(name) ? [] : steps.filter((step) => step !== '' && step !== '.');
  return [{ algorithm, digest: hex.toLowerCase(), path }];
}

/** Of a clear-signed file, only what the signature covers: anyone can add lines around that. */
function linesOf(text: string): string[] {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const start = lines.indexOf('-----BEGIN PGP SIGNED MESSAGE-----');
  if (start < 0) return lines;
  const end = lines.indexOf('-----BEGIN PGP SIGNATURE-----', start);
  return lines.slice(start, end < 0 ? undefined : end).map((line) => line.replace(/^- /, ''));
}

export const pathOf = (url: string): string[] =>
  new URL(url).pathname
    .split('/')
    .filter(Boolean)
    .map((step) => unescaped(step).normalize());

/** How many steps two paths share at their ends. */
function sharedEnd(a: readonly string[], b: readonly string[]): number {
  let steps = 0;
  while (steps < a.length && a.at(-1 - steps) === b.at(-1 - steps)) steps++;
  return steps;
}

const best = <T>(items: readonly T[], score: (item: T) => number): T[] => {
  const top = items.reduce((most, item) => Math.max(most, score(item)), 0);
  return items.filter((item) => score(item) === top);
};

function namesIn(entries: readonly Listed[]): string {
  const names = [...new Set(entries.map(({ path }) => printable(path.join('/'), 120) || 'a digest with no name'))];
  return few(names, { most: 5 });
}

/**
 * An image's checksum in the text of a checksum file, which `shown` names. The file's name picks the line, its folders
 * decide between lines of one name, and of several algorithms the strongest counts.
 */
export function findChecksum(text: string, imageUrl: string, shown: string, declared?: string): Checksum {
  const all = linesOf(text).flatMap(listedIn);
  if (all.length === 0) {
    throw invalid(
      `${shown} holds no SHA-256, SHA-384, SHA-512 or MD5 checksum. Check the URL: it must be a file such as SHA256SUMS, not its signature or a web page.`,
    );
  }
  const path = pathOf(imageUrl);
  const name = printable(path.at(-1) ?? 'the image', 120);
  const named = all.filter((entry) => sharedEnd(entry.path, path) > 0);
  const lines = named.length > 0 ? named : all.filter((entry) => entry.path.length === 0);
  const usable = lines.filter(({ algorithm }) => !declared || algorithm === declared);
  const chosen = best(
    best(usable, (entry) => sharedEnd(entry.path, path)),
    ({ digest }) => digest.length,
  );
  const [first] = chosen;
  if (!first) {
    throw invalid(
      lines[0]
        ? `The image checksum is said to be ${declared}, but ${shown} gives ${lines[0].algorithm}.`
        : `${shown} has no checksum for ${name}. It lists ${namesIn(all)}. Give the digest itself if the image was renamed.`,
    );
  }
  if (chosen.some(({ digest }) => digest !== first.digest))
    throw invalid(`${shown} has different checksums for ${name} (${namesIn(chosen)}). Give the digest itself.`);
  return { algorithm: first.algorithm, digest: first.digest };
}
