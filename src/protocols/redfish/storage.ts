/** Controllers, drives and volumes as the standard shows them. */
import type { JsonObject } from '../../model/json.ts';
import type { Controller, Drive, PlannedVolume, Volume } from '../../model/raid.ts';
import type { Doc } from './doc.ts';
import { linkKey, sameWord } from './doc.ts';
import { refusedWith } from './errors.ts';
import { slotGroups } from './fujitsu-slots.ts';
import type { Machine } from './machine.ts';
import { taskIn } from './tasks.ts';

/** A controller, with the resources behind it. */
export interface Storage extends Controller {
  readonly path: string;
  /** It is changed through HPE's own resource, which `path` is. */
  readonly smartArray: boolean;
  readonly collection?: Doc | undefined;
  readonly driveDocs: readonly Doc[];
}

/** `RAID10` or `Raid10` as Ironic's `1+0`. */
export const levelFrom = (word: string): string =>
  sameWord(word, 'None') ? 'JBOD' : word.replace(/^raid/i, '').replace(/^([156])0$/, '$1+0');

const raidTypeOf = (level: string): string => (level === 'JBOD' ? 'None' : `RAID${level.replace('+', '')}`);

/** What stood for the level before `RAIDType`. */
const VOLUME_TYPES: Readonly<Record<string, string>> = {
  '0': 'NonRedundant',
  '1': 'Mirrored',
  '5': 'StripedWithParity',
  '1+0': 'SpannedMirrors',
  '5+0': 'SpannedStripesWithParity',
};

/** An NAA identifier, whose first digit gives its length. */
export function wwnFrom(name: string | undefined): string | null {
  const hex = name?.toLowerCase().replace(/^(0x|naa\.)|[:-]/g, '') ?? '';
  return /^(5[0-9a-f]{15}|6[0-9a-f]{31})$/.test(hex) ? `0x${hex}` : null;
}

/** iLO calls a volume's NAA identifier a UUID, but a real UUID is not a WWN. */
function wwnOf(doc: Doc): string | null {
  const isNaa = (id: Doc): boolean =>
    sameWord(id.text('DurableNameFormat'), 'NAA') || /^600508B1/i.test(id.text('DurableName') ?? '');
  return wwnFrom(doc.parts('Identifiers').find(isNaa)?.text('DurableName'));
}

function unfitness(drive: Doc): string | null {
  if (drive.health === 'Critical') return 'it has failed';
  const isSpare =
    !sameWord(drive.text('HotspareType') ?? 'None', 'None') || /spare/i.test(drive.text('DiskDriveUse') ?? '');
  return isSpare ? 'it is a hot spare' : null;
}

export function driveOf(doc: Doc): Drive {
  const media = doc.text('MediaType')?.toLowerCase();
  const protocol = (doc.text('Protocol') ?? doc.text('InterfaceType'))?.toLowerCase() ?? null;
  return {
    id: doc.id,
    bytes: doc.number('CapacityBytes') ?? 0,
    type: media === 'ssd' ? 'ssd' : media === 'hdd' || media === 'smr' ? 'hdd' : null,
    protocol: protocol === 'pcie' ? 'nvme' : protocol,
    model: doc.text('Model') ?? null,
    vendor: doc.text('Manufacturer') ?? null,
    serial: doc.text('SerialNumber') ?? null,
    wwn: wwnOf(doc),
    unfit: unfitness(doc),
  };
}

/** Dell shows each drive that is in no array as a volume of its own. */
const isBareDrive = (volume: Doc): boolean =>
  sameWord(volume.text('VolumeType'), 'RawDevice') && !/^raid/i.test(volume.text('RAIDType') ?? '');

function volumeOf(doc: Doc, drives: readonly Doc[], levels: readonly string[] | null): Volume {
  const word = doc.text('RAIDType');
  const level = word
    ? levelFrom(word)
    : Object.keys(VOLUME_TYPES).find((key) => VOLUME_TYPES[key] === doc.text('VolumeType'));
  const linked = [...doc.links('Links', 'Drives'), ...doc.links('Drives')].map(linkKey);
  const isMember = (drive: Doc): boolean =>
    linked.includes(linkKey(drive.path)) || drive.links('Links', 'Volumes').map(linkKey).includes(linkKey(doc.path));
  return {
    id: doc.id,
    name: doc.text('DisplayName') ?? doc.text('Name') ?? null,
    level: level === 'JBOD' && !levels?.includes(level) ? null : (level ?? null),
    bytes: doc.number('CapacityBytes') ?? 0,
    drives: drives.filter(isMember).map(({ id }) => id),
    wwn: wwnOf(doc),
  };
}

