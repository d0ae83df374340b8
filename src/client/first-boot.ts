/** Makes a config drive from the flags of `node deploy`. It is built here, since JSON could not carry any bytes. */

import { buildConfigDrive, packConfigDrive } from '../formats/config-drive.ts';
import { parseSshKeys } from '../formats/ssh-keys.ts';
import { MAX_INLINE_DRIVE } from '../model/disk-layout.ts';
import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { decodeText, readNamedFile, readTextFile } from '../platform/reading.ts';
import { yamlDocument } from '../platform/yaml.ts';

export interface FirstBootOptions {
  readonly sshKey?: readonly string[];
  readonly hostname?: string;
  readonly userData?: string;
}

const MAX_KEY_FILE = MiB;
const MAX_USER_DATA = 16 * MiB;
const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
const HOSTNAME = new RegExp(`^(?=.{1,253}$)${LABEL}(?:\\.${LABEL})*$`, 'i');
/** How cloud-init tells what kind of user data it has. */
const CLOUD_INIT_MARK = /^\s*(#cloud-|#!|#include|## template:|Content-Type:)/i;

/** User data is passed on byte for byte, so what would make cloud-init ignore it is pointed out and not mended. */
function checkUserData(bytes: Buffer, path: string, warn: (sentence: string) => void): void {
  const text = decodeText(bytes);
  if (text.trim() === '') throw invalid(`${path} is empty.`);
  const isMarked = CLOUD_INIT_MARK.test(bytes.toString('latin1'));
  if (!isMarked && CLOUD_INIT_MARK.test(text)) {
    throw invalid(
      `${path} is in UTF-16 or starts with a byte-order mark, so cloud-init would ignore it. Save it as plain UTF-8.`,
    );
  }
  if (/^\s*#cloud-config\s/.test(text)) {
    const [error] = yamlDocument(text, path, { version: '1.1', uniqueKeys: false }).errors;
    if (error) warn(`Line ${error.linePos?.[0].line} of ${path} is not valid YAML, so cloud-init may ignore the file.`);
    if (!Buffer.from(text).equals(bytes)) warn(`${path} is not in UTF-8, so cloud-init may ignore it.`);
  } else if (!isMarked && !/^\s*[#{<]/.test(text) && bytes[0] !== 0x1f) {
    warn(`${path} does not start with #cloud-config or #!, so cloud-init will ignore it.`);
  }
}

/** `undefined` if no flag asks for one. */
export async function configDriveFrom(
  { sshKey = [], hostname, userData }: FirstBootOptions,
  { uuid, name }: { readonly uuid: string; readonly name: string | null },
  warn: (sentence: string) => void,
): Promise<string | undefined> {
  if (sshKey.length === 0 && hostname === undefined && userData === undefined) return undefined;
  if (hostname !== undefined && !HOSTNAME.test(hostname)) {
    throw invalid(
      `--hostname must be letters, digits and hyphens, with dots between its parts, not "${printable(hostname, 80)}".`,
    );
  }
  const keys = new Set<string>();
  for (const path of sshKey) {
    const text = await readTextFile(path, MAX_KEY_FILE);
    for (const key of parseSshKeys(text, path)) keys.add(key);
  }
  const user_data = userData === undefined ? undefined : await readNamedFile(userData, MAX_USER_DATA);
  if (user_data) checkUserData(user_data, userData ?? '', warn);

  const host = hostname ?? (name && HOSTNAME.test(name) ? name : undefined);
  const public_keys = Object.fromEntries([...keys].map((key, at) => [`key-${at + 1}`, key]));
  const meta_data = { uuid, ...(name && { name }), ...(host && { hostname: host }), public_keys };
  const packed = await packConfigDrive(buildConfigDrive({ meta_data, user_data }));
  if (packed.length <= MAX_INLINE_DRIVE) return packed;
  throw invalid(
    `${userData} makes a config drive of ${formatSize(packed.length)}, and a request may carry ${formatSize(MAX_INLINE_DRIVE)}. Have the machine fetch the bulk of it, as with cloud-init's #include.`,
  );
}
