/** Images in Glance, and what a node's `instance_info` means once they have been looked up. */
import type { Checksum } from './checksum.ts';
import type { Json, JsonObject } from './json.ts';
import { isObject } from './json.ts';
import { objectOf } from './loose-json.ts';

export interface GlanceImage {
  readonly id: string;
  /** Of its bytes, in Glance. */
  readonly url: string;
  readonly checksum: Checksum | null;
  readonly format: string | null;
  /** Those that a deploy has a use for. */
  readonly properties: JsonObject;
}

/** The keys that name each file of an instance, in `instance_info` or among its image's properties. */
export const FILE_KEYS = {
  image: ['image_source'],
  kernel: ['kernel', 'kernel_id'],
  ramdisk: ['ramdisk', 'ramdisk_id'],
  stage2: ['stage2', 'stage2_id', 'squashfs_id'],
  template: ['ks_template'],
} as const;
export type InstanceFile = keyof typeof FILE_KEYS;

/** What a deploy has looked up, and may therefore read with our token. `reference` ties each to what was asked for. */
export type GlanceFiles = Readonly<Partial<Record<InstanceFile, GlanceImage & { readonly reference: string }>>>;

/** An image's UUID or name, with or without `glance://`. `undefined` for a URL or a path. */
export function referenceIn(value: Json | undefined): string | undefined {
  const text = typeof value === 'string' ? value.trim() : '';
  const marked = /^glance:\/\/(.+)$/is.exec(text)?.[1];
  return marked ?? (text === '' || /^(\/|(file|https?):|[\w+.-]+:\/\/)/i.test(text) ? undefined : text);
}

/** The first of these keys that is set, in `instance_info` or else among the image's properties. */
export function givenIn(info: JsonObject, keys: readonly string[]): { value: Json; field: string } | undefined {
  const properties = objectOf(info.image_properties);
  for (const [place, values] of Object.entries({ instance_info: info, 'instance_info.image_properties': properties })) {
    const key = keys.find((each) => (values[each] ?? '') !== '');
    if (key) return { value: values[key] ?? null, field: `${place}.${key}` };
  }
  return undefined;
}

export function referenceFor(info: JsonObject, file: InstanceFile): string | undefined {
  if (file === 'image') return referenceIn(info.image_source);
  return file === 'template' && info.ks_template_text ? undefined : referenceIn(givenIn(info, FILE_KEYS[file])?.value);
}

function imageTypeOf({ img_type, kernel_id, ramdisk_id }: JsonObject): string {
  return (img_type ? img_type === 'partition' : kernel_id || ramdisk_id) ? 'partition' : 'whole-disk';
}

/** Ironic copies an image's properties into `instance_info`, beside its own `image_url`. They must not pass to the next image. */
function withoutIronicsCopies(info: JsonObject): JsonObject {
  const { image_url, image_properties: last } = info;
  if (!image_url || !isObject(last)) return info;
  const copies = new Map<string, Json | undefined>([
    ['image_type', imageTypeOf(last)],
    ...Object.values(FILE_KEYS).map((keys) => [keys[0], givenIn({ image_properties: last }, keys)?.value] as const),
  ]);
  return Object.fromEntries(Object.entries(info).filter(([key, value]) => copies.get(key) !== value));
}

/** Glance's word outranks the node's, which may be left from the last image. */
export function withImage(given: JsonObject, { url, checksum, format, properties }: GlanceImage): JsonObject {
  const info = withoutIronicsCopies(given);
  return {
    ...info,
    image_source: url,
    image_type: info.image_type || imageTypeOf(properties),
    image_disk_format: format,
    image_properties: properties,
    ...(checksum && { image_os_hash_algo: checksum.algorithm, image_os_hash_value: checksum.digest }),
  };
}
