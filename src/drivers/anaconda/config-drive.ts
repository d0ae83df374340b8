/** Anaconda makes the partitions, so a config drive's files go where cloud-init looks for a copy of one. */
import { dirname } from 'node:path/posix';
import { printable } from '../../model/json.ts';
import { sum } from '../../model/lists.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import { section } from './callbacks.ts';

const SEED = '/var/lib/cloud/seed/config_drive';
/** The kickstart is stored with its node for as long as the deploy lasts. */
const MAX_BYTES = 4 * MiB;
const PLAIN_NAME = /^(?!\.\.?$)[\w.@+=,-]+$/;

/** In base64, so that every byte survives and none means anything to Anaconda or the shell. */
export function configDriveSection(files: ReadonlyMap<string, Buffer>): string[] {
  const size = sum([...files.values()].map(({ length }) => length));
  if (size > MAX_BYTES)
    throw invalid(
      `The config drive's files have ${formatSize(size)}, and a kickstart may carry ${formatSize(MAX_BYTES)}.`,
    );
  const writes = [...files].flatMap(([path, bytes]) => {
    if (!path.split('/').every((name) => PLAIN_NAME.test(name)))
      throw invalid(
        `The config drive has a file "${printable(path, 100)}". Use letters, digits and ".-_" in its names.`,
      );
    const target = `${SEED}/${path}`;
    const lines = bytes.toString('base64').match(/.{1,76}/g) ?? [];
    return [`mkdir -p ${dirname(target)}`, `base64 -d > ${target} <<'END_OF_FILE'`, ...lines, 'END_OF_FILE'];
  });
  // An image that was made from a running system may bring that system's seed.
  return section('%post --erroronfail', 'set -e', `rm -rf ${SEED}`, `mkdir -p ${SEED}`, 'umask 077', writes);
}
