/** The firmware's boot entries. */
import { readdir } from 'node:fs/promises';
import type { System } from '../system.ts';
import type { Loader } from './uefi-loader.ts';
import type { Place } from './volumes.ts';
import { placeOf } from './volumes.ts';

const VARIABLES = '/sys/firmware/efi/efivars';

interface BootEntry {
  readonly number: string;
  readonly label: string;
  /** The PARTUUID of the partition that holds its file. */
  readonly partition: string;
}

/** Those lines of `efibootmgr -v` that start a file on a partition. The network, a shell or a whole disk is none. */
export function parseEntries(listing: string): BootEntry[] {
  const pattern = /^Boot([0-9A-F]{4})[* ] (.*?)\t.*?HD\((\d+),(?:GPT,([0-9a-f-]{36})|MBR,0x([0-9a-f]+)),[^)]*\)\/\S/gim;
  return [...listing.matchAll(pattern)].map(([, number = '', label = '', slot = '', guid, signature = '']) => ({
    number,
    label,
    partition: (guid ?? `${signature.padStart(8, '0')}-${Number(slot).toString(16).padStart(2, '0')}`).toLowerCase(),
  }));
}

/**
 * Puts entries for the loader first in the boot order, one for each ESP. It removes those that lead to these disks or
 * to a partition that no disk has: each deploy would leave one more, until the firmware's memory is full.
 */
export async function replaceEntries(system: System, places: readonly Place[], loader: Loader): Promise<string[]> {
  if ((await readdir(system.path(VARIABLES))).length === 0)
    await system.run('mount', ['-t', 'efivarfs', 'efivarfs', VARIABLES]);
  const known = await system.run('blkid', ['--cache-file', '/dev/null', '--match-tag', 'PARTUUID']);
  const elsewhere = [...known.matchAll(/^(\S+): PARTUUID="(.+?)"/gm)].flatMap(([, device = '', id]) =>
    places.some((place) => place.disk === placeOf(device).disk) ? [] : [id],
  );
  const entries = parseEntries(await system.run('efibootmgr', ['--verbose']));
  const stale = entries.filter(({ partition }) => !elsewhere.includes(partition));
  for (const { number } of stale) await system.run('efibootmgr', ['--quiet', '--bootnum', number, '--delete-bootnum']);

  const path = `\\${loader.path.replaceAll('/', '\\')}`;
  const labelled = places.map((place, at) => ({
    ...place,
    label: places.length > 1 ? `${loader.label} (disk ${at + 1})` : loader.label,
  }));
  // Each new entry goes first.
  for (const { disk, number, label } of labelled.toReversed()) {
    await system.run('efibootmgr', [
      ...['--quiet', '--create', '--disk', disk, '--part', String(number), '--label', label, '--loader', path],
      ...(loader.options ? ['--unicode', '--', loader.options] : []),
    ]);
  }
  return [
    ...stale.map(({ label }) => `Removed the stale UEFI boot entry "${label}"`),
    ...labelled.map(({ label, disk }) => `Added the UEFI boot entry "${label}" for ${path} on ${disk}`),
  ];
}
