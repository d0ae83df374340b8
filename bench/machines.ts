/** A process of simulated machines behind IPMI. Arguments: the folder for their disks, how many, and where they boot from. */
import { readFileSync } from 'node:fs';
import { diskHolds, startRack } from '../src/sim/rack.ts';

const [folder = '', count = '', bootUrl = ''] = process.argv.slice(2);
const { servers } = await startRack({ folder, count: Number(count), bootUrl });

/** Answers with how many run from a disk that holds the image. */
async function inspect(imageFile: string): Promise<void> {
  const image = readFileSync(imageFile);
  let running = 0;
  for (const { machine, disk } of servers) if (machine.running === 'disk' && (await diskHolds(disk, image))) running++;
  process.send?.(running);
}

process.send?.(
  servers.map(({ name, driverInfo, machine }) => ({ name, driver_info: driverInfo, mac: machine.options.mac })),
);
process.on('message', inspect).on('disconnect', () => process.exit());
