import { FILES_FOR } from '../artifacts/boot-files.ts';
import type { BootStage } from '../model/explanation.ts';
import type { JsonObject } from '../model/json.ts';
import { MADE, relayed } from './paths.ts';

const SCRIPTS: readonly string[] = [MADE.ipxe, MADE.pxelinux, MADE.grub];
const KERNELS: readonly string[] = [
  ...Object.values(FILES_FOR).flatMap(({ kernel, ramdisk }) => [kernel, ramdisk]),
  relayed('kernel'),
  relayed('ramdisk'),
  MADE.iso,
];

const stageOf = (file: string): BootStage =>
  SCRIPTS.includes(file) ? 'script' : KERNELS.includes(file) ? 'kernel' : 'loader';

/** The detail of a note about a boot file, from which `explain` tells how far the machine has come. */
export const fetchOf = (file: string, isThere: boolean): JsonObject =>
  isThere ? { file, stage: stageOf(file) } : { file, missing: true };
