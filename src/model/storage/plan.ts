/** A layout as it will lie on one machine. Sizes are in bytes. The API shows it as it is. */
import type { Disk } from '../disk.ts';
import type { JsonObject } from '../json.ts';
import type { BootMode } from '../node.ts';
import type { Content, Loader, RaidLevel } from './layout.ts';
import { idOf } from './layout.ts';

export type Holder = { readonly size: number; readonly content: Content };

export type PlannedPartition = Holder & { readonly number: number; readonly start: number };

/** All that is on it is destroyed, whether it gets partitions or not. */
export type PlannedDisk = {
  readonly disk: Disk;
  readonly table: 'gpt' | 'msdos';
  /** The firmware can start the OS from it. */
  readonly boots: boolean;
  readonly partitions: readonly PlannedPartition[];
};

export type PlannedArray = Holder & {
  readonly name: string;
  readonly level: RaidLevel;
  readonly members: readonly string[];
  readonly spares: number;
  readonly chunk: number;
  /** 1.0 lies at the end of a member, so that firmware sees a plain file system. */
  readonly metadata: '1.0' | '1.2';
};

export type PlannedVolume = Holder & { readonly name: string };

export type PlannedGroup = {
  readonly name: string;
  readonly size: number;
  readonly extent: number;
  /** `alignment` is where a physical volume's first extent begins. */
  readonly members: readonly { readonly id: string; readonly alignment: number }[];
  readonly volumes: readonly PlannedVolume[];
};

export type KeptDisk = { readonly disk: Disk; readonly reason: string };

export type StoragePlan = {
  readonly boot_mode: BootMode;
  readonly disks: readonly PlannedDisk[];
  readonly kept: readonly KeptDisk[];
  readonly arrays: readonly PlannedArray[];
  readonly groups: readonly PlannedGroup[];
  readonly loader: Loader;
};

/** There is a plan only if there are no problems. */
export type Verdict = {
  readonly plan: StoragePlan | null;
  readonly problems: readonly string[];
  readonly warnings: readonly string[];
};

/** What the agent is told to carry out. */
export type StorageOrder = {
  /** A kickstart's storage commands. As text, so that an older agent refuses an option that it does not know. */
  readonly commands: string;
  /** The `disks` and `memory` of the inventory that the layout was checked against. Its names for disks are the layout's. */
  readonly inventory: JsonObject | null;
};

export const holdersOf = ({ disks, arrays, groups }: StoragePlan): Holder[] => [
  ...disks.flatMap(({ partitions }) => partitions),
  ...arrays,
  ...groups.flatMap(({ volumes }) => volumes),
];

/** Begins the UUID of each array that a layout makes. Those belong to the instance, and the node's own RAID does not. */
export const LAYOUT_ARRAY = '6b69636b:';

/** The disks under a RAID member or a physical volume. */
export function disksBelow(plan: StoragePlan, id: string): Disk[] {
  const holds = ({ content }: Holder): boolean => idOf(content) === id;
  const array = plan.arrays.find(holds);
  if (array) return array.members.flatMap((member) => disksBelow(plan, member));
  return plan.disks.filter(({ partitions }) => partitions.some(holds)).map(({ disk }) => disk);
}
