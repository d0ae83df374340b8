/** The config drive that a node's `instance_info` holds, sealed, in one of three forms. */
import * as z from 'zod';
import { buildConfigDrive, packConfigDrive, unpackConfigDrive, withNetworkData } from '../../formats/config-drive.ts';
import type { Json } from '../../model/json.ts';
import { withVnics } from '../../model/networks/host-data.ts';
import type { Node } from '../../model/node.ts';
import { httpUrl, jsonObject, jsonValue, parse } from '../../model/parse.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { isDriveUrl, prebuiltDrive } from '../../protocols/agent/config-drive.ts';
import { installedWiring } from '../../store/networking.ts';
import type { Call } from '../interfaces.ts';

const SUBJECT = 'instance_info.configdrive';

const described = z.strictObject({
  meta_data: jsonObject.optional(),
  network_data: jsonObject.optional(),
  vendor_data: jsonObject.optional(),
  user_data: jsonValue.optional(),
});

const sourceOf = ({ kit, node }: Call): Json | undefined =>
  node.instance_info.configdrive ? kit.vault.reveal(node).instance_info.configdrive : undefined;

/** cloud-init refuses a drive with no `uuid`, which it takes as the instance's identity. */
function build({ uuid, name }: Node, source: Json): Buffer {
  const { meta_data, user_data, ...rest } = parse(described, source, SUBJECT);
  const text = typeof user_data === 'string' ? user_data : JSON.stringify(user_data ?? undefined);
  return buildConfigDrive({
    ...rest,
    meta_data: { uuid, ...(name && { name }), ...meta_data },
    user_data: Buffer.from(text ?? ''),
  });
}

/** What can be seen to be wrong without unpacking or fetching it. */
export const configDriveProblems = (call: Call): string[] =>
  problemsOf(() => {
    const source = sourceOf(call);
    if (source === undefined) return;
    if (typeof source !== 'string') parse(described, source, SUBJECT);
    else if (isDriveUrl(source)) parse(httpUrl, source.trim(), SUBJECT);
    else if (/[^\w+/=\s-]/.test(source)) throw invalid(`${SUBJECT} is neither an object, nor a URL, nor base64.`);
  });

/** The image, checked, and with the node's VNICs. It is fetched here, so the machine need not reach its URL. */
export async function configDriveOf(call: Call): Promise<Buffer | undefined> {
  const { kit, node, signal } = call;
  const wiring = await installedWiring(kit.store.read, node.uuid);
  const source = sourceOf(call) ?? (wiring && {});
  if (source === undefined) return undefined;
  const given = typeof source === 'string' ? await prebuiltDrive(source, signal) : build(node, source);
  if (!wiring && typeof source !== 'string') return given;
  const drive = await unpackConfigDrive(given);
  if (!wiring) return drive.image;
  return withNetworkData(drive, (own) => withVnics(own ?? node.network_data, wiring));
}

export async function packedConfigDrive(call: Call): Promise<string | null> {
  const image = await configDriveOf(call);
  return image ? packConfigDrive(image) : null;
}
