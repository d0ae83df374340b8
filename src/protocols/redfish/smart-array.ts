/** HPE's controllers under iLO 5. One document holds all that a controller is to have after the next boot. */
import type { JsonObject } from '../../model/json.ts';
import type { PlannedVolume, Volume } from '../../model/raid.ts';
import { GiB, MiB } from '../../model/size.ts';
import type { Doc } from './doc.ts';
import type { Machine } from './machine.ts';
import type { Storage } from './storage.ts';
import { driveOf, levelFrom, readStorages, wwnFrom } from './storage.ts';

const LEVELS = ['0', '1', '5', '6', '1+0', '5+0', '6+0'];
const ID = 'VolumeUniqueIdentifier';

export const logicalDrivesOf = (config: Doc): Volume[] =>
  config.parts('LogicalDrives').map((drive) => ({
    id: drive.text(ID) ?? '',
    name: drive.text('LogicalDriveName') ?? null,
    level: levelFrom(drive.text('Raid') ?? ''),
    bytes: (drive.number('CapacityGiB') ?? 0) * GiB,
    drives: drive.words('DataDrives'),
    wwn: wwnFrom(drive.text(ID)),
  }));

async function readSmartArrays(machine: Machine, system: Doc): Promise<Storage[]> {
  const configs = await machine.all(system.links('Oem', 'Hpe', 'SmartStorageConfig'));
  if (configs.length === 0) return [];
  const inventory = await machine.find(system.link('Oem', 'Hpe', 'Links', 'SmartStorage'));
  const arrays = await machine.members(inventory?.link('ArrayControllers'));
  const storages: Storage[] = [];
  for (const config of configs) {
    const slot = config.text('Location') ?? config.id;
    const array = arrays.find((each) => each.text('Location') === slot);
    const model = array?.text('Model') ?? 'Smart Array';
    const drives = (await machine.members(array?.link('PhysicalDrives'))).map((drive) => ({
      ...driveOf(drive),
      id: drive.text('Location') ?? drive.id,
      bytes: (drive.number('CapacityMiB') ?? 0) * MiB,
    }));
    const aliases = [model, `${model} in ${slot}`];
    const volumes = logicalDrivesOf(config);
    storages.push({
      id: slot,
      aliases,
      levels: LEVELS,
      drives,
      volumes,
      path: config.path,
      smartArray: true,
      driveDocs: [],
    });
  }
  return storages;
}

/** Every controller once. iLO shows a Smart Array among the standard ones too, where it takes no changes. */
export async function readControllers(machine: Machine, system: Doc): Promise<Storage[]> {
  const smart = await readSmartArrays(machine, system);
  const serials = new Set(smart.flatMap(({ drives }) => drives.flatMap(({ serial }) => serial ?? [])));
  const isOther = ({ drives }: Storage): boolean => !drives.some(({ serial }) => serial && serials.has(serial));
  return [...smart, ...(await readStorages(machine, system)).filter(isOther)];
}

const entryFor = ({ level, drives, bytes, name, stripeBytes }: PlannedVolume): JsonObject => ({
  Raid: `Raid${level.replace('+', '')}`,
  DataDrives: drives,
  CapacityGiB: bytes === null ? -1 : Math.ceil(bytes / GiB),
  ...(name !== null && { LogicalDriveName: name }),
  ...(stripeBytes && { StripSizeBytes: stripeBytes }),
  ...((level === '5+0' || level === '6+0') && { ParityGroupCount: 2 }),
});

/** Replaces whatever was pending, so it is harmless to repeat until the machine boots. */
export async function stageLogicalDrives(
  machine: Machine,
  config: Doc,
  { remove = [], create = [] }: { readonly remove?: readonly string[]; readonly create?: readonly PlannedVolume[] },
): Promise<void> {
  const settings = await machine.require(config.settingsLink, 'changes to this Smart Array');
  // A logical drive that the document leaves out may be deleted.
  const present = config.parts('LogicalDrives').map((drive): JsonObject => {
    const id = drive.text(ID) ?? '';
    return remove.includes(id) ? { [ID]: id, Actions: [{ Action: 'LogicalDriveDelete' }] } : drive.json;
  });
  const LogicalDrives = [...present, ...create.map(entryFor)];
  await machine.change(settings, { DataGuard: remove.length > 0 ? 'Permissive' : 'Disabled', LogicalDrives }, 'PUT');
}

export async function hasStagedDrives(machine: Machine, config: Doc): Promise<boolean> {
  const entries = (await machine.find(config.settingsLink))?.parts('LogicalDrives') ?? [];
  return entries.some((entry) => entry.text(ID) === undefined || entry.list('Actions').length > 0);
}
