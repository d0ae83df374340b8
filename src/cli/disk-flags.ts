/** Turns the flags of `node deploy` that concern the disk into `instance_info`. */
import { parseDiskHints } from '../model/disk-hints.ts';
import { LAYOUT_KEYS } from '../model/disk-layout.ts';
import type { JsonObject } from '../model/json.ts';
import { isObject, printable, tryParseJson } from '../model/json.ts';
import { integer, parse } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';

export interface DiskOptions {
  readonly rootHint?: readonly string[];
  readonly rootGb?: string;
  readonly swapMb?: string;
  readonly ephemeralGb?: string;
  readonly ephemeralFormat?: string;
  readonly diskLabel?: string;
  readonly preserveEphemeral?: boolean;
}

function hintsFrom(flags: readonly string[]): JsonObject {
  const pairs = flags.map((flag): [string, string] => {
    const [, key, value = ''] = /^(\w+)=(.*)$/s.exec(flag) ?? [];
    if (key) return [key, value];
    throw invalid(`--root-hint must be like serial=S3Z9NB0K or 'size=>= 100', not "${printable(flag, 80)}".`);
  });
  const hints = Object.fromEntries(pairs);
  if (Object.keys(hints).length < pairs.length)
    throw invalid("--root-hint names one hint twice. For a choice, write 'serial=<or> A <or> B'.");
  parseDiskHints(hints, '--root-hint');
  return hints;
}

function partitionsFrom(options: DiskOptions, present: JsonObject): JsonObject {
  const { rootGb, swapMb, ephemeralGb, ephemeralFormat, diskLabel, preserveEphemeral } = options;
  const { capabilities } = present;
  const known = typeof capabilities === 'string' ? tryParseJson(capabilities) : capabilities;
  const given = {
    ...(rootGb !== undefined && { root_gb: parse(integer(1), rootGb, '--root-gb') }),
    ...(swapMb !== undefined && { swap_mb: parse(integer(0), swapMb, '--swap-mb') }),
    ...(ephemeralGb !== undefined && { ephemeral_gb: parse(integer(0), ephemeralGb, '--ephemeral-gb') }),
    ...(ephemeralFormat && { ephemeral_format: ephemeralFormat }),
    ...(diskLabel && { capabilities: { ...(isObject(known) && known), disk_label: diskLabel } }),
    ...(preserveEphemeral && { preserve_ephemeral: true }),
  };
  if (Object.keys(given).length === 0) return {};
  const kept = Object.entries(present).filter(([key]) => preserveEphemeral && LAYOUT_KEYS.includes(key));
  const info: JsonObject = { ...Object.fromEntries(kept), ...given, image_type: 'partition' };
  if (info.root_gb !== undefined) return info;
  throw invalid('The flags for partitions need --root-gb, and an image that is one file system.');
}

/** `present` is the node's `instance_info`. Preserving the ephemeral partition keeps its sizes as the defaults. */
export const diskInfoFrom = (options: DiskOptions, present: JsonObject): JsonObject => ({
  ...partitionsFrom(options, present),
  ...(options.rootHint && { root_device: hintsFrom(options.rootHint) }),
});
