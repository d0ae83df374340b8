import { existsSync } from 'node:fs';
import { invalid, messageOf } from '../../model/problem.ts';
import { NO_UDEV } from '../storage/mapper.ts';
import type { Workshop } from '../workshop.ts';
import { TARGET } from './mounts.ts';

/** The mounted OS. Its paths are as it would name them. */
export interface Guest {
  path(inside: string): string;
  has(inside: string): boolean;
  run(program: string, ...args: string[]): Promise<string>;
}

export function guestOf({ system }: Workshop): Guest {
  const path = (inside: string): string => system.path(TARGET + inside);
  // os-prober would mount every other disk, the protected ones too.
  const environment = ['PATH=/usr/sbin:/usr/bin:/sbin:/bin', NO_UDEV, 'GRUB_DISABLE_OS_PROBER=true'];
  return {
    path,
    has: (inside) => existsSync(path(inside)),
    run: (program, ...args) =>
      system.run('chroot', [TARGET, '/usr/bin/env', ...environment, program, ...args]).catch((error: unknown) => {
        throw invalid(messageOf(error).replace(/^chroot/, `The image's ${program}`));
      }),
  };
}

export const hasProgram = (guest: Guest, name: string): boolean =>
  ['/usr/sbin', '/usr/bin', '/sbin', '/bin'].some((folder) => guest.has(`${folder}/${name}`));
