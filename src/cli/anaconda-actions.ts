import { nativePath } from '../client/api.ts';
import type { ApiNode } from '../client/client.ts';
import { Client } from '../client/client.ts';
import { findConnection } from '../client/connection.ts';
import type { JsonObject } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { labelOf } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { AnacondaOptions } from './anaconda-flags.ts';
import { anacondaInfoFrom } from './anaconda-flags.ts';
import { printJson } from './terminal.ts';

interface Rendering {
  readonly kickstart: string | null;
  readonly version: string;
  readonly valid: boolean;
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
}

export interface RenderOptions extends AnacondaOptions {
  readonly image?: string;
  readonly url?: string;
  readonly data?: string;
  readonly json?: boolean;
}

const rendering = (client: Client, ident: string, instance_info: JsonObject): Promise<Rendering> =>
  client.request('POST', `${nativePath(ident)}/kickstart/render`, { instance_info });

/** The kickstart alone goes to standard output, also if it has errors: their line numbers are its own. */
export function showRendering(result: Rendering, json: boolean | undefined): void {
  if (!result.valid) process.exitCode = 1;
  if (json) {
    printJson(result);
    return;
  }
  process.stdout.write(result.kickstart?.replace(/[^\P{Cc}\n\t]/gu, ' ') ?? '');
  for (const warning of result.warnings) console.error(`warning: ${printable(warning)}`);
  for (const error of result.errors) console.error(`error: ${printable(error)}`);
}

const NO_CHECKSUM = { image_checksum: null, image_os_hash_algo: null, image_os_hash_value: null };

export async function render(ident: string, options: RenderOptions): Promise<void> {
  const image = options.image && { ...NO_CHECKSUM, image_source: options.image };
  const info = { ...(await anacondaInfoFrom(options)), ...image };
  showRendering(await rendering(new Client(await findConnection(options, process.env)), ident, info), options.json);
}

const usesAnaconda = ({ deploy_interface }: ApiNode): boolean => ['anaconda', 'kickstart'].includes(deploy_interface);

/** Whether `node deploy` is to use Anaconda, and the deploy interface to change to for that, if any. */
export function chooseInterface(
  node: ApiNode,
  { anaconda, installer }: AnacondaOptions & { readonly anaconda?: boolean },
): { anaconda: boolean; deployInterface: string | undefined } {
  const wanted = anaconda ?? (installer !== undefined || usesAnaconda(node));
  const other = wanted ? 'anaconda' : 'direct';
  return { anaconda: wanted, deployInterface: wanted === usesAnaconda(node) ? undefined : other };
}

/** The `instance_info` for `node deploy`, once the server has found no fault. Cleaning comes next, and wipes the disks. */
export async function checkedInstall(
  client: Client,
  node: ApiNode,
  options: AnacondaOptions,
  image: JsonObject,
): Promise<JsonObject> {
  const { kernel = null, ramdisk = null, image_properties = null } = node.instance_info;
  const kept: JsonObject = usesAnaconda(node) ? { kernel, ramdisk, image_properties } : { kernel: null, ramdisk: null };
  const info = { ...kept, ...(await anacondaInfoFrom(options)) };
  const { errors } = await rendering(client, node.uuid, { ...NO_CHECKSUM, ...info, ...image });
  if (errors.length === 0) return info;
  throw invalid([`Cannot deploy ${labelOf(node)}:`, ...errors.map((error) => printable(error))].join('\n  '));
}
