/** A controller as the standard shows it. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { Context } from './context.ts';
import type { Host } from './host.ts';
import type { Controller } from './raid.ts';
import { RAID_LEVELS } from './raid.ts';
import type { Tasks } from './tasks.ts';
import type { Reply, Request } from './tree.ts';
import { accept, HEALTHY, link } from './tree.ts';

const APPLY_TIME = '@Redfish.OperationApplyTime';
const driveLinks = z.array(z.object({ '@odata.id': z.string() }));

export function addStorage(
  { tree, personality }: Context,
  systemPath: string,
  { controller, host, tasks }: { controller: Controller; host: Host; tasks: Tasks },
): JsonObject {
  const { id, applyTimes, smartArray } = personality.storage;
  const path = `${systemPath}/Storage/${id}`;
  const drivePath = (index: number): string =>
    `${path}/Drives/${personality.jobs ? `Disk.Bay.${index}:Enclosure.Internal.0-1:${id}` : index}`;
  const volumePath = (number: number): string =>
    `${path}/Volumes/${personality.jobs ? `Disk.Virtual.${number}:${id}` : number}`;
  const paths = controller.drives.map((_, index) => drivePath(index));
  const order = z.object({
    RAIDType: z.enum(RAID_LEVELS),
    Name: z.string().optional(),
    CapacityBytes: z.int().positive().optional(),
    Links: z.object({ Drives: driveLinks }).optional(),
    Drives: driveLinks.optional(),
    [APPLY_TIME]: z.enum(applyTimes).optional(),
  });

  /** A controller that lists no apply time works at once, with no task. */
  function carryOut(when: string | undefined, work: () => Reply | undefined): Reply | undefined {
    if (!when) return work();
    if (when === 'Immediate') return tasks.start('RealTimeNoRebootConfiguration', work).accepted;
    const task = tasks.schedule('RAIDConfiguration', work);
    host.atBoot.push(() => tasks.isPending(task) && task.run());
    return task.accepted;
  }

  function create({ body }: Request): Reply | undefined {
    const asked = accept(order, body);
    const drives = (asked.Links?.Drives ?? asked.Drives ?? []).map((each) => paths.indexOf(each['@odata.id']));
    const wanted = { level: asked.RAIDType, name: asked.Name, bytes: asked.CapacityBytes, drives };
    controller.measure(wanted);
    return carryOut(asked[APPLY_TIME] ?? applyTimes[0], () => {
      const location = volumePath(controller.create(wanted).id);
      return { status: 201, headers: { location }, body: tree.render(location) };
    });
  }

  controller.watchers.push((volume, exists) => {
    if (!exists) return tree.remove(volumePath(volume.id));
    const remove = (): undefined => void controller.delete(volume);
    tree.add(volumePath(volume.id), {
      type: 'Volume.v1_6_2',
      get: () => ({
        Name: volume.name,
        RAIDType: volume.level,
        CapacityBytes: volume.bytes,
        Status: HEALTHY,
        Links: { Drives: volume.drives.map(drivePath).map(link) },
      }),
      delete: smartArray ? undefined : () => carryOut(applyTimes[0], remove),
    });
  });

  const Drives = controller.drives.map(({ bytes, media, protocol }, index) =>
    tree.add(drivePath(index), {
      type: 'Drive.v1_12_0',
      get: () => ({
        Name: `Drive ${index}`,
        Model: `Simulated ${media}`,
        SerialNumber: `SIMDRIVE${index}`,
        CapacityBytes: bytes,
        BlockSizeBytes: 512,
        MediaType: media,
        Protocol: protocol,
        Status: HEALTHY,
        Links: {
          Volumes: controller.volumes
            .filter(({ drives }) => drives.includes(index))
            .map((each) => link(volumePath(each.id))),
        },
      }),
    }),
  );
  const support = { '@Redfish.OperationApplyTimeSupport': { SupportedValues: [...applyTimes] } };
  const setKey = ({ body }: Request): void => {
    const key = accept(z.object({ EncryptionKey: z.string(), EncryptionKeyIdentifier: z.string() }), body);
    controller.setKey(key.EncryptionKeyIdentifier, key.EncryptionKey);
  };
  const Actions = smartArray || personality.jobs ? {} : tree.action(path, 'Storage.SetEncryptionKey', setKey);
  const security = (): JsonObject =>
    personality.jobs
      ? {
          Oem: {
            Dell: { DellController: { SecurityStatus: controller.key ? 'SecurityKeyAssigned' : 'EncryptionCapable' } },
          },
        }
      : { LocalEncryptionKeyIdentifier: controller.key?.id ?? null };
  const unchanging = {
    Actions,
    Status: HEALTHY,
    StorageControllers: [
      {
        ...link(`${path}#/StorageControllers/0`),
        MemberId: '0',
        Name: 'Simulated RAID controller',
        Status: HEALTHY,
        SupportedDeviceProtocols: ['SAS', 'SATA'],
        ...(!smartArray && { SupportedRAIDTypes: RAID_LEVELS }),
      },
    ],
    Drives,
    // A Smart Array shows its volumes here too, but takes changes only through its own resources.
    Volumes: tree.collection(`${path}/Volumes`, 'Volume', {
      post: smartArray ? undefined : create,
      more: applyTimes.length > 0 ? support : {},
    }),
  };
  tree.add(path, { type: 'Storage.v1_14_0', get: () => ({ ...unchanging, ...security() }) });
  return tree.collection(`${systemPath}/Storage`, 'Storage');
}

/** Returns the entry for the system's `Links.Oem.Dell`. */
export function addDellRaidService(
  { tree, personality }: Context,
  systemPath: string,
  controller: Controller,
  tasks: Tasks,
): JsonObject {
  const path = `${systemPath}/Oem/Dell/DellRaidService`;
  const order = z.strictObject({ TargetFQDD: z.literal(personality.storage.id), Key: z.string(), Keyid: z.string() });
  const Actions = tree.action(path, 'DellRaidService.SetControllerKey', ({ body }: Request): Reply => {
    const { Key, Keyid } = accept(order, body);
    return tasks.start('RealTimeNoRebootConfiguration', () => controller.setKey(Keyid, Key)).accepted;
  });
  return { DellRaidService: tree.fixed(path, 'DellRaidService.v1_5_1', { Actions }) };
}
