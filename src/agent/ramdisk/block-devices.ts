import { constants, open } from 'node:fs/promises';
import { runProgram } from '../../platform/process.ts';
import type { BootOrders } from '../command-line.ts';
import type { Disks } from '../disks/disks.ts';
import { listDisks, sectorSizeOf } from '../disks/sysfs.ts';
import { ownZeroing } from '../disks/zeroing.ts';

/** The machine's real disks. It takes the orders as proof that the kernel command line was read and says "ramdisk". */
export function blockDevices(_proof: BootOrders): Disks {
  return {
    async list(): ReturnType<Disks['list']> {
      // Serial numbers and WWNs come from udev, and protecting a disk depends on them.
      await runProgram('udevadm', ['settle', '--timeout=120']);
      return listDisks('/');
    },
    async open(disk): ReturnType<Disks['open']> {
      const sectorSize = await sectorSizeOf('/', disk);
      // On a block device O_EXCL fails if it is mounted or otherwise in use.
      const file = await open(disk.name, constants.O_RDWR | constants.O_EXCL);
      return { file, sectorSize, zero: ownZeroing(file) };
    },
  };
}
