/** What is kept of a ramdisk's logs: their ends, with no secret in them. */
import type { Json } from './json.ts';
import { isObject } from './json.ts';
import { MASK, maskUrls } from './secrets.ts';
import type { State } from './states.ts';
import type { Timestamp } from './time.ts';

export interface LogFile {
  readonly name: string;
  readonly text: string;
}

export interface LogSummary {
  /** Counts up for each node. */
  readonly id: number;
  readonly collected_at: Timestamp;
  readonly provision_state: State;
  readonly files: readonly { readonly name: string; readonly bytes: number }[];
}

/** `packed` is the files as JSON, gzipped, in base64. */
export type StoredLogs = LogSummary & { readonly packed: string };

/** A shorter one would blank out ordinary words, and so give itself away. */
const SHORTEST_SECRET = 4;
const LONGEST_LINE = 4000;
const CUT = '[Earlier lines were left out.]\n';

/** `password=x`, `"token": "x"` and Python's `'token': 'x'`, also where a log has escaped the quotes. */
const NAMED_SECRET =
  /((?:pass(?:word|phrase|wd)|secret|token|configdrive|user_data|authorization)\w{0,20}\\?["']?(?:: |[:=]) ?)(?:\\?"[^"\n]*"|\\?'[^'\n]*'|(?:Basic |Bearer )?[^\s&"',}]+)/gi;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?/g;
const PASSWORD_HASH = /\$(?:[1567y]|2[aby])\$[\w./$=]{20,}/g;
/** Longer than any checksum: a config drive, or a file to inject. */
const BLOB = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200}[A-Za-z0-9+/=]*/g;

/** The strings in `clear` that masking hid. */
export function hiddenStrings(clear: Json | undefined, masked: Json | undefined): string[] {
  if (typeof clear === 'string') return clear === masked ? [] : [clear];
  if (Array.isArray(clear))
    return clear.flatMap((item, at) => hiddenStrings(item, Array.isArray(masked) ? masked[at] : null));
  if (!isObject(clear)) return [];
  return Object.entries(clear).flatMap(([key, item]) => hiddenStrings(item, isObject(masked) ? masked[key] : null));
}

function scrub(text: string, secrets: readonly string[]): string {
  const known = secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  const lines = known.replace(PRIVATE_KEY, MASK).split('\n');
  return lines
    .map((line) =>
      maskUrls(line.replace(BLOB, MASK).slice(0, LONGEST_LINE))
        .replace(NAMED_SECRET, `$1${MASK}`)
        .replace(PASSWORD_HASH, MASK)
        // They would be commands to the terminal of whoever reads the log.
        .replace(/[^\P{Cc}\t]/gu, ''),
    )
    .join('\n');
}

/** Whole lines, so that no half of a secret is left to go unrecognised. */
function tail(text: string, length: number): string {
  if (text.length <= length) return text;
  const start = text.indexOf('\n', text.length - length - 1);
  return CUT + (start < 0 ? '' : text.slice(start + 1));
}

/** The most that each may keep for all to fit in `room`. What short files leave goes to the long ones. */
function fairShare(lengths: readonly number[], room: number): number {
  let left = room;
  for (const [at, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - at));
    if (length > share) return share;
    left -= length;
  }
  return room;
}

/** About `room` characters in all. Each name is a plain file name, and its own. */
export function fitToKeep(files: readonly LogFile[], secrets: readonly string[], room: number): LogFile[] {
  const known = secrets.filter(({ length }) => length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length);
  const share = fairShare(
    files.map(({ text }) => text.length),
    room,
  );
  const taken = new Set<string>();
  return files.map(({ name, text }) => {
    let plain =
      name
        .replace(/^[./]+/, '')
        .replace(/[^\w.-]+/g, '_')
        .slice(-100) || 'log';
    while (taken.has(plain)) plain += '_';
    taken.add(plain);
    return { name: plain, text: scrub(tail(text, share), known) };
  });
}
