/** What Anaconda's `liveimg` can install: a tar archive, or a file system that it can mount. It finds out only after it has wiped the disks. */
import { detectImageFormat } from '../../formats/image-header.ts';
import { invalid } from '../../model/problem.ts';
import { showUrl } from '../../protocols/http.ts';

/** Anaconda goes by the name alone, and tries to mount a file that has none of these endings. */
const TAR_NAME = /\.(tar|t[bgx]z|tar\.(gz|bz2|xz))$/;
const PACKED_DISK = /\.(img|raw|qcow2|iso|squashfs)\.\w+$/;

const hasAt = (head: Buffer, at: number, magic: string): boolean =>
  head.toString('latin1', at, at + magic.length) === magic;

const TAR_ENDINGS: Readonly<Record<string, string>> = {
  tar: '.tar',
  gzip: '.tar.gz',
  bzip2: '.tar.bz2',
  xz: '.tar.xz',
};
const WHOLE_DISKS = ['qcow2', 'vmdk', 'vhd', 'vhdx', 'qed', 'vdi'];
const OTHER_PACKINGS = ['zstd', 'zip', 'lz4', '7z'];

/** An ISO that also boots from a stick has both a partition table and a file system. */
const isPartitioned = (head: Buffer, name: string): boolean =>
  hasAt(head, 510, '\x55\xaa') && [446, 462, 478, 494].some((at) => head[at + 4]) && !name.endsWith('.iso');

/** The ending that the image's name must have, and whether it has. `head` is missing if we have not seen it. */
export function namingOf(url: string, head: Buffer | undefined): { ending: string; misleads: boolean } {
  const name = new URL(url).pathname;
  const own = TAR_NAME.exec(name)?.[0];
  if (!head) return { ending: own ?? '.img', misleads: false };

  const refuse = (what: string, remedy: string): Error => invalid(`${showUrl(url)} is ${what}. ${remedy}`);
  const format = detectImageFormat(head);
  const tar = TAR_ENDINGS[format];
  if (head.length === 0) throw refuse('empty', 'Check image_source.');
  if (WHOLE_DISKS.includes(format) || (!tar && isPartitioned(head, name)) || (tar && PACKED_DISK.test(name))) {
    throw refuse(
      'the image of a whole disk or a packed one, which Anaconda cannot mount',
      'Use the deploy interface direct, or give a tar archive or a squashfs.',
    );
  }
  if (OTHER_PACKINGS.includes(format))
    throw refuse(`packed with ${format}, which Anaconda does not unpack`, 'Pack it with gzip or xz.');
  if (tar) return { ending: own ?? tar, misleads: !own };
  return own && hasAt(head, 0, 'hsqs')
    ? { ending: '.img', misleads: true }
    : { ending: own ?? '.img', misleads: false };
}
