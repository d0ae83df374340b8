import { beforeAll } from 'vitest';
import { madeBy } from './cache.ts';

function beforeTests({ path, ready }) {
  beforeAll(ready);
  return path;
}

/** A Debian partition image with cloud-init. */
export const debianRoot = () => beforeTests(madeBy('make-debian-root', 'debian'));

/** Debian with cloud-init and LVM, as an archive. */
export const cloudRoot = () => beforeTests(madeBy('make-cloud-root', 'cloud-root'));

/** A folder with Debian as a tar and as a squashfs. */
export const rootArchives = () => beforeTests(madeBy('make-root-archives', 'roots'));
