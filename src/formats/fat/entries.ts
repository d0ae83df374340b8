/** The entries of a FAT folder, with VFAT's long names. */
import type { Entry } from '../volume-files.ts';

export const ENTRY = 32;
export const ATTRIBUTES = { label: 0x08, folder: 0x10, file: 0x20 } as const;

const LONG_NAME = 0x0f;
const LAST_PART = 0x40;
const DELETED = 0xe5;
/** Where the 13 characters of one part of a long name lie in its entry. */
const NAME_RANGES = [
  [1, 11],
  [14, 26],
  [28, 32],
] as const;
const PART_BYTES = 26;
/** 1 January 2000, so that the same files give the same bytes. */
const DATE = (20 << 9) | (1 << 5) | 1;

/** It ties a long name to its short one. */
const checksumOf = (entry: Buffer): number =>
  entry.subarray(0, 11).reduce((sum, byte) => (((sum & 1) << 7) + (sum >> 1) + byte) & 0xff, 0);

function shortNameOf(entry: Buffer): string {
  const part = (from: number, to: number, lowerCaseBit: number): string => {
    const text = entry.toString('latin1', from, to).trimEnd();
    return entry.readUInt8(12) & lowerCaseBit ? text.toLowerCase() : text;
  };
  return [part(0, 8, 0x08), part(8, 11, 0x10)].filter(Boolean).join('.');
}

/** Each entry's place is its first cluster. */
export function decodeFolder(folder: Buffer): Entry<number>[] {
  const found: Entry<number>[] = [];
  let parts: Buffer[] = [];
  for (let at = 0; at + ENTRY <= folder.length && folder[at] !== 0; at += ENTRY) {
    const entry = folder.subarray(at, at + ENTRY);
    const attributes = entry.readUInt8(11);
    if (entry[0] === DELETED) continue;
    if (attributes === LONG_NAME) {
      parts = entry.readUInt8(0) & LAST_PART ? [entry] : [entry, ...parts];
      continue;
    }
    const own = parts.filter((part) => part[13] === checksumOf(entry));
    const long = Buffer.concat(own.flatMap((part) => NAME_RANGES.map(([from, to]) => part.subarray(from, to))));
    const name = long.toString('utf16le').replace(/\0.*/s, '') || shortNameOf(entry);
    parts = [];
    if (attributes & ATTRIBUTES.label || name === '.' || name === '..') continue;
    const place = entry.readUInt16LE(20) * 0x1_0000 + entry.readUInt16LE(26);
    found.push({ name, isFolder: (attributes & ATTRIBUTES.folder) !== 0, length: entry.readUInt32LE(28), place });
  }
  return found;
}

export function shortEntry(name: string, attributes: number, cluster = 0, length = 0): Buffer {
  const entry = Buffer.alloc(ENTRY);
  entry.write(name.padEnd(11), 'latin1');
  entry.writeUInt8(attributes, 11);
  entry.writeUInt16LE(DATE, 24);
  entry.writeUInt16LE(cluster, 26);
  entry.writeUInt32LE(length, 28);
  return entry;
}

/** The entries that go before a short one to give it a long name. */
export function longEntries(name: string, short: Buffer): Buffer[] {
  const count = Math.ceil(name.length / 13);
  const text = Buffer.alloc(count * PART_BYTES, 0xff);
  text.write(`${name}\0`, 'utf16le');
  return Array.from({ length: count }, (_, index) => {
    const entry = Buffer.alloc(ENTRY);
    entry.writeUInt8((index + 1) | (index === count - 1 ? LAST_PART : 0), 0);
    entry.writeUInt8(LONG_NAME, 11);
    entry.writeUInt8(checksumOf(short), 13);
    let taken = index * PART_BYTES;
    for (const [from, to] of NAME_RANGES) taken += text.copy(entry, from, taken, taken + to - from);
    return entry;
  }).reverse();
}
