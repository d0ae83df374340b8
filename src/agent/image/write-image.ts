import { unpacker } from '../../formats/compression.ts';
import type { ImageFile, ImageSink } from '../../formats/disk-image.ts';
import { decodeImage } from '../../formats/disk-image.ts';
import type { Checksum } from '../../model/checksum.ts';
import { describeDisk } from '../../model/disk.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import type { OrderedImage } from '../../protocols/agent/image-info.ts';
import { lookUpChecksum } from '../../protocols/checksum-file.ts';
import { resumableDownload } from '../../protocols/download.ts';
import { showUrl } from '../../protocols/http.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { agentDownloader } from '../download.ts';
import { eraseMetadata } from '../erase.ts';
import type { Workshop } from '../workshop.ts';
import { DiskWriter } from './disk-writer.ts';

/** The image as a file to download, with the digest that it must have. */
export async function locate(image: OrderedImage, shop: Workshop): Promise<[ImageFile, Checksum]> {
  const { url, format, access, checksum: given } = image;
  const { signal } = shop;
  const by = agentDownloader(shop.patience);
  const checksum =
    'digest' in given
      ? given
      : await lookUpChecksum(
          given,
          resumableDownload({ url: given.url, field: 'image_checksum', access, by, signal }),
          url,
        );
  const file: ImageFile = {
    shown: showUrl(url),
    format,
    read: (signal, onSize) => resumableDownload({ url, field: 'image_source', access, by, signal, onSize }),
  };
  return [file, checksum];
}

/**
 * Streams an image to a disk, and returns its size there.
 * The first block, with the partition table, goes last and only if the checksum holds: a bad image never boots.
 */
export async function writeImage(target: OpenDisk, image: OrderedImage, shop: Workshop): Promise<number> {
  const { system, signal } = shop;
  const [file, checksum] = await locate(image, shop);

  function assertFits(bytes: number): void {
    if (bytes <= target.disk.size) return;
    throw invalid(
      `The image has at least ${formatSize(bytes)}, which does not fit on ${describeDisk(target.disk)}. Choose a larger disk with root_device, or for a partition image raise root_gb.`,
    );
  }
  let writer = new DiskWriter(target, signal);
  const sink: ImageSink = {
    async begin({ diskSize }): Promise<void> {
      assertFits(diskSize ?? 0);
      // Nothing of an attempt that failed may reach the disk after this.
      await writer.settle();
      writer = new DiskWriter(target, signal);
      // Not before now: a URL that gives no image leaves the disk as it was.
      await eraseMetadata(target);
    },
    write(position, data): Promise<void> {
      assertFits(position + data.length);
      return writer.write(position, data);
    },
    zero(position, length): Promise<void> {
      assertFits(position + length);
      return writer.zero(position, length);
    },
  };

  try {
    const unpack = unpacker((program, args) => system.run(program, args));
    const size = await decodeImage(file, checksum, sink, { unpack, signal });
    await writer.commit(size);
    if (writer.zeroed > 0) shop.log(`The disk zeroed ${formatSize(writer.zeroed)} by itself`);
    return size;
  } finally {
    await writer.settle();
  }
}