async function storageOf(machine: Machine, doc: Doc): Promise<Storage> {
  const inline = doc.parts('StorageControllers');
  const collection = await machine.find(doc.link('Volumes'));
  const says = (controller: Doc): boolean => controller.at('SupportedRAIDTypes') !== undefined;
  const chips =
    inline.some(says) || !collection ? inline : [...inline, ...(await machine.members(doc.link('Controllers')))];
  const stated = chips.some(says) ? chips.flatMap((chip) => chip.words('SupportedRAIDTypes').map(levelFrom)) : null;
  // Dell lists volumes even for drives that hang on the processor, with no controller.
  const levels = collection && chips.length > 0 ? stated : [];
  const driveDocs = await machine.all(doc.links('Drives'));
  const volumes = (await machine.members(collection?.path)).filter((volume) => !isBareDrive(volume));
  return {
    id: doc.id,
    aliases: [doc, ...chips]
      .flatMap((each) => [each.text('Name'), each.text('Model')])
      .filter((name) => name !== undefined),
    levels,
    drives: driveDocs.map(driveOf),
    volumes: volumes.map((volume) => volumeOf(volume, driveDocs, levels)),
    path: doc.path,
    smartArray: false,
    collection,
    driveDocs,
  };
}

export const readStorage = async (machine: Machine, path: string): Promise<Storage> =>
  storageOf(machine, await machine.get(path));

export async function readStorages(machine: Machine, system: Doc): Promise<Storage[]> {
  const storages: Storage[] = [];
  for (const doc of await machine.members(system.link('Storage'))) storages.push(await storageOf(machine, doc));
  return storages;
}

export type ApplyTime = 'Immediate' | 'OnReset' | null;

/** A controller works at once only while its machine runs. `null` if it offers no choice. */
export function applyTimeOf({ collection }: Storage, running: boolean): ApplyTime {
  const offered = collection?.words('@Redfish.OperationApplyTimeSupport', 'SupportedValues') ?? [];
  const liked = running ? (['Immediate', 'OnReset'] as const) : (['OnReset', 'Immediate'] as const);
  return liked.find((each) => offered.includes(each)) ?? null;
}

function unusedName(volumes: readonly Volume[], number = 0): string {
  const wanted = `VD_${number}`;
  return volumes.some(({ name }) => name === wanted) ? unusedName(volumes, number + 1) : wanted;
}

/** Resolves with the task, if there is one. */
export async function createVolume(
  machine: Machine,
  { collection, driveDocs, volumes }: Storage,
  { level, drives, bytes, name: given, stripeBytes, encrypted }: PlannedVolume,
  when: ApplyTime,
): Promise<string | null> {
  if (!collection) throw machine.lacks('volumes on that controller');
  const members = drives.map((id) => {
    const drive = driveDocs.find((each) => each.id === id);
    if (!drive) throw machine.lacks(`the drive ${id} any more`);
    return drive;
  });
  const Drives = members.map(({ path }) => ({ '@odata.id': path }));
  const { namesVolumes, drivesBySlot } = await machine.vendor(await machine.system());
  const PhysicalDisks = drivesBySlot && slotGroups(level, members);
  const name = given ?? (namesVolumes ? unusedName(volumes) : null);
  let body: JsonObject = {
    RAIDType: raidTypeOf(level),
    ...(PhysicalDisks ? { PhysicalDisks } : { Links: { Drives } }),
    ...(bytes !== null && { CapacityBytes: bytes }),
    ...(name !== null && { Name: name }),
    ...(stripeBytes && { [PhysicalDisks ? 'OptimumIOSizeBytes' : 'StripSizeBytes']: stripeBytes }),
    ...(encrypted && { Encrypted: true }),
    ...(when && { '@Redfish.OperationApplyTime': when }),
  };
  // Fields that other firmware has under another name. Each is swapped only when a refusal names it.
  const others: JsonObject = {
    Name: { DisplayName: name },
    PhysicalDisks: { Links: { Drives } },
    Links: { Drives },
    ...(VOLUME_TYPES[level] && { RAIDType: { VolumeType: VOLUME_TYPES[level] } }),
  };
  for (;;) {
    try {
      return taskIn(await machine.post(collection.path, body));
    } catch (error) {
      if (!refusedWith(error, 400) || !error.mentions(/PropertyUnknown|PropertyNotWritable|PropertyMissing/))
        throw error;
      const key = Object.keys(others).find((each) => each in body && error.mentions(RegExp(`["/ ]${each}["/ ]`)));
      if (!key) throw error;
      const { [key]: _, ...rest } = body;
      body = { ...rest, ...(others[key] as JsonObject) };
    }
  }
}

export async function deleteVolume(machine: Machine, { collection }: Storage, id: string): Promise<string | null> {
  const volume = (await machine.members(collection?.path)).find((each) => each.id === id);
  return volume ? taskIn(await machine.change(volume, undefined, 'DELETE')) : null;
}

/** Of these drives, those that a Dell controller passes through to the OS and so will not put in a volume. */
export const passedThrough = ({ driveDocs }: Storage, ids: readonly string[]): string[] =>
  driveDocs
    .filter(
      (drive) => ids.includes(drive.id) && drive.text('Oem', 'Dell', 'DellPhysicalDisk', 'RaidStatus') === 'NonRAID',
    )
    .map(({ id }) => id);

export async function convertToRaid(machine: Machine, ids: string[]): Promise<string | null> {
  const link = (await machine.system()).link('Oem', 'Dell', 'DellRaidService');
  const service = await machine.require(link, "Dell's RAID service");
  return taskIn(await machine.act(service, 'DellRaidService.ConvertToRAID', { PDArray: ids }));
}
