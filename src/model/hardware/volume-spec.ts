/** Digital Rebar's description of a RAID volume. */
import * as z from 'zod';
import { flag, integer } from '../parse.ts';
import { countObjection } from '../raid/planner.ts';
import type { RaidLevel } from '../raid.ts';
import { KiB, MiB } from '../size.ts';
import { closed, text } from './schemas.ts';

/** `jbod` and `raidS` make a volume of each disk. */
export const LEVELS = {
  jbod: 'JBOD',
  concat: 'concat',
  raidS: '0',
  raid0: '0',
  raid00: '00',
  raid1: '1',
  raid1e: '1E',
  raid5: '5',
  raid6: '6',
  raid10: '1+0',
  raid50: '5+0',
  raid60: '6+0',
} as const satisfies Record<string, RaidLevel>;

/** Digital Rebar's units are powers of 1024, however they are spelt. */
export function bytesIn(size: string): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([KMGT])i?B$/i.exec(size.trim()) ?? [];
  return amount ? Math.round(Number(amount) * KiB ** ('KMGT'.indexOf(unit.toUpperCase()) + 1)) : undefined;
}

export const wordsIn = (list: string): string[] => list.split(',').map((word) => word.trim().toLowerCase());

const listOf = (...known: string[]): z.ZodType<string> =>
  z
    .string()
    .refine((list) => wordsIn(list).every((word) => known.includes(word)), `must be some of ${known.join(',')}`);

const isSize = (size: string): boolean => size === 'min' || size === 'max' || (bytesIn(size) ?? 0) >= 100 * MiB;
const isStripe = (size: string): boolean =>
  [12, 13, 14, 15, 16, 17, 18, 19, 20].includes(Math.log2(bytesIn(size) ?? 0));

const fields = closed({
  RaidLevel: z.enum(Object.keys(LEVELS) as (keyof typeof LEVELS)[]),
  Controller: integer(0).optional(),
  DiskCount: z.union([z.enum(['min', 'max']), integer(1, 256)], 'must be min, max or a number').optional(),
  Disks: z
    .array(z.union([z.string(), closed({ Enclosure: text.optional(), Slot: integer(0) })]))
    .min(1)
    .optional(),
  Size: text.refine(isSize, 'must be min, max, or a size of at least 100 MB such as "500 GB"').optional(),
  StripeSize: text.refine(isStripe, 'must be a power of two from "4 KB" to "1 MB"').optional(),
  Type: listOf('disk', 'ssd').optional(),
  Protocol: listOf('pcie', 'nvme', 'sas', 'sata', 'scsi').optional(),
  Bootable: flag.optional(),
  Encrypt: flag.optional(),
  AllowMixedSizes: flag.optional(),
  Name: text.optional(),
  VolumeID: z.string().optional(),
});

export type VolumeSpec = z.output<typeof fields>;

export const isPerDisk = ({ RaidLevel }: VolumeSpec): boolean => RaidLevel === 'jbod' || RaidLevel === 'raidS';

export const volumeSpecs: z.ZodType<VolumeSpec[]> = z
  .array(
    fields.superRefine((spec, context) => {
      const { RaidLevel, Disks, DiskCount } = spec;
      if (Disks && DiskCount) context.addIssue('takes Disks or DiskCount, not both');
      const count = Disks?.length ?? DiskCount;
      if (typeof count !== 'number' || isPerDisk(spec)) return;
      const wrong = countObjection({ raid_level: LEVELS[RaidLevel], size_gb: 'MAX', number_of_physical_disks: count });
      if (wrong) context.addIssue(`is ${RaidLevel}, which ${wrong.slice(0, -1)}`);
    }),
  )
  .max(64)
  .refine((specs) => specs.filter(({ Bootable }) => Bootable).length <= 1, 'has more than one Bootable volume');
