/** OpenStack's config drive: a small volume from which cloud-init and its like configure a new machine. */
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { MAX_CONFIG_DRIVE } from '../model/disk-layout.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { tryParseJson } from '../model/json.ts';
import { sum } from '../model/lists.ts';
import { networkData } from '../model/network-data.ts';
import { jsonObject, parse } from '../model/parse.ts';
import { codeOf, invalid, messageOf } from '../model/problem.ts';
import { formatSize } from '../model/size.ts';
import { listFat } from './fat/read.ts';
import { probeFileSystem, readerOf } from './file-system.ts';
import { layOutIso } from './iso9660.ts';
import { listIso } from './iso9660-read.ts';
import type { ReadAt } from './partition-table.ts';

export const CONFIG_DRIVE_LABEL = 'config-2';

/** Older readers know only the dated folder. */
const VERSIONS = ['2012-08-10', 'latest'];

interface DriveContents {
  readonly meta_data: JsonObject;
  readonly network_data?: JsonObject | undefined;
  readonly vendor_data?: JsonObject | undefined;
  readonly user_data?: Buffer | undefined;
}

export interface ConfigDrive {
  readonly image: Buffer;
  readonly files: ReadonlyMap<string, Buffer>;
}

const tooLarge = (): Error => invalid(`The config drive is larger than the limit of ${formatSize(MAX_CONFIG_DRIVE)}.`);

export const isConfigDriveLabel = (label: string | undefined): boolean => label?.toLowerCase() === CONFIG_DRIVE_LABEL;

/** An ISO image, with the files that Ironic would put on it. */
export function buildConfigDrive({ meta_data, network_data, vendor_data, user_data }: DriveContents): Buffer {
  const json = (value: Json): Buffer => Buffer.from(JSON.stringify(value));
  const unlessEmpty = (value: JsonObject = {}): Buffer | undefined =>
    Object.keys(value).length > 0 ? json(value) : undefined;
  const contents = Object.entries({
    'meta_data.json': json(meta_data),
    'network_data.json': unlessEmpty(network_data),
    'vendor_data2.json': unlessEmpty(vendor_data),
    user_data,
  });
  const files = VERSIONS.flatMap((version) =>
    contents.flatMap(([name, bytes]) => (bytes?.length ? [[`openstack/${version}/${name}`, [bytes]]] : [])),
  );
  return imageOf(Object.fromEntries(files));
}

function imageOf(files: Record<string, Buffer[]>): Buffer {
  const image = Buffer.concat(layOutIso<Buffer>({ label: CONFIG_DRIVE_LABEL, publisher: 'Rackwake', files }));
  if (image.length > MAX_CONFIG_DRIVE) throw tooLarge();
  return image;
}

/** The same drive with another network_data.json, in every dated folder: cloud-init prefers those to `latest`. */
export function withNetworkData({ files }: ConfigDrive, amend: (own: JsonObject | undefined) => JsonObject): Buffer {
  const text = files.get('openstack/latest/network_data.json');
  const own = text ? parse(jsonObject, tryParseJson(String(text)) ?? null, "The config drive's network_data") : {};
  const given = Object.keys(own).length > 0 ? { links: [], networks: [], services: [], ...own } : undefined;
  if (given) parse(networkData, given, "The config drive's network_data");
  const amended = Buffer.from(JSON.stringify(amend(given)));
  const folders = [...files.keys()].flatMap((path) => /^(openstack\/[^/]+)\/meta_data\.json$/.exec(path)?.[1] ?? []);
  return imageOf(
    Object.fromEntries([
      ...[...files].map(([path, bytes]) => [path, [bytes]]),
      ...['openstack/latest', ...folders].map((folder) => [`${folder}/network_data.json`, [amended]]),
    ]),
  );
}

/** The form in which the API and the agent take one. */
export const packConfigDrive = async (image: Buffer): Promise<string> =>
  (await promisify(gzip)(image)).toString('base64');

async function unwrap(packed: Buffer): Promise<Buffer> {
  const text = packed.toString('latin1').replace(/^\xef\xbb\xbf/, '');
  const bytes = /[^\w+/=\s-]/.test(text) ? packed : Buffer.from(text, 'base64');
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  return promisify(gunzip)(bytes, { maxOutputLength: MAX_CONFIG_DRIVE }).catch((error: unknown) => {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
    throw invalid(`The config drive's gzip data is damaged or cut short (${messageOf(error)}).`);
  });
}

/** The files of a config drive, in memory or on a disk. No message quotes them: they hold secrets. */
export async function readConfigDrive(read: ReadAt): Promise<Map<string, Buffer>> {
  const found = await probeFileSystem(read);
  if (found?.type !== 'iso9660' && found?.type !== 'vfat') {
    throw invalid('The config drive is not an ISO 9660 or FAT image. Give the base64 of a gzipped one, or its URL.');
  }
  if (!isConfigDriveLabel(found.label)) {
    throw invalid(
      `The config drive has the label ${JSON.stringify(found.label)}, so the OS would not find it. Make it with the label ${CONFIG_DRIVE_LABEL}.`,
    );
  }
  const listed = await (found.type === 'vfat' ? listFat : listIso)(read);
  // Many entries can point at the same bytes.
  if (sum(listed.map(({ length }) => length)) > 2 * MAX_CONFIG_DRIVE) throw tooLarge();
  const files = new Map<string, Buffer>();
  for (const file of listed) files.set(file.path, await file.read());
  return files;
}

/** Takes an image that is gzipped or not, and in base64 or not. */
export async function unpackConfigDrive(packed: Buffer): Promise<ConfigDrive> {
  const image = await unwrap(packed);
  if (image.length > MAX_CONFIG_DRIVE) throw tooLarge();
  return { image, files: await readConfigDrive(readerOf(image)) };
}
