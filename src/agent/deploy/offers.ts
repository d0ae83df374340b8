import { describeDisk } from '../../model/disk.ts';
import { chooseRootDisk } from '../../model/disk-choice.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import { disksAndPolicy } from '../disk-guards.ts';
import { withDisk } from '../disks/disks.ts';
import { imageFrom } from '../image/source.ts';
import { writeImage } from '../image/write-image.ts';
import type { OfferedStep, Offers } from '../workshop.ts';

const write_image: OfferedStep = {
  priority: 0,
  async run(shop, node, args): Promise<string> {
    const { disks, log } = shop;
    const image = imageFrom(args.image_info);
    if (args.configdrive) throw invalid('This agent cannot write a config drive. Deploy without one.');
    const disk = chooseRootDisk(...(await disksAndPolicy(disks, node)));
    log(`Writing ${image.name} to ${describeDisk(disk)}`);
    const began = performance.now();
    const bytes = await withDisk(disks, disk, (target) => writeImage(target, image, shop));
    return `Wrote ${formatSize(bytes)} to ${describeDisk(disk)} in ${formatDuration(performance.now() - began)}; its ${image.checksum.algorithm} checksum matches`;
  },
};

export const DEPLOYING: Offers = { deploy: { write_image } };
