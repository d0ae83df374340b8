import { runProgram } from '../../platform/process.ts';
import { runScript } from '../../platform/script.ts';
import type { BootOrders } from '../command-line.ts';
import type { System } from '../system.ts';

/** The real machine. It takes the orders as proof that the kernel command line was read and says "ramdisk". */
export const ramdiskSystem = (_proof: BootOrders): System => ({
  run: runProgram,
  runScript,
  path: (absolute) => absolute,
});
