import type * as z from 'zod';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import type { Json } from '../../model/json.ts';
import { upstream } from '../../model/problem.ts';
import { isProtected, sparing } from '../../model/raid/disks.ts';
import { planVolumes } from '../../model/raid/planner.ts';
import type { VolumeRef } from '../../model/raid/report.ts';
import { builtAs, reportVolumes } from '../../model/raid/report.ts';
import { applicationArgs, creationArgs, wantedVolumes } from '../../model/raid/volumes.ts';
import type { LogicalDisk, PlannedVolume, Volume } from '../../model/raid.ts';
import type { NoArgs } from '../../model/step.ts';
import { timestamp } from '../../model/time.ts';
import { complaintOf } from '../../protocols/redfish/errors.ts';
import type { Machine } from '../../protocols/redfish/machine.ts';
import { powerOf } from '../../protocols/redfish/power.ts';
import {
  hasStagedDrives,
  logicalDrivesOf,
  readControllers,
  stageLogicalDrives,
} from '../../protocols/redfish/smart-array.ts';
import type { ApplyTime, Storage } from '../../protocols/redfish/storage.ts';
import {
  applyTimeOf,
  convertToRaid,
  createVolume,
  deleteVolume,
  passedThrough,
  readStorage,
} from '../../protocols/redfish/storage.ts';
import type { Interfaces } from '../interfaces.ts';
import { ON_REQUEST } from '../interfaces.ts';
import { machineOf, redfishImplementation } from './bmc.ts';
import type { Change, Scene } from './change.ts';
import { assertAnyMayBePicked, assertSpares } from './protection.ts';
import type { Sequence } from './sequence.ts';
import { sequenceStep } from './sequence.ts';

/**
 * What a volume is, as against what it is called. Some controllers number their volumes afresh after each deletion, so
 * an id from the plan may have passed to a volume that is to stay.
 */
const markOf = ({ level, bytes, drives, wwn }: Volume): string =>
  JSON.stringify([level, bytes, [...drives].sort(), wwn]);

type Doomed = { readonly id: string; readonly mark: string };

/** What is to be done on one controller. */
type Job = {
  readonly id: string;
  readonly path: string;
  readonly smartArray: boolean;
  readonly when: ApplyTime;
  readonly remove: Doomed[];
  /** The marks of the other volumes. */
  readonly keep: string[];
  readonly convert: string[];
  readonly create: PlannedVolume[];
};

export type Plan = { readonly jobs: Job[]; readonly root: PlannedVolume | VolumeRef | null };

/** Reads only. */
export async function planJobs(
  { machine, context }: { machine: Machine; context: Pick<Scene['context'], 'node' | 'note'> },
  wanted: readonly LogicalDisk[],
  clear: boolean,
): Promise<Plan> {
  const system = await machine.system();
  const storages = await readControllers(machine, system);
  if (storages.length === 0) throw machine.lacks('a storage controller. Some show theirs only while the machine is on');
  const { protect } = diskPolicyOf({ ...context.node, instance_info: {} });
  const stays = (storage: Storage, volume: Volume): boolean =>
    !clear || volume.level === null || isProtected(storage, volume, protect);
  // The plan is made for the controllers as they will be, so that nothing is deleted for a layout that cannot be built.
  const cleared = storages.map((storage) => ({
    ...storage,
    drives: storage.drives.map((drive) => sparing(drive, protect)),
    volumes: storage.volumes.filter((volume) => stays(storage, volume)),
  }));
  const { create, existing } = planVolumes(wanted, cleared);

  const losses = storages.map((controller) => ({
    controller,
    volumes: controller.volumes.filter((volume) => !stays(controller, volume)),
    drives: create.flatMap((planned) => (planned.controller === controller.id ? planned.drives : [])),
  }));
  assertSpares(context.node.properties, storages, losses);
  if ((await machine.vendor(system)).picksDrives) {
    for (const storage of cleared.filter(({ id }) => create.some(({ controller }) => controller === id)))
      assertAnyMayBePicked(context.node.properties, storages, storage);
  }

  const jobs = losses.map(({ controller: storage, volumes: doomed, drives }): Job => {
    const { id, path, smartArray, volumes } = storage;
    const keep = volumes.filter((volume) => !doomed.includes(volume));
    for (const { id: kept } of keep.filter(({ level }) => clear && level !== null))
      context.note({ kind: 'bmc', message: `Kept the volume ${kept} on ${id}, since it is in skip_block_devices` });
    return {
      id,
      path,
      smartArray,
      when: applyTimeOf(storage, powerOf(system) !== 'power off'),
      remove: doomed.map((volume) => ({ id: volume.id, mark: markOf(volume) })),
      keep: keep.map(markOf),
      convert: passedThrough(storage, drives),
      create: create.filter(({ controller }) => controller === id),
    };
  });
  const root = [...create, ...existing].find(({ index }) => wanted[index]?.is_root_volume) ?? null;
  return { jobs: jobs.filter(({ remove, create }) => remove.length + create.length > 0), root };
}

