/** What a node asks the installer to install. It asks no server. */

import * as z from 'zod';
import type { KickstartVersion } from '../../formats/kickstart/versions.ts';
import { versionFor } from '../../formats/kickstart/versions.ts';
import { FILE_KEYS, givenIn } from '../../model/glance.ts';
import type { Image } from '../../model/image.ts';
import { imageOf, isLocalFile } from '../../model/image.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { jsonObject, parse } from '../../model/parse.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { maskUrls } from '../../model/secrets.ts';
import { publicUrl } from '../boot/agent-boot.ts';
import { imagePropertiesOf, locate } from './image-properties.ts';

/** A template's own text, or where it is. */
export type TemplateSource = { readonly text: string } | { readonly url: string };

export interface InstallOrder {
  readonly image: string;
  readonly checksum: Image['checksum'];
  /** Each may be missing if an installation tree has it. */
  readonly kernel: string | undefined;
  readonly ramdisk: string | undefined;
  readonly stage2: string | undefined;
  readonly template: TemplateSource | undefined;
  readonly version: KickstartVersion;
}

const PART_KEYS = { kernel: FILE_KEYS.kernel, ramdisk: FILE_KEYS.ramdisk, stage2: FILE_KEYS.stage2 };
type Part = keyof typeof PART_KEYS;

const given = (info: JsonObject, ...keys: string[]): { value: Json; field: string } | undefined =>
  givenIn({ ...info, image_properties: imagePropertiesOf(info) }, keys);

function urlIn(info: JsonObject, ...keys: string[]): string | undefined {
  const found = given(info, ...keys);
  return found && locate(found.value, found.field);
}

function bootFile(info: JsonObject, name: 'kernel' | 'ramdisk'): string | undefined {
  const url = urlIn(info, ...PART_KEYS[name]);
  if (url && isLocalFile(url))
    throw invalid(
      `The installer's ${name} must have an http or https URL. The data folder's images/ is served at /images/.`,
    );
  return url && parse(publicUrl, maskUrls(url), `instance_info.${name}`);
}

export function templateSourceOf(info: JsonObject): TemplateSource | undefined {
  if (info.ks_template_text && info.ks_template)
    throw invalid('instance_info has both ks_template and ks_template_text. Remove one.');
  if (info.ks_template_text)
    return { text: parse(z.string(), info.ks_template_text, 'instance_info.ks_template_text') };
  const url = urlIn(info, 'ks_template');
  return url === undefined ? undefined : { url };
}

export const variablesIn = (info: JsonObject): JsonObject =>
  parse(jsonObject, info.ks_vars ?? {}, 'instance_info.ks_vars');

export function versionOf(info: JsonObject): KickstartVersion {
  const word = (key: string): string | undefined => {
    const found = given(info, key);
    return found && String(parse(z.union([z.string(), z.number()], 'must be text'), found.value, found.field));
  };
  return versionFor(word('os_distro'), word('os_version'));
}

function imageIn({ image_source }: JsonObject): string {
  if (!image_source) throw invalid('instance_info.image_source is required: the URL of an image or of a repository.');
  return locate(image_source, 'instance_info.image_source');
}

/** Anaconda does without one. */
const checksumIn = (info: JsonObject): Image['checksum'] =>
  info.image_checksum || info.image_os_hash_value
    ? imageOf({ ...info, image_source: 'file:///any', image_disk_format: null }).checksum
    : undefined;

/** Only its server knows for certain, but a name with an extension is not a folder's. */
export const mayBeTree = (url: string): boolean => !isLocalFile(url) && !/\.[a-z]\w*$/i.test(new URL(url).pathname);

/** For an install with no installation tree to take them from. */
export function assertParts(has: (part: Part) => boolean): void {
  const missing = (Object.keys(PART_KEYS) as Part[]).filter((part) => !has(part));
  if (missing.length === 0) return;
  throw invalid(
    `instance_info lacks the installer's ${missing.join(', ')}. Give their URLs, or set stage2 to an installation tree of the image's release, which has all three.`,
  );
}

/** From a revealed `instance_info`. One Problem names everything that is wrong with it. */
export function installOrderOf(info: JsonObject): InstallOrder {
  const problems: string[] = [];
  function read<T>(reader: (info: JsonObject) => T): T | undefined {
    let value: T | undefined;
    problems.push(
      ...problemsOf(() => {
        value = reader(info);
      }),
    );
    return value;
  }
  const image = read(imageIn);
  const parts = {
    kernel: read(() => bootFile(info, 'kernel')),
    ramdisk: read(() => bootFile(info, 'ramdisk')),
    stage2: read(() => urlIn(info, ...PART_KEYS.stage2)),
  };
  const [checksum, template, version] = [read(checksumIn), read(templateSourceOf), read(versionOf)];
  read(variablesIn);
  if (![image, parts.stage2].some((url) => url && mayBeTree(url)))
    read(() => assertParts((part) => given(info, ...PART_KEYS[part]) !== undefined));
  if (!image || !version || problems.length > 0) throw invalid([...new Set(problems)].join(' '));
  return { image, checksum, ...parts, template, version };
}
