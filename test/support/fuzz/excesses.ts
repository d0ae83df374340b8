/** Small files that would take far more time or memory than their size suggests. */
import { constants, crc32, deflateRawSync } from 'node:zlib';
import { layOutIso, SECTOR } from '../../../src/formats/iso9660.ts';
import { MiB } from '../../../src/model/size.ts';

/** Each line stands for ten times as much as the one before. */
export const aliasBomb = (): string =>
  Array.from({ length: 12 }, (_, at) => `a${at}: &a${at} [${(at ? `*a${at - 1},` : 'x,').repeat(10)}]\n`).join('') +
  'nodes: *a11\n';

/** A config drive whose 2,000 folders are all the same MiB, in which no record is long enough to be one. */
export function circularIso(): Buffer {
  const folders = Array.from({ length: 2000 }, (_, at) => [`d${at}/f`, []]);
  const pieces = layOutIso<Buffer>({ label: 'config-2', publisher: '', files: Object.fromEntries(folders) });
  const image = Buffer.concat([...pieces, Buffer.alloc(MiB, 16)]);
  const root = image.subarray(17 * SECTOR + 156);
  const start = root.readUInt32LE(2) * SECTOR;
  for (let at = start + 68; at < start + root.readUInt32LE(10); at += image[at] || SECTOR - (at % SECTOR)) {
    if (!image[at]) continue;
    image.writeUInt32LE((image.length - MiB) / SECTOR, at + 2);
    image.writeUInt32LE(MiB, at + 10);
  }
  return image;
}

/** `padding` is how many MiB of spaces come first. */
function zipEntry(name: string, text: string, padding = 0): Buffer {
  const spaces = deflateRawSync(Buffer.alloc(MiB, ' '), { finishFlush: constants.Z_FULL_FLUSH });
  const packed = Buffer.concat([...Array(padding).fill(spaces), deflateRawSync(text)]);
  const head = Buffer.concat([Buffer.from('PK\x03\x04\x14\0\0\0\x08')], 30);
  for (const [at, value] of [crc32(text), packed.length, padding * MiB + text.length, name.length].entries())
    head.writeUInt32LE(value, 14 + 4 * at);
  return Buffer.concat([head, Buffer.from(name), packed]);
}

/** The least of an XLSX file that can be read, with these rows of XML. */
export function workbookOf(rows: string, padding = 0): Buffer {
  const type = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet';
  return Buffer.concat([
    zipEntry('xl/workbook.xml', '<workbook><sheets><sheet name="a" r:id="1"/></sheets></workbook>'),
    zipEntry(
      'xl/_rels/workbook.xml.rels',
      `<Relationships><Relationship Id="1" Type="${type}" Target="worksheets/sheet1.xml"/></Relationships>`,
    ),
    zipEntry('xl/worksheets/sheet1.xml', `<worksheet><sheetData>${rows}</sheetData></worksheet>`, padding),
    Buffer.concat([Buffer.from('PK\x05\x06')], 22),
  ]);
}
