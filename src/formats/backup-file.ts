/**
 * A backup is lines of JSON, compressed with gzip: a header; for each table a head and then its rows, as arrays; and
 * last the SHA-256 of all that came before. `zcat` and `jq` can read it.
 */
import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import type { Transform } from 'node:stream';
import { pipeline, Readable } from 'node:stream';
import { constants, createGunzip, createGzip } from 'node:zlib';
import * as z from 'zod';
import { tryParseJson } from '../model/json.ts';
import type { Problem } from '../model/problem.ts';
import { codeOf, invalid, messageOf } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { replaceFile } from '../platform/files.ts';

/** Of the file's layout. The database in it has a format of its own. */
const LAYOUT = 1;
const OPENING = Buffer.from('{"rackwake_backup":');
const GZIP_MAGIC = 0x1f8b;
const NEWLINE = 0x0a;
const MAX_LINE_BYTES = 256 * MiB;
const ROWS_PER_PIECE = 256;
const BYTES_PER_PIECE = MiB;

const header = z.object({
  created_at: z.string(),
  release: z.string(),
  format: z.int().positive(),
  /** The keys that its secrets are sealed with. */
  key_ids: z.array(z.string()),
  /** Those keys in base64, if they were asked for. */
  keys: z.array(z.string()).optional(),
});
const tableHead = z.object({ table: z.string(), columns: z.array(z.string()).min(1), last_id: z.int().optional() });
const trailer = z.object({ sha256: z.string() });

type Row = (string | number | null)[];
type TableHead = { readonly table: string; readonly columns: readonly string[]; readonly last_id?: number | undefined };
export type BackupHeader = z.infer<typeof header>;
export type BackupPiece = TableHead | Row[];

const line = (value: unknown): string => `${JSON.stringify(value)}\n`;

/** An error on either side reaches whoever reads the result, so the callback has nothing to do. */
const through = (source: Readable, transform: Transform): Readable => pipeline(source, transform, () => {});

export async function writeBackup(path: string, head: BackupHeader, pieces: AsyncIterable<BackupPiece>): Promise<void> {
  async function* text(): AsyncGenerator<string> {
    const first = line({ rackwake_backup: LAYOUT, ...head });
    const hash = createHash('sha256').update(first);
    yield first;
    for await (const piece of pieces) {
      const lines = Array.isArray(piece) ? piece.map(line).join('') : line(piece);
      hash.update(lines);
      yield lines;
    }
    yield line({ sha256: hash.digest('hex') });
  }
  await replaceFile(path, async (file) => {
    const gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: MiB / 4 });
    for await (const chunk of through(Readable.from(text(), { objectMode: false }), gzip)) await file.writeFile(chunk);
  });
}

const damaged = (path: string, how: string): Problem => invalid(`${path} is damaged: ${how}. Use another copy.`);
const notABackup = (path: string): Problem => invalid(`${path} is not a file that \`rackwake backup\` made.`);

/** A file that a browser or `gunzip` has unpacked is as good. */
async function* contentOf(path: string): AsyncGenerator<Buffer> {
  const file = await open(path).catch((error: unknown) => {
    throw invalid(`Cannot read ${path}: ${codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error)}.`);
  });
  try {
    if (!(await file.stat()).isFile()) throw notABackup(path);
    const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0);
    const raw = file.createReadStream({ start: 0 });
    yield* buffer.readUInt16BE() === GZIP_MAGIC ? through(raw, createGunzip({ chunkSize: MiB / 4 })) : raw;
  } catch (error) {
    if (!codeOf(error)?.startsWith('Z_')) throw error;
    throw damaged(path, codeOf(error) === 'Z_BUF_ERROR' ? 'it is cut short' : `gzip finds ${messageOf(error)}`);
  } finally {
    await file.close();
  }
}

/** Each with its newline, in the batches in which they were read. */
async function* linesOf(path: string): AsyncGenerator<Buffer[]> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  let opened = false;
  for await (const chunk of contentOf(path)) {
    if (!opened && !OPENING.subarray(0, chunk.length).equals(chunk.subarray(0, OPENING.length))) throw notABackup(path);
    opened = true;
    const lines: Buffer[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE) + 1; end > 0; end = chunk.indexOf(NEWLINE, start) + 1) {
      lines.push(Buffer.concat([...pending, chunk.subarray(start, end)]));
      [pending, pendingBytes, start] = [[], 0, end];
    }
    pending.push(chunk.subarray(start));
    pendingBytes += chunk.length - start;
    if (pendingBytes > MAX_LINE_BYTES) throw damaged(path, 'a line has no end');
    if (lines.length > 0) yield lines;
  }
  if (!opened) throw invalid(`${path} is empty.`);
  if (pendingBytes > 0) throw damaged(path, 'it is cut short');
}

export async function readBackupHeader(path: string): Promise<BackupHeader> {
  for await (const [first] of linesOf(path)) {
    const value = tryParseJson(String(first));
    if (z.object({ rackwake_backup: z.int().gt(LAYOUT) }).safeParse(value).success)
      throw invalid(`${path} is laid out in a way that only a later release reads. Restore it with that release.`);
    const { data } = header.safeParse(value);
    if (data) return data;
    break;
  }
  throw damaged(path, 'its header cannot be read');
}

const isRow = (value: unknown, head: TableHead | undefined): value is Row =>
  Array.isArray(value) &&
  value.length === head?.columns.length &&
  value.every((cell) => cell === null || typeof cell === 'string' || typeof cell === 'number');

/** Only its end shows that the file is whole, so nothing may rest on the pieces until the last has been taken. */
export async function* readBackup(path: string): AsyncGenerator<BackupPiece> {
  const hash = createHash('sha256');
  const rows: Row[] = [];
  let head: TableHead | undefined;
  let [count, bytes, ended] = [0, 0, false];
  for await (const lines of linesOf(path)) {
    for (const raw of lines) {
      if (ended) throw damaged(path, 'it goes on after its checksum');
      const value = tryParseJson(raw.toString());
      count++;
      if (isRow(value, head)) {
        bytes += raw.length;
        if (rows.push(value) === ROWS_PER_PIECE || bytes > BYTES_PER_PIECE) {
          bytes = 0;
          yield rows.splice(0);
        }
      } else if (count > 1) {
        if (rows.length > 0) yield rows.splice(0);
        const sum = trailer.safeParse(value).data?.sha256;
        ended = sum !== undefined;
        if (ended && sum !== hash.copy().digest('hex')) throw damaged(path, 'its checksum does not match');
        head = tableHead.safeParse(value).data;
        if (head) yield head;
        else if (!ended) throw damaged(path, `line ${count} cannot be read`);
      }
      hash.update(raw);
    }
  }
  if (!ended) throw damaged(path, 'it is cut short');
}
