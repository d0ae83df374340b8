/** Inputs that are far past a limit of docs/limits.md. */
import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { readText } from '../src/client/networking-files.ts';
import { readSiteFiles } from '../src/client/site/files.ts';
import { readBackupHeader } from '../src/formats/backup-file.ts';
import { unpacker } from '../src/formats/compression.ts';
import { unpackConfigDrive } from '../src/formats/config-drive.ts';
import { readLayout } from '../src/formats/kickstart/storage.ts';
import { unpackLogs } from '../src/formats/log-archive.ts';
import { parseStanzas } from '../src/formats/stanza.ts';
import { renderTemplate } from '../src/formats/template.ts';
import { tryParseJson } from '../src/model/json.ts';
import { invalid } from '../src/model/problem.ts';
import { NODE_KEYS, selectorOf } from '../src/model/selector.ts';
import { MiB } from '../src/model/size.ts';
import { readKeyFile } from '../src/platform/key-file.ts';
import { readTextFile } from '../src/platform/reading.ts';
import { lookUpChecksum } from '../src/protocols/checksum-file.ts';
import { parseFindme } from '../src/protocols/findme.ts';
import { aliasBomb, circularIso, workbookOf } from '../test/support/fuzz/excesses.ts';
import { many } from '../test/support/fuzz/texts.ts';

interface Excess {
  /** Without it the input is `huge`, a file of 1 GiB. */
  make?(): string | Buffer;
  read(path: string): unknown;
  /** What the refusal must say. */
  readonly words: string;
}

/** Members of a MiB each. */
const gzipBomb = (mebibytes: number, fill = 0): Buffer =>
  Buffer.concat(Array(mebibytes).fill(gzipSync(Buffer.alloc(MiB, fill))));
const site = (make: Excess['make'], words: string): Excess => ({
  ...(make && { make }),
  read: (path) => readSiteFiles([path], {}),
  words,
});
const kickstart = (make: () => string, words: string): Excess => ({
  make,
  read: async (path) => Promise.reject(invalid(readLayout(await readFile(path, 'utf8')).problems.join())),
  words,
});
const json = (make: () => string): Excess => ({
  make,
  read: async (path) => tryParseJson(await readFile(path, 'utf8')) ?? Promise.reject(invalid('It is not read.')),
  words: 'not read',
});

export const EXCESSES: Readonly<Record<string, Excess>> = {
  'a text file of 1 GiB': { read: readTextFile, words: 'larger than 16 MiB' },
  'a key file of 1 GiB': { read: readKeyFile, words: 'larger than' },
  'a topology file of 1 GiB': { read: readText, words: 'larger than 4 MiB' },
  'a site file of 1 GiB': site(undefined, 'larger than 16 MiB'),
  'a from_file of 1 GiB': site(() => 'nodes: [{name: {from_file: huge}}]', 'larger than'),
  'a checksum file of 1 GiB': {
    read: (path) =>
      lookUpChecksum(
        { url: 'http://127.0.0.1/SUMS', algorithm: 'published', declared: undefined },
        createReadStream(path),
        'http://127.0.0.1/image',
      ),
    words: 'larger than 4 MiB',
  },
  'YAML of tiny items': site(() => `nodes: [${'a,'.repeat(7 * MiB)}]`, 'tokens'),
  'YAML of empty documents': site(() => `nodes:\n${'---\n'.repeat(MiB / 4)}`, 'documents'),
  'YAML nested a million deep': site(() => `nodes: ${'['.repeat(MiB)}`, 'nested'),
  'YAML whose aliases multiply': site(aliasBomb, 'aliases'),
  'a site of many ranges': site(() => many((n) => `- name: r${n}-[1-99999]\n`, 'nodes:\n')(MiB / 16), 'entries'),
  'a sheet of tiny rows': site(() => `name\n${'a\n'.repeat(7 * MiB)}`, 'rows'),
  'a workbook that unpacks to 2 GiB': site(() => workbookOf('', 2047), 'memory'),
  'a workbook with a cell in its far corner': site(
    () => workbookOf('<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'),
    'memory',
  ),
  'JSON nested 32 million deep': json(() => '['.repeat(32 * MiB) + ']'.repeat(32 * MiB)),
  'JSON of 21 million objects': json(() => `[${'{},'.repeat(21 * MiB)}0]`),
  'stanzas whose defaults multiply': {
    make: () => many((n) => `a${n}=\n`, 'default-node:\n')(MiB / 4) + many((n) => `n${n}:\n`)(MiB / 4),
    read: async (path) => parseStanzas(await readTextFile(path), 'It'),
    words: 'attributes',
  },
  'a selector of many ranges': {
    read: () => selectorOf(Array(50_000).fill('n[1-99999]'), NODE_KEYS),
    words: 'more than 100000',
  },
  'a kickstart of 17 MiB': kickstart(() => '#'.repeat(17 * MiB), 'larger than'),
  'a kickstart of empty lines': kickstart(() => '\n'.repeat(16 * MiB), 'lines'),
  'a kickstart of commands': kickstart(() => 'zerombr\n'.repeat(MiB), 'commands come to'),
  'a template of 2 MiB': {
    read: () => renderTemplate('a'.repeat(2 * MiB), { trusted: {}, supplied: {} }, 'It'),
    words: 'larger than',
  },
  'a findme that unpacks to 2 MiB': { read: () => parseFindme(gzipBomb(2)), words: 'unpacks to more' },
  'a config drive that unpacks to 4 GiB': { read: () => unpackConfigDrive(gzipBomb(4096)), words: 'larger than' },
  'a config drive whose folders overlap': {
    make: circularIso,
    read: async (path) => unpackConfigDrive(await readFile(path)),
    words: 'folders',
  },
  'logs that unpack to 4 GiB': { read: () => unpackLogs(gzipBomb(4096).toString('base64')), words: 'unpack to more' },
  'a backup with a line of 4 GiB': {
    make: () => Buffer.concat([gzipSync('{"rackwake_backup":'), gzipBomb(4096, 0x20)]),
    read: readBackupHeader,
    words: 'has no end',
  },
  'zstd with a window of 1 GiB': {
    read: () =>
      unpacker(() => Promise.reject())('zstd', Readable.from([Buffer.from('28b52ffd00a009000061', 'hex')])).next(),
    words: 'window',
  },
};