const idsOf = (volumes: readonly { id: string }[]): string[] => volumes.map(({ id }) => id);

/** Two volumes may be alike, so each mark accounts for one. */
function addedSince(marks: Json, volumes: readonly Volume[]): Volume[] {
  const added = [...volumes];
  for (const mark of marks as string[]) {
    const at = added.findIndex((volume) => markOf(volume) === mark);
    if (at >= 0) added.splice(at, 1);
  }
  return added;
}

const titleOf = ({ level, drives }: PlannedVolume): string => `a RAID ${level} volume on ${drives.join(', ')}`;

function standardChanges(machine: Machine, { id: controller, path, when, remove, convert, create }: Job): Change[] {
  const read = (): Promise<Storage> => readStorage(machine, path);
  const marks = async (): Promise<string[]> => (await read()).volumes.map(markOf);
  const manner = { reboot: when === 'OnReset', inDoubt: 'look' } as const;
  const removing = ({ id, mark }: Doomed): Change => {
    const countIn = (marks: readonly string[]): number => marks.filter((each) => each === mark).length;
    return {
      ...manner,
      what: `delete the volume ${id} on ${controller}`,
      before: marks,
      async send(): Promise<string | null> {
        const storage = await read();
        const alike = storage.volumes.filter((each) => markOf(each) === mark);
        const volume = alike.find((each) => each.id === id) ?? alike[0];
        if (!volume)
          throw upstream(`The volume ${id} on ${controller} has changed since this step was planned. Start it again.`);
        return deleteVolume(machine, storage, volume.id);
      },
      async lacking(before): Promise<string | undefined> {
        const [then, now] = [before as string[], await marks()];
        return now.length < then.length && countIn(now) < countIn(then)
          ? undefined
          : `The volume ${id} is still there.`;
      },
    };
  };
  const converting: Change = {
    ...manner,
    what: `make ${convert.join(', ')} ready for RAID`,
    send: () => convertToRaid(machine, convert),
    lacking: async () =>
      passedThrough(await read(), convert).length > 0 ? 'A drive is still in non-RAID mode.' : undefined,
  };
  const creating = (volume: PlannedVolume): Change => ({
    ...manner,
    what: `create ${titleOf(volume)}`,
    before: marks,
    send: async () => createVolume(machine, await read(), volume, when),
    lacking: async (before) =>
      builtAs(volume, addedSince(before, (await read()).volumes))
        ? undefined
        : `The controller has not made ${titleOf(volume)}.`,
  });
  return [...remove.map(removing), ...(convert.length > 0 ? [converting] : []), ...create.map(creating)];
}

