import { nativePath } from '../client/api.ts';
import type { ApiNode } from '../client/client.ts';
import { Client } from '../client/client.ts';
import { findConnection } from '../client/connection.ts';
import type { JsonObject } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { labelOf } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { StoragePlan } from '../model/storage/plan.ts';
import type { AnacondaOptions } from './anaconda-flags.ts';
import { anacondaInfoFrom } from './anaconda-flags.ts';
import type { DiskOptions } from './disk-flags.ts';
import { diskInfoFrom } from './disk-flags.ts';
import { formatStoragePlan } from './storage-views.ts';
import { printJson } from './terminal.ts';

interface Planning {
  readonly valid: boolean;
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
  readonly plan: StoragePlan | null;
}

interface PlanOptions extends AnacondaOptions, Pick<DiskOptions, 'rootHint'> {
  readonly configDrive?: boolean;
  readonly url?: string;
  readonly data?: string;
  readonly json?: boolean;
}

/** Unless it is told of a config drive, the server goes by whether the node has one. */
const planning = (client: Client, ident: string, instance_info: JsonObject, configDrive = false): Promise<Planning> =>
  client.request('POST', `${nativePath(ident)}/kickstart/plan`, {
    instance_info,
    ...(configDrive && { config_drive: true }),
  });

function show({ plan, warnings }: Planning, stream: NodeJS.WriteStream): void {
  if (plan) stream.write(`${formatStoragePlan(plan, stream)}\n`);
  for (const warning of warnings) console.error(`warning: ${printable(warning)}`);
}

export async function plan(ident: string, kickstart: string | undefined, options: PlanOptions): Promise<void> {
  const info = {
    ...diskInfoFrom(options, {}),
    ...(await anacondaInfoFrom({ ...options, ...(kickstart && { kickstart }) })),
  };
  const client = new Client(await findConnection(options, process.env));
  const result = await planning(client, ident, info, options.configDrive);
  if (!result.plan) process.exitCode = 1;
  if (options.json) return printJson(result);
  show(result, process.stdout);
  for (const error of result.errors) console.error(`error: ${printable(error)}`);
  if (result.valid && !result.plan)
    console.error(
      `error: The file has no faults, but there are no disks to draw. Run: rackwake node inspect ${ident} --agent`,
    );
}

/** The `instance_info` for `node deploy`, once the server has found no fault and the plan has been shown. */
export async function shownLayout(
  client: Client,
  node: ApiNode,
  info: JsonObject,
  configDrive: boolean,
): Promise<JsonObject> {
  if (info.image_type) throw invalid('--kickstart decides the partitions, so it takes no flags for them.');
  const result = await planning(client, node.uuid, info, configDrive);
  if (!result.valid)
    throw invalid([`Cannot deploy ${labelOf(node)}:`, ...result.errors.map((error) => printable(error))].join('\n  '));
  show(result, process.stderr);
  return { ...info, image_type: 'archive' };
}
