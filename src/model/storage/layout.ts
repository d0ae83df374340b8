/** What a kickstart's storage commands ask for, on any machine. Sizes are in MiB, as they are there. */

export const FILE_SYSTEMS = ['ext2', 'ext3', 'ext4', 'xfs', 'vfat'] as const;
export type FileSystemType = (typeof FILE_SYSTEMS)[number];

export const ESP_MOUNT = '/boot/efi';

export type Formatted = {
  readonly kind: 'format';
  /** `null` leaves the choice to the planner. */
  readonly type: FileSystemType | 'swap' | null;
  readonly mount: string | null;
  readonly label: string | null;
  /** For fstab. */
  readonly options: string | null;
  readonly mkfs_options: readonly string[];
};

/** `id` is the file's own name for it, such as `raid.01` or `pv.01`. */
export type Member = { readonly kind: 'raid member' | 'physical volume'; readonly id: string };

/** What a partition, an array or a logical volume holds. */
export type Content = Formatted | Member | { readonly kind: 'BIOS boot' | 'config drive' | 'nothing' };

/** Line 0 is what the planner has added. */
export interface Written {
  readonly line: number;
}

export interface Sized extends Written {
  /** The words stand for an amount of swap that depends on the machine's memory. */
  readonly size: number | 'recommended' | 'hibernation';
  readonly grow: boolean;
  readonly max: number | null;
  readonly content: Content;
}

export interface Part extends Sized {
  readonly disk: string | null;
}

/** How many members each level takes, and how many of them hold data. */
export const RAID_LEVELS = {
  0: { least: 2, data: (count: number): number => count },
  1: { least: 2, data: (): number => 1 },
  4: { least: 3, data: (count: number): number => count - 1 },
  5: { least: 3, data: (count: number): number => count - 1 },
  6: { least: 4, data: (count: number): number => count - 2 },
  10: { least: 4, data: (count: number): number => count / 2 },
} as const;
export type RaidLevel = keyof typeof RAID_LEVELS;

export interface Raid extends Written {
  readonly name: string;
  readonly level: RaidLevel;
  readonly members: readonly string[];
  /** The last of the members. */
  readonly spares: number;
  readonly chunkKib: number;
  readonly content: Content;
}

export interface Group extends Written {
  readonly name: string;
  readonly members: readonly string[];
  readonly extentKib: number;
  readonly reserved: { readonly mib: number; readonly percent: number };
}

export interface Logical extends Sized {
  readonly name: string;
  readonly group: string;
  /** Of what the volumes with a size leave. */
  readonly percent: number | null;
}

export interface Autopart extends Written {
  readonly lvm: boolean;
  readonly type: FileSystemType | null;
  readonly boot: boolean;
  readonly home: boolean;
  readonly swap: 'recommended' | 'hibernation' | null;
}

/** Names of disks, as the file writes them. */
export interface Named extends Written {
  readonly names: readonly string[];
}

export type Loader = {
  readonly install: boolean;
  readonly append: readonly string[];
  readonly timeout: number | null;
};

export interface StorageLayout {
  readonly only: readonly Named[];
  readonly ignored: readonly Named[];
  /** With no names it clears all that may be used. */
  readonly clear: Named | null;
  readonly table: 'gpt' | 'msdos';
  readonly bootDrive: Named | null;
  readonly loader: Loader;
  readonly autopart: Autopart | null;
  /** `reqpart --add-boot`. */
  readonly addBoot: boolean;
  readonly parts: readonly Part[];
  readonly raids: readonly Raid[];
  readonly groups: readonly Group[];
  readonly logicals: readonly Logical[];
}

export const DEFAULT_CHUNK_KIB = 512;
export const DEFAULT_EXTENT_KIB = 4096;

export const formatted = (mount: string | null, type: Formatted['type'] = null): Formatted => ({
  kind: 'format',
  type,
  mount,
  label: null,
  options: null,
  mkfs_options: [],
});

export const mountOf = (content: Content): string | null => (content.kind === 'format' ? content.mount : null);

export const idOf = (content: Content): string | null => ('id' in content ? content.id : null);

/** What a message calls it. */
export const nameOf = (content: Content): string =>
  idOf(content) ?? (content.kind === 'format' ? (content.mount ?? content.type ?? 'none') : content.kind);

export const atLine = ({ line }: Written, message: string): string => (line ? `Line ${line}: ${message}` : message);

/** All that holds something. */
export const holdersIn = ({ parts, raids, logicals }: StorageLayout): (Part | Raid | Logical)[] => [
  ...parts,
  ...raids,
  ...logicals,
];