/** All deletions share one boot, and all creations another. */
function smartArrayChanges(machine: Machine, { id: controller, path, remove, keep, create }: Job): Change[] {
  const missing = (volumes: readonly Volume[]): PlannedVolume[] => {
    let fresh = addedSince(keep, volumes);
    return create.filter((planned) => {
      const built = builtAs(planned, fresh);
      fresh = fresh.filter((volume) => volume !== built);
      return !built;
    });
  };
  const change = (
    what: string,
    left: (volumes: Volume[]) => { remove?: string[]; create?: PlannedVolume[] },
  ): Change => ({
    what: `${what} on ${controller}`,
    reboot: true,
    inDoubt: 'repeat',
    async send(): Promise<null> {
      const config = await machine.get(path);
      await stageLogicalDrives(machine, config, left(logicalDrivesOf(config)));
      return null;
    },
    async lacking(): Promise<string | undefined> {
      const config = await machine.get(path);
      const done = Object.values(left(logicalDrivesOf(config))).flat().length === 0;
      return done ? undefined : `The Smart Array did not ${what}.${complaintOf(config)}`;
    },
    pending: async () => hasStagedDrives(machine, await machine.get(path)),
  });
  // Their ids are WWNs, which no other volume gets.
  const removing = change(`delete the volumes ${idsOf(remove).join(', ')}`, (volumes) => ({
    remove: idsOf(volumes).filter((id) => idsOf(remove).includes(id)),
  }));
  const creating = change(`create ${create.map(titleOf).join(' and ')}`, (volumes) => ({ create: missing(volumes) }));
  return [...(remove.length > 0 ? [removing] : []), ...(create.length > 0 ? [creating] : [])];
}

function rootOf({ root, jobs }: Plan, storages: readonly Storage[]): VolumeRef | undefined {
  if (!root || 'volume' in root) return root ?? undefined;
  const { controller } = root;
  const keep = jobs.find(({ id }) => id === controller)?.keep ?? [];
  const built = builtAs(root, addedSince(keep, storages.find(({ id }) => id === controller)?.volumes ?? []));
  return built && { controller, volume: built.id };
}

/** `wish` gives the logical disks to have, and whether to delete what is there first. */
export const configureRaid = <Args>(
  wish: (scene: Scene, args: Args) => [wanted: readonly LogicalDisk[], clear: boolean],
): Sequence<Args, Plan> => ({
  plan: (scene, args) => planJobs(scene, ...wish(scene, args)),
  changes: ({ machine }, { jobs }) =>
    jobs.flatMap((job) => (job.smartArray ? smartArrayChanges : standardChanges)(machine, job)),
  async finish({ machine, context }, plan) {
    const storages = await readControllers(machine, await machine.system());
    const deleted = plan.jobs.flatMap(({ id, remove }) => idsOf(remove).map((volume) => ({ controller: id, volume })));
    context.write(async (_, node) =>
      reportVolumes(node, storages, rootOf(plan, storages), deleted, timestamp(Date.now())),
    );
  },
});

export const redfishRaid: Interfaces['raid'] = {
  ...redfishImplementation,
  async read(call) {
    const machine = machineOf(call);
    const storages = await readControllers(machine, await machine.system());
    return storages.map(({ id, aliases, levels, drives, volumes }) => ({ id, aliases, levels, drives, volumes }));
  },
  steps: {
    create_configuration: sequenceStep(
      { priority: { clean: 0, service: 0 }, args: creationArgs },
      configureRaid<z.output<typeof creationArgs>>(({ context }, args) => [
        wantedVolumes(context.node.target_raid_config, args),
        args.delete_existing,
      ]),
    ),
    apply_configuration: sequenceStep(
      { priority: { deploy: 0, service: 0 }, args: applicationArgs },
      configureRaid<z.output<typeof applicationArgs>>((_, args) => [
        wantedVolumes(args.raid_config, args),
        args.delete_existing,
      ]),
    ),
    delete_configuration: sequenceStep(
      { priority: ON_REQUEST },
      configureRaid<NoArgs>(() => [[], true]),
    ),
  },
};
