import { join } from 'node:path';
import { invalid } from '../model/problem.ts';
import type { RunOptions } from '../platform/process.ts';
import type { runScript } from '../platform/script.ts';

/** The machine's programs and files, apart from its disks. The agent has no other way to reach them. */
export interface System {
  run(program: string, args: readonly string[], options?: RunOptions): Promise<string>;
  /** Where to find a path such as `/sys/firmware/efi`. */
  path(absolute: string): string;
  /** Absent where an administrator's script could do harm to something other than a ramdisk. */
  readonly runScript?: typeof runScript | undefined;
}

/** For an agent that runs anywhere but in the ramdisk: a folder in the role of the root, and no programs. */
export const folderSystem = (folder: string): System => ({
  run: (program) => Promise.reject(invalid(`This agent is not in a ramdisk, so it cannot run ${program}.`)),
  path: (absolute) => join(folder, absolute),
});

/** Runs a program that may hang, as one does that asks a sick BMC or disk. */
export const runWithin = (
  system: System,
  seconds: number,
  program: string,
  ...args: readonly string[]
): Promise<string> => system.run('timeout', [String(seconds), program, ...args]);
