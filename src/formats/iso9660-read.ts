/** Lists the files of an ISO 9660 image under the names that Linux gives them: Rock Ridge's, else Joliet's. */
import { invalid } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { SECTOR } from './iso9660.ts';
import type { Extent, ReadAt } from './partition-table.ts';
import type { Entry, VolumeFile } from './volume-files.ts';
import { listing, walk } from './volume-files.ts';

const FIRST_DESCRIPTOR = 16;
const MAX_DESCRIPTORS = 16;
const [PRIMARY, SUPPLEMENTARY, TERMINATOR] = [1, 2, 255];
const ROOT_RECORD_AT = 156;
const NAME_AT = 33;
const MAX_FOLDER = MiB;

const extentOf = (record: Buffer): Extent => ({
  start: record.readUInt32LE(2) * SECTOR,
  length: record.readUInt32LE(10),
});

const nameBytes = (record: Buffer): Buffer => record.subarray(NAME_AT, NAME_AT + record.readUInt8(32));

/** No record crosses the end of a sector: zeros fill the rest. */
function* recordsIn(folder: Buffer): Generator<Buffer> {
  for (let at = 0; at + NAME_AT < folder.length; ) {
    const length = folder.readUInt8(at);
    if (length > NAME_AT) yield folder.subarray(at, at + length);
    at += length || SECTOR - (at % SECTOR);
  }
}

function* fieldsIn(area: Buffer): Generator<[tag: string, body: Buffer]> {
  for (let at = 0; at + 4 <= area.length && area.readUInt8(at + 2) >= 4; at += area.readUInt8(at + 2))
    yield [area.toString('latin1', at, at + 2), area.subarray(at + 4, at + area.readUInt8(at + 2))];
}

/** Rock Ridge's fields follow the name and its padding, and may go on in another sector. */
async function extensionsOf(read: ReadAt, record: Buffer): Promise<[tag: string, body: Buffer][]> {
  const fields = [...fieldsIn(record.subarray(NAME_AT + (record.readUInt8(32) | 1)))];
  const more = fields.find(([tag, body]) => tag === 'CE' && body.length >= 24)?.[1];
  if (!more) return fields;
  const area = await read(
    more.readUInt32LE(0) * SECTOR + more.readUInt32LE(8),
    Math.min(SECTOR, more.readUInt32LE(16)),
  );
  return [...fields, ...fieldsIn(area)];
}

type Naming = (record: Buffer) => Promise<string>;

const withoutVersion = (name: string): string => name.replace(/\.?;\d+$/, '');
const plainName: Naming = async (record) => withoutVersion(nameBytes(record).toString('latin1')).toLowerCase();
const jolietName: Naming = async (record) => withoutVersion(new TextDecoder('utf-16be').decode(nameBytes(record)));
const rockRidgeName =
  (read: ReadAt): Naming =>
  async (record) => {
    const parts = (await extensionsOf(read, record)).flatMap(([tag, body]) => (tag === 'NM' ? [body.subarray(1)] : []));
    return Buffer.concat(parts).toString() || plainName(record);
  };

async function chooseTree(read: ReadAt): Promise<[root: Extent, naming: Naming]> {
  const roots = new Map<number, Extent>();
  for (let sector = FIRST_DESCRIPTOR; sector < FIRST_DESCRIPTOR + MAX_DESCRIPTORS; sector++) {
    const descriptor = await read(sector * SECTOR, SECTOR);
    const type = descriptor.length === SECTOR ? descriptor.readUInt8(0) : TERMINATOR;
    if (type === TERMINATOR) break;
    if (type === PRIMARY || (type === SUPPLEMENTARY && descriptor.toString('latin1', 88, 90) === '%/'))
      roots.set(type, extentOf(descriptor.subarray(ROOT_RECORD_AT)));
  }
  const [primary, joliet] = [roots.get(PRIMARY), roots.get(SUPPLEMENTARY)];
  if (!primary) throw invalid('The ISO image has no primary volume descriptor.');
  const [itself] = recordsIn(await read(primary.start, SECTOR));
  if (itself && (await extensionsOf(read, itself)).some(([tag]) => tag === 'SP')) return [primary, rockRidgeName(read)];
  return joliet ? [joliet, jolietName] : [primary, plainName];
}

export async function listIso(read: ReadAt): Promise<VolumeFile[]> {
  async function whole(from: ReadAt, { start, length }: Extent): Promise<Buffer> {
    const bytes = await from(start, length);
    if (bytes.length < length) throw invalid('The ISO image is cut short.');
    return bytes;
  }
  const readFolders = listing(read);
  const [root, nameOf] = await chooseTree(readFolders);
  async function list({ start, length }: Extent): Promise<Entry<Extent>[]> {
    // The first two records are the folder itself and its parent.
    const records = [...recordsIn(await whole(readFolders, { start, length: Math.min(length, MAX_FOLDER) }))].slice(2);
    return Promise.all(
      records.map(async (record) => {
        const place = extentOf(record);
        return { name: await nameOf(record), isFolder: (record.readUInt8(25) & 2) !== 0, length: place.length, place };
      }),
    );
  }
  return walk(root, list, ({ place }) => whole(read, place));
}
