/**
 * The disk that an instance was written to. A rebuild must find it again: the same hints may lead to the tenant's data
 * by then, because names change between boots, disks fail, and tenants make arrays of their own.
 */
import * as z from 'zod';
import type { Disk } from './disk.ts';
import type { DiskPolicy } from './disk-choice.ts';
import { possibleRoots } from './disk-choice.ts';
import type { Json } from './json.ts';
import { jsonValue } from './parse.ts';

export type LastRoot = Pick<Disk, 'name' | 'size' | 'model' | 'serial' | 'wwn' | 'wwn_with_extension' | 'by_path'> & {
  /** Those that chose it. Whoever changes them means to choose afresh. */
  readonly hints: Json;
};

const word = z.string().max(1024).nullable();
const lastRoot = z.object({
  ...{ name: z.string().max(1024), size: z.number(), hints: jsonValue },
  ...{ model: word, serial: word, wwn: word, wwn_with_extension: word, by_path: word },
});

export const readLastRoot = (value: Json | undefined): LastRoot | undefined => lastRoot.safeParse(value).data;

export function asLastRoot(disk: Disk, { root }: DiskPolicy): LastRoot {
  const { name, size, model, serial, wwn, wwn_with_extension, by_path } = disk;
  return { name, size, model, serial, wwn, wwn_with_extension, by_path, hints: root?.given ?? null };
}

const spelt = (hints: Json | undefined): string => JSON.stringify(Object.entries(hints ?? {}).sort());

export const stillApplies = ({ hints }: LastRoot, { root }: DiskPolicy): boolean => spelt(hints) === spelt(root?.given);

/** A volume may have grown. Where disks have no identity, or share one, their place tells them apart. */
export function findLastRoot(disks: readonly Disk[], policy: DiskPolicy, last: LastRoot): Disk | undefined {
  const alike = possibleRoots(disks, policy).flatMap(
    (paths) =>
      paths.find((disk) => disk.serial === last.serial && disk.wwn_with_extension === last.wwn_with_extension) ?? [],
  );
  if (alike.length === 1 && (last.serial || last.wwn_with_extension)) return alike[0];
  const place = last.by_path ? 'by_path' : 'name';
  return alike.find((disk) => disk[place] === last[place]);
}
