/** Limits that no other test reaches. `npm run bench -- inputs` measures what their refusals cost. */
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readSiteFiles } from '../src/client/site/files.ts';
import { sheetsOf } from '../src/client/site/workbook.ts';
import { unpacker } from '../src/formats/compression.ts';
import { unpackConfigDrive } from '../src/formats/config-drive.ts';
import { layOutIso } from '../src/formats/iso9660.ts';
import { parseStanzas } from '../src/formats/stanza.ts';
import { tryParseJson } from '../src/model/json.ts';
import { expandRanges } from '../src/model/ranges.ts';
import { NODE_KEYS, selectorOf } from '../src/model/selector.ts';
import { MiB } from '../src/model/size.ts';
import { readIfThere, readTextFile } from '../src/platform/reading.ts';
import { yamlDocument, yamlValue } from '../src/platform/yaml.ts';
import { decodeDhcp6, encodeDhcp6 } from '../src/protocols/dhcp/packet6.ts';
import { KnownHosts } from '../src/protocols/ssh/known-hosts.ts';
import { decodeTftp } from '../src/protocols/tftp/packet.ts';
import { aliasBomb, circularIso, workbookOf } from './support/fuzz/excesses.ts';
import { scratch } from './support/scratch.ts';

const lines = (count, line) => Array.from({ length: count }, (_, at) => `${line(at)}\n`).join('');
const yaml = (text) => yamlValue(yamlDocument(text, 'f'), 'f');

test('a file may have 16 MiB, however it is named', async () => {
  const folder = scratch();
  const [file, site] = [join(folder, 'large'), join(folder, 'site.yaml')];
  writeFileSync(file, '');
  truncateSync(file, 16 * MiB);
  expect((await readIfThere(file)).length).toBe(16 * MiB);
  truncateSync(file, 16 * MiB + 1);
  writeFileSync(site, 'nodes: [{name: {from_file: large}}]');
  for (const read of [() => readTextFile(file), () => readIfThere(file), () => readSiteFiles([site], {})])
    await expect(read()).rejects.toThrow(`Cannot read ${file}: it is larger than 16 MiB.`);
});

test.each([
  ['aliases that multiply', aliasBomb(), 'more than 64 MiB with its aliases written out'],
  ['an alias inside its anchor', 'a: &a [*a]', 'holds itself'],
  ['deep brackets', '['.repeat(101), 'nested more than 100'],
  ['deep lists', '- '.repeat(101), 'nested more than 100'],
  ['depth made of aliases', lines(101, (at) => `a${at}: &a${at} [${at ? `*a${at - 1}` : ''}]`), 'nested more than 100'],
  ['a password that looks like an alias', 'a: *hunter2', /^(?!.*hunter2).*in quotes/],
])('YAML with %s is refused', (_, text, words) => {
  expect(() => yaml(text)).toThrow(words);
});

test('an alias means the latest anchor of its name, any number of times', () => {
  expect(yaml('a: &x 1\nb: *x\nc: &x {d: 2}\ne: {<<: *x}')).toEqual({ a: 1, b: 1, c: { d: 2 }, e: { d: 2 } });
  expect(yaml(`- &x [a]\n${lines(500, () => '- *x')}`)).toEqual(Array(501).fill(['a']));
});

test('a repeated key and a second document are mistakes, each on its line', () => {
  const { errors } = yamlDocument('a: 1\nb: {c: 1, c: 2}\na: 3\n---\nd: 4', 'f');
  expect(errors.map(({ code, linePos }) => `${code} ${linePos[0].line}`)).toEqual([
    'DUPLICATE_KEY 2',
    'DUPLICATE_KEY 3',
    'MULTIPLE_DOCS 4',
  ]);
});

test.each([
  ['outside a document', `[]${'}'.repeat(1000)}`],
  ['inside one', `[${'"a" "b",'.repeat(1000)}]`],
  ['of one key', 'a: 1\n'.repeat(1000)],
])('of a thousand mistakes %s, a hundred are kept', (_, text) => {
  expect(yamlDocument(text, 'f').errors.length).toBe(100);
});

test('JSON may be nested 500 deep, and brackets in its strings do not count', () => {
  const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
  expect(JSON.stringify(tryParseJson(` ${nested(500)}`))).toBe(nested(500));
  expect(tryParseJson(nested(501))).toBeUndefined();
  const texts = ['\\', `"${'[{'.repeat(600)}`];
  expect(tryParseJson(JSON.stringify(texts))).toEqual(texts);
  expect(tryParseJson(`[${'[],'.repeat(2_000_000)}0]`)).toBeUndefined();
});

test('short texts cannot stand for endless ones', () => {
  expect(() => expandRanges('[1]'.repeat(17))).toThrow('more than 16 pairs');
  expect(() => expandRanges(`[1-1000]${'a'.repeat(40_000)}`)).toThrow('more than 32 MiB');
  expect(() => selectorOf(['a[1-9]', 'b[1-99999]'], NODE_KEYS)).toThrow('more than 100000 names');
  const stanzas = `default-node:\n${lines(2000, (at) => `a${at}=`)}${lines(501, (at) => `n${at}:`)}`;
  expect(() => parseStanzas(stanzas, 'f')).toThrow('more than 1000000 attributes');
});

test('a long datagram is dropped', () => {
  const read = (length) => decodeTftp(Buffer.from(`\0\x01${'a'.repeat(length - 9)}\0octet\0`))?.kind;
  expect([read(1500), read(1501)]).toEqual(['read', undefined]);
  const solicit = (length) =>
    decodeDhcp6(encodeDhcp6({ type: 'solicit', transaction: 1, relays: [], options: [[1, Buffer.alloc(length - 8)]] }));
  expect([solicit(4096)?.type, solicit(4097)]).toEqual(['solicit', undefined]);
});

test.each([
  ['*a'.repeat(30), true],
  [`${'*a'.repeat(30)}*b`, false],
  ['a?a*', true],
  ['a?', false],
  [`${'a'.repeat(60)}**`, true],
  [`${'a'.repeat(60)}?`, false],
])('the host pattern %s fits sixty letters a: %s', (pattern, fits) => {
  expect(new KnownHosts(`${pattern} ssh-rsa AAAA`).keysOf('a'.repeat(60), 22).length > 0).toBe(fits);
});

test('a volume cannot list the same bytes without end, nor take a name that its records cannot hold', async () => {
  await expect(unpackConfigDrive(circularIso())).rejects.toThrow('folders take more than 64 MiB');
  for (const path of ['a'.repeat(111), 'a//b', 'a;1'])
    expect(() => layOutIso({ label: '', publisher: '', files: { [path]: [] } })).toThrow('cannot hold');
});

test('zstd gets no larger window without its program than with it', async () => {
  const frame = (window) => Readable.from([Buffer.from(`28b52ffd00${window}09000061`, 'hex')]);
  const unpack = unpacker(() => Promise.reject());
  expect(String((await unpack('zstd', frame('00')).next()).value)).toBe('a');
  await expect(unpack('zstd', frame('89')).next()).rejects.toThrow('window of more than 128 MiB');
});

test('a workbook is read in a process of its own, whose failure is a refusal', async () => {
  const workbook = workbookOf('<row r="2"><c r="B2"><v>7</v></c></row>');
  expect(await sheetsOf(workbook, 'f')).toEqual([{ name: 'a', text: ',\n,7\n' }]);
  await expect(sheetsOf(workbook.subarray(0, 100), 'f')).rejects.toThrow('f is no XLSX workbook');
});
