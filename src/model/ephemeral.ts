/** The file systems that an ephemeral partition can have. */
export const EPHEMERAL_FORMATS = ['ext4', 'ext3', 'ext2', 'vfat', 'xfs', 'btrfs'] as const;
export type EphemeralFormat = (typeof EPHEMERAL_FORMATS)[number];
