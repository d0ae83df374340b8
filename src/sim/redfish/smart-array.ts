/** A controller as iLO 5 shows it: a configuration whose changes wait for the next boot, and a read-only inventory. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { GiB, MiB } from '../../model/size.ts';
import type { Context } from './context.ts';
import type { Host } from './host.ts';
import type { Controller, Volume } from './raid.ts';
import type { Request } from './tree.ts';
import { accept, HEALTHY } from './tree.ts';

const SLOT = { Location: 'Slot 0', LocationFormat: 'PCISlot' };
const BAY_FORMAT = 'ControllerPort:Box:Bay';
const bayOf = (index: number): string => `1I:1:${index + 1}`;
const identifierOf = ({ id }: Volume): string => `600508B1001C${String(id).padStart(20, '0')}`;

const existing = z.object({
  VolumeUniqueIdentifier: z.string(),
  Actions: z.array(z.object({ Action: z.literal('LogicalDriveDelete') })).optional(),
});
const fresh = z.object({
  Raid: z.string(),
  LogicalDriveName: z.string().optional(),
  /** -1 is all that there is. */
  CapacityGiB: z.int().optional(),
  DataDrives: z.array(z.string()),
});
const configuration = z.object({
  DataGuard: z.enum(['Strict', 'Permissive', 'Disabled']).default('Strict'),
  LogicalDrives: z.array(z.union([existing, fresh])),
});
type Configuration = z.infer<typeof configuration>;

function apply(controller: Controller, { DataGuard, LogicalDrives }: Configuration, replace: boolean): void {
  const named = LogicalDrives.filter((each) => 'VolumeUniqueIdentifier' in each);
  const doomed = controller.volumes.filter((volume) => {
    const entry = named.find((each) => each.VolumeUniqueIdentifier === identifierOf(volume));
    return entry ? entry.Actions?.length : replace;
  });
  if (doomed.length > 0 && DataGuard === 'Strict') throw new Error('DataGuard forbids deleting a logical drive.');
  for (const volume of doomed) controller.delete(volume);
  const bays = controller.drives.map((_, index) => bayOf(index));
  for (const { Raid, LogicalDriveName, CapacityGiB = -1, DataDrives } of LogicalDrives.filter(
    (each) => 'Raid' in each,
  )) {
    controller.create({
      level: Raid.toUpperCase(),
      name: LogicalDriveName,
      bytes: CapacityGiB > 0 ? CapacityGiB * GiB : undefined,
      drives: DataDrives.map((bay) => bays.indexOf(bay)),
    });
  }
}

function addConfiguration({ tree }: Context, path: string, controller: Controller, host: Host): JsonObject {
  let pending: { wanted: Configuration; replace: boolean } | undefined;
  let Messages: JsonObject[] = [];
  const present = (): JsonObject => ({
    ...SLOT,
    DataGuard: 'Strict',
    PhysicalDrives: controller.drives.map((_, index) => ({ Location: bayOf(index), LocationFormat: BAY_FORMAT })),
    LogicalDrives: controller.volumes.map((volume) => ({
      LogicalDriveName: volume.name,
      LogicalDriveNumber: volume.id,
      Raid: volume.level.replace('RAID', 'Raid'),
      CapacityGiB: Math.floor(volume.bytes / GiB),
      DataDrives: volume.drives.map(bayOf),
      VolumeUniqueIdentifier: identifierOf(volume),
    })),
  });
  const stage = ({ method, body }: Request): void => {
    pending = { wanted: accept(configuration, body), replace: method === 'PUT' };
  };
  const type = 'SmartStorageConfig.v2_0_1';
  const SettingsObject = tree.add(`${path}/settings/`, {
    type,
    get: () => ({ ...present(), ...(pending?.wanted as JsonObject) }),
    put: stage,
    patch: stage,
  });
  host.atBoot.push(() => {
    if (!pending) return;
    try {
      apply(controller, pending.wanted, pending.replace);
      Messages = [{ MessageId: 'Base.1.0.Success' }];
    } catch (error) {
      Messages = [{ MessageId: 'SmartStorageMessages.2.0.InvalidConfiguration', MessageArgs: [messageOf(error)] }];
    }
    pending = undefined;
  });
  return tree.add(path, { type, get: () => ({ ...present(), '@Redfish.Settings': { SettingsObject, Messages } }) });
}

function addInventory({ tree }: Context, path: string, controller: Controller): JsonObject {
  const array = `${path}/ArrayControllers/0`;
  for (const [index, { bytes, media, protocol }] of controller.drives.entries()) {
    tree.fixed(`${array}/DiskDrives/${index}`, 'HpeSmartStorageDiskDrive.v2_1_0', {
      Location: bayOf(index),
      LocationFormat: BAY_FORMAT,
      CapacityGB: Math.floor(bytes / 1e9),
      CapacityMiB: Math.floor(bytes / MiB),
      MediaType: media,
      InterfaceType: protocol,
      SerialNumber: `SIMDRIVE${index}`,
      Status: HEALTHY,
    });
  }
  controller.watchers.push((volume, exists) => {
    const logical = `${array}/LogicalDrives/${volume.id}`;
    if (!exists) return tree.remove(logical);
    const Members = volume.drives.map((index) => ({ '@odata.id': `${array}/DiskDrives/${index}` }));
    tree.fixed(logical, 'HpeSmartStorageLogicalDrive.v2_3_0', {
      LogicalDriveName: volume.name,
      LogicalDriveNumber: volume.id,
      Raid: volume.level.replace('RAID', ''),
      CapacityMiB: Math.floor(volume.bytes / MiB),
      VolumeUniqueIdentifier: identifierOf(volume),
      Status: HEALTHY,
      Links: { DataDrives: tree.fixed(`${logical}/DataDrives`, 'HpeSmartStorageDiskDriveCollection', { Members }) },
    });
  });
  tree.fixed(array, 'HpeSmartStorageArrayController.v2_2_0', {
    ...SLOT,
    Model: 'Simulated Smart Array',
    Status: HEALTHY,
    Links: {
      PhysicalDrives: tree.collection(`${array}/DiskDrives`, 'HpeSmartStorageDiskDrive'),
      LogicalDrives: tree.collection(`${array}/LogicalDrives`, 'HpeSmartStorageLogicalDrive'),
    },
  });
  return tree.fixed(path, 'HpeSmartStorage.v2_0_0', {
    Links: { ArrayControllers: tree.collection(`${path}/ArrayControllers`, 'HpeSmartStorageArrayController') },
  });
}

/** Returns what belongs in the system's `Oem.Hpe`. */
export function addSmartArray(context: Context, systemPath: string, controller: Controller, host: Host): JsonObject {
  const lowerCase = `${systemPath.toLowerCase()}/smartstorageconfig`;
  return {
    SmartStorageConfig: [addConfiguration(context, lowerCase, controller, host)],
    Links: { SmartStorage: addInventory(context, `${systemPath}/SmartStorage`, controller) },
  };
}
