/** What a node shows of its real volumes. */
import type { JsonObject } from '../json.ts';
import type { Node } from '../node.ts';
import type { Controller, LogicalDisk, PlannedVolume, Volume } from '../raid.ts';
import { withVolumes } from '../raid.ts';
import { GiB } from '../size.ts';
import type { Timestamp } from '../time.ts';
import { logicalDisksIn } from './config.ts';

export type VolumeRef = { readonly controller: string; readonly volume: string };

/** For lists, and for objects whose keys are in one order. */
const alike = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Of some volumes, the one that a plan's has become. Some BMCs do not say which drives a volume has. */
export function builtAs(planned: PlannedVolume, volumes: readonly Volume[]): Volume | undefined {
  const sameDrives = ({ drives }: Volume): boolean =>
    drives.length === 0 || alike([...drives].sort(), [...planned.drives].sort());
  const distance = ({ bytes, name }: Volume): number =>
    (planned.bytes === null ? -bytes : Math.abs(bytes - planned.bytes)) - Number(name === planned.name);
  return volumes
    .filter((volume) => (volume.level ?? planned.level) === planned.level && sameDrives(volume))
    .sort((a, b) => distance(a) - distance(b))[0];
}

/**
 * `root` is the volume for the OS, if this step has named one. The node's `root_device` comes to point at it, unless the
 * operator has set hints of their own.
 */
export function reportVolumes(
  node: Pick<Node, 'raid_config' | 'properties'>,
  controllers: readonly Controller[],
  root: VolumeRef | undefined,
  deleted: readonly VolumeRef[],
  now: Timestamp,
): Pick<Node, 'raid_config' | 'properties'> {
  const former = logicalDisksIn(node.raid_config).find((disk) => disk.is_root_volume);
  const formerRef = { controller: former?.controller, volume: former?.id };
  // A new volume may have been given the id of one that was deleted.
  const rootRef = root ?? (deleted.some((each) => alike(each, formerRef)) ? undefined : formerRef);
  const disks = controllers.flatMap(({ id: controller, volumes }) =>
    volumes
      .filter(({ level }) => level !== null)
      .map(({ id, name, level, bytes, drives, wwn }) => ({
        id,
        controller,
        raid_level: level as LogicalDisk['raid_level'],
        size_gb: Math.floor(bytes / GiB),
        physical_disks: [...drives],
        ...(name !== null && { volume_name: name }),
        ...(wwn !== null && { root_device_hint: { wwn } }),
        ...(rootRef?.controller === controller && rootRef.volume === id && { is_root_volume: true }),
      })),
  );
  const { root_device: hints, ...rest } = node.properties;
  const hint = disks.find((disk) => disk.is_root_volume)?.root_device_hint;
  const ours = hints === undefined || alike(hints, former?.root_device_hint);
  const properties: JsonObject = ours ? { ...rest, ...(hint && { root_device: hint }) } : node.properties;
  return disks.length > 0 ? withVolumes(properties, disks, now) : { raid_config: {}, properties };
}
