/** How a deploy divides the root disk. */
import * as z from 'zod';
import type { EphemeralFormat } from './ephemeral.ts';
import { EPHEMERAL_FORMATS } from './ephemeral.ts';
import type { JsonObject } from './json.ts';
import { capabilityIn } from './node.ts';
import { flag, integer, parse } from './parse.ts';
import { invalid } from './problem.ts';
import { MiB } from './size.ts';

export const MAX_CONFIG_DRIVE: number = 64 * MiB;
/** In base64, inside a request. It is stored with its node, which every step rewrites, so a larger one goes by URL. */
export const MAX_INLINE_DRIVE: number = 8 * MiB;

/** The keys of `instance_info` that say how to divide the disk. */
export const LAYOUT_KEYS: readonly string[] = [
  'root_gb',
  'swap_mb',
  'ephemeral_gb',
  'ephemeral_format',
  'preserve_ephemeral',
];

export type DiskLabel = 'gpt' | 'msdos';

/** For a partition image, under the names that `write_image` takes. */
export type Layout = {
  readonly root_mb: number;
  readonly swap_mb: number;
  readonly ephemeral_mb: number;
  readonly ephemeral_format: EphemeralFormat | null;
  readonly preserve_ephemeral: boolean;
  readonly disk_label: DiskLabel | null;
};

interface Described {
  readonly properties: JsonObject;
  readonly instance_info: JsonObject;
}

/** The instance's outranks the node's. */
export const capabilityOf = ({ instance_info, properties }: Described, name: string): string | undefined =>
  capabilityIn(instance_info, name) ?? capabilityIn(properties, name);

/** A pebibyte. More would lose precision as bytes. */
const MAX_GB = 1024 * 1024;
const orElse = <T, Fallback>(schema: z.ZodType<T>, fallback: Fallback): z.ZodType<T | Fallback> =>
  z.preprocess((value) => (value === '' ? null : value), schema.nullish()).transform((value) => value ?? fallback);
const diskLabel = orElse(z.enum(['gpt', 'msdos']), null);

const shared = {
  swap_mb: orElse(integer(0, 1024 * MAX_GB), 0),
  ephemeral_format: orElse(z.enum(EPHEMERAL_FORMATS), null),
  preserve_ephemeral: orElse(flag, false),
};
const kindFields = z.object({
  image_type: orElse(z.enum(['whole-disk', 'partition', 'archive']), null),
  preserve_ephemeral: shared.preserve_ephemeral,
});
const instanceFields = z.object({
  ...shared,
  root_gb: integer(1, MAX_GB),
  ephemeral_gb: orElse(integer(0, MAX_GB), 0),
});
const imageInfoFields = z.object({
  ...shared,
  root_mb: integer(1, 1024 * MAX_GB),
  ephemeral_mb: orElse(integer(0, 1024 * MAX_GB), 0),
  disk_label: diskLabel,
});

const labelOf = (node: Described): DiskLabel | null =>
  parse(diskLabel, capabilityOf(node, 'disk_label'), 'capabilities.disk_label');

/** Without `image_type`, a kernel or a ramdisk beside the image means that it has none of its own to boot. */
export const isPartitionImage = ({ image_type, kernel, ramdisk }: JsonObject): boolean =>
  image_type ? image_type === 'partition' : Boolean(kernel || ramdisk);

function assertKeepsEphemeral(preserve: boolean, layout: Layout | undefined): void {
  if (!preserve || layout?.ephemeral_mb) return;
  const why = layout ? 'no ephemeral size is given' : 'a whole-disk image overwrites every partition';
  throw invalid(`preserve_ephemeral is set, but ${why}, so the ephemeral partition would be lost.`);
}

/** What a node's `instance_info` asks for. `undefined` means a whole-disk image, which brings its own partitions. */
export function layoutOf(node: Described): Layout | undefined {
  const { instance_info } = node;
  const { preserve_ephemeral } = parse(kindFields, instance_info, 'instance_info');
  let layout: Layout | undefined;
  if (isPartitionImage(instance_info)) {
    const { root_gb, ephemeral_gb, ...rest } = parse(instanceFields, instance_info, 'instance_info');
    layout = { ...rest, root_mb: 1024 * root_gb, ephemeral_mb: 1024 * ephemeral_gb, disk_label: labelOf(node) };
  }
  assertKeepsEphemeral(preserve_ephemeral, layout);
  return layout;
}

/** The same, as the agent is told it. */
export function layoutIn(image_info: JsonObject, node: Described): Layout | undefined {
  const { image_type, preserve_ephemeral } = parse(kindFields, image_info, 'image_info');
  const given = image_type === 'partition' ? parse(imageInfoFields, image_info, 'image_info') : undefined;
  const layout = given && { ...given, disk_label: given.disk_label ?? labelOf(node) };
  assertKeepsEphemeral(preserve_ephemeral, layout);
  return layout;
}
