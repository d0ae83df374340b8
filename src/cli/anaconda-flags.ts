/** Turns the flags for Anaconda into `instance_info`. */
import type { JsonObject } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { readTextFile } from '../platform/reading.ts';

export interface AnacondaOptions {
  readonly kickstart?: string;
  readonly ksVar?: readonly string[];
  readonly osDistro?: string;
  readonly osVersion?: string;
  readonly installer?: string;
  readonly installerKernel?: string;
  readonly installerRamdisk?: string;
}

function variablesFrom(flags: readonly string[]): JsonObject {
  const pairs = flags.map((flag) => {
    const [, key, value = ''] = /^([A-Za-z]\w*)=(.*)$/s.exec(flag) ?? [];
    if (key) return [key, value];
    throw invalid(`--ks-var must be like timezone=UTC, and "${printable(flag.replace(/=.*/s, '='), 80)}" is not.`);
  });
  return Object.fromEntries(pairs);
}

const templateFrom = async (flag: string): Promise<JsonObject> =>
  /^\w+:\/\//.test(flag)
    ? { ks_template: flag, ks_template_text: null }
    : { ks_template: null, ks_template_text: await readTextFile(flag) };

/** `null` removes a key. What no flag mentions stays as it is, but a kernel belongs to its second stage. */
export async function anacondaInfoFrom(options: AnacondaOptions): Promise<JsonObject> {
  const { kickstart, ksVar, osDistro, osVersion, installer, installerKernel, installerRamdisk } = options;
  const info: JsonObject = {
    ...(installer && { stage2: installer, kernel: null, ramdisk: null }),
    ...(installerKernel && { kernel: installerKernel }),
    ...(installerRamdisk && { ramdisk: installerRamdisk }),
    ...(ksVar && { ks_vars: variablesFrom(ksVar) }),
    ...(osDistro && { os_distro: osDistro }),
    ...(osVersion && { os_version: osVersion }),
    ...(kickstart && (await templateFrom(kickstart))),
  };
  if (info.ks_template_text === '') throw invalid(`${kickstart} is empty.`);
  return info;
}
