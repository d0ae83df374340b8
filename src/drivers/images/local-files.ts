/** `file:` URLs. Whoever may set a node's image must not thereby read this host's other files. */
import type { FileHandle } from 'node:fs/promises';
import { constants, open, realpath, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { unescaped } from '../../model/access.ts';
import { printable } from '../../model/json.ts';
import { codeOf, invalid } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { isInside } from '../../platform/files.ts';
import type { Kit } from '../interfaces.ts';

/** Not even if a setting allows them. */
const SYSTEM_FOLDERS = ['/boot', '/dev', '/etc', '/proc', '/run', '/sys'];

const resolved = (path: string): Promise<string> => realpath(path).catch(() => resolve(path));

async function isAllowed(path: string, { folder, settings }: Kit): Promise<boolean> {
  const within = async (folders: readonly string[]): Promise<boolean> =>
    (await Promise.all(folders.map(resolved))).some((each) => isInside(each, path));
  if (await within([folder.images])) return true;
  // The rest of the data folder holds the database and its key.
  return (await within(settings.conductor.file_url_allowed_paths)) && !(await within([folder.root, ...SYSTEM_FOLDERS]));
}

async function openAllowed(url: string, kit: Kit): Promise<FileHandle> {
  const named = unescaped(new URL(url).pathname);
  const shown = printable(named, 300);
  // Whether a file exists is told only inside the allowed folders.
  const path = await resolved(named);
  if (!(await isAllowed(path, kit))) {
    throw invalid(
      `${shown} is not in a folder that images may come from. Put it in ${kit.folder.images}, or add its folder to [conductor] file_url_allowed_paths.`,
    );
  }
  const unreadable = (error: unknown): never => {
    const cause = codeOf(error) === 'ENOENT' ? 'there is no such file' : codeOf(error);
    throw invalid(`The server cannot read ${shown}: ${cause}.`);
  };
  // Before the open, since merely opening a device can set it off. And after, since the name may have changed hands.
  if ((await realpath(named).catch(unreadable)) === path && (await stat(path).catch(unreadable)).isFile()) {
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(unreadable);
    if ((await file.stat()).isFile()) return file;
    await file.close();
  }
  throw invalid(`${shown} is not a regular file.`);
}

/** The bytes that a file has now, however it grows. It closes the file. */
export async function* readOpenFile(
  file: FileHandle,
  signal: AbortSignal,
  onSize?: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  try {
    const { size } = await file.stat();
    onSize?.(size);
    for (let position = 0; position < size; ) {
      signal.throwIfAborted();
      const length = Math.min(MiB, size - position);
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

export async function* readAllowedFile(
  kit: Kit,
  url: string,
  signal: AbortSignal,
  onSize?: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  yield* readOpenFile(await openAllowed(url, kit), signal, onSize);
}
