/** What the host itself may have against a boot. */
import { constants } from 'node:fs';
import { access, readFile, statfs } from 'node:fs/promises';
import { missingBootFiles } from '../../../artifacts/boot-files.ts';
import { codeOf } from '../../../model/problem.ts';
import { formatSize, GiB } from '../../../model/size.ts';
import type { DataFolder } from '../../../platform/data-folder.ts';
import type { Check } from './check.ts';
import { checker } from './check.ts';

export async function checkData({ root }: DataFolder): Promise<Check> {
  const found = checker('Data');
  try {
    await access(root, constants.R_OK | constants.W_OK);
  } catch (error) {
    return codeOf(error) === 'ENOENT'
      ? found('warning', `${root} is not there yet. \`rackwake setup\` makes it.`)
      : found('problem', `This user may not write ${root}. Run as its owner, or name another folder with --data.`);
  }
  const { bavail, bsize } = await statfs(root);
  const free = `${root} has ${formatSize(bavail * bsize)} free`;
  return bavail * bsize < GiB ? found('warning', `${free}, which is little for images.`) : found('ok', `${free}.`);
}

export function checkBootFiles({ boot }: DataFolder): Check {
  const [missing] = missingBootFiles(boot);
  return checker('Boot files')(missing ? 'problem' : 'ok', missing ?? `${boot} has the loaders and the agent.`);
}

/** `enforce` is the kernel's file of that name, and `context` this process's label. */
export function judgeSelinux(enforce: string | undefined, context: string): Check {
  const found = checker('SELinux');
  if (enforce?.trim() !== '1') return found('ok', enforce === undefined ? 'It is off.' : 'It is permissive.');
  const [, , type = 'an unknown type'] = context.replaceAll('\0', '').trim().split(':');
  if (type.startsWith('unconfined'))
    return found('ok', `It is enforcing, and does not confine this process (${type}).`);
  return found(
    'warning',
    `It is enforcing, and confines this process as ${type}. \`ausearch -m avc -ts recent\` shows what it has refused.`,
  );
}

export async function checkSelinux(): Promise<Check> {
  const read = (path: string): Promise<string | undefined> => readFile(path, 'utf8').catch(() => undefined);
  return judgeSelinux(await read('/sys/fs/selinux/enforce'), (await read('/proc/self/attr/current')) ?? '');
}

const TIME_ERROR = 5;
/** More than any architecture's `struct timex`. All zeros asks for no change. */
const TIMEX_BYTES = 512;

/** The kernel knows whether anything keeps its clock, whichever program does. */
export async function checkClock(): Promise<Check> {
  const { default: koffi } = await import('koffi');
  const state: number = koffi.load(null).func('int adjtimex(void *)')(Buffer.alloc(TIMEX_BYTES));
  const now = `It reads ${new Date().toISOString().slice(0, 19)}Z`;
  if (state >= 0 && state !== TIME_ERROR) return checker('Clock')('ok', `${now}, and is synchronised.`);
  const risk =
    'If it is wrong, certificates, tokens and signed DNS updates are refused. Run chrony or systemd-timesyncd.';
  return checker('Clock')(
    'warning',
    `${now}, and ${state < 0 ? 'the kernel does not say whether it is' : 'is not'} synchronised. ${risk}`,
  );
}
