/** Which disks a name in a kickstart means, and which disk of this boot is one that was seen in another. */
import type { Disk } from '../disk.ts';

const bare = (name: string): string => name.replace(/^\/dev\//, '');
export const isPattern = (name: string): boolean => /[*?[]/.test(name);

/** `sda` is whichever disk answered first in one boot. A link under `disk/` stays with its disk, or its slot. */
export const isKernelName = (name: string): boolean => name.split('|').some((one) => !bare(one).startsWith('disk/'));

/** A shell's pattern, matched in a time that no pattern can make long. */
function matchesGlob(pattern: string, text: string): boolean {
  let reached = new Set([0]);
  for (const token of pattern.match(/\[[^\]]+\]|./gs) ?? []) {
    const from = [...reached];
    const earliest = Math.min(...from);
    reached = new Set(
      token === '*'
        ? Array.from({ length: text.length + 1 }, (_, at) => at).filter((at) => at >= earliest)
        : from.filter((at) => at < text.length && admits(token, text.charAt(at))).map((at) => at + 1),
    );
  }
  return reached.has(text.length);
}

function admits(token: string, letter: string): boolean {
  if (token.length === 1) return token === '?' || token === letter;
  const [, negated, set = ''] = /^\[([!^]?)(.*)\]$/s.exec(token) ?? [];
  const ranges = set.match(/.-.|./gs) ?? [];
  return ranges.some((range) => letter >= range.charAt(0) && letter <= range.slice(-1)) !== Boolean(negated);
}

const asUdev = (text: string): string => text.trim().replace(/[^\w#+.:=@-]+/g, '_');
const BUSES: Readonly<Record<string, string>> = { sata: 'ata', sas: 'scsi', nvme: 'nvme', usb: 'usb' };

/** An inventory has no links, so these are made as udev makes them. */
function idLinks({ name, tran, model, serial, wwn, wwn_with_extension }: Disk): string[] {
  const world = wwn_with_extension ?? wwn;
  const bus = BUSES[tran ?? ''] ?? (name.startsWith('/dev/vd') ? 'virtio' : 'scsi');
  return [
    ...(world?.startsWith('0x') ? [`wwn-${world}`, `scsi-3${world.slice(2)}`] : []),
    ...(world && bus === 'nvme' ? [`nvme-${world}`] : []),
    ...(serial ? [`${bus}-${asUdev(model && bus !== 'virtio' ? `${model} ${serial}` : serial)}`] : []),
  ].map((link) => `disk/by-id/${link}`);
}

const linksOf = (disk: Disk): string[] => [
  bare(disk.name),
  ...idLinks(disk),
  ...(disk.by_path ? [bare(disk.by_path)] : []),
];

/** The kernel cuts a SATA disk's model short, so in a link that is not a pattern the serial at its end decides. */
const endsInSerial = (link: string, { serial }: Disk): boolean =>
  serial !== null &&
  link.startsWith('disk/by-id/') &&
  ['_', '-'].some((joint) => link.replace(/-0:0$/, '').endsWith(joint + asUdev(serial)));

function matching<T extends readonly Disk[]>(name: string, disks: readonly T[]): T[] {
  const those = (test: (path: Disk) => boolean): T[] => disks.filter((paths) => paths.some(test));
  const exact = those((path) => linksOf(path).some((link) => matchesGlob(name, link)));
  return exact.length > 0 || isPattern(name) ? exact : those((path) => endsInSerial(name, path));
}

/** Each disk is given by all its paths. Of `sda|vda`, the first that matches counts. Only a pattern may mean several. */
export function disksNamed<T extends readonly Disk[]>(name: string, disks: readonly T[]): T[] | 'ambiguous' {
  for (const choice of name.split('|').map(bare)) {
    const found = matching(choice, disks);
    if (found.length > 0) return found.length === 1 || isPattern(choice) ? found : 'ambiguous';
  }
  return [];
}

/** The best name to write for a disk. */
export const lastingName = (disk: Disk): string => idLinks(disk)[0] ?? bare(disk.by_path ?? disk.name);

/** The one of `present` that is certainly the disk `seen`, whatever it is called now. */
export function recognise(seen: Disk, present: readonly Disk[]): Disk | undefined {
  const identities = (['serial', 'wwn_with_extension', 'wwn'] as const).filter((key) => seen[key] !== null);
  const alike = present.filter((disk) => {
    const shared = identities.filter((key) => disk[key] !== null);
    const agrees = shared.every((key) => disk[key] === seen[key]) && (shared.length > 0 || identities.length === 0);
    return disk.size === seen.size && agrees;
  });
  if (alike.length === 1 && identities.length > 0) return alike[0];
  // Twins with one serial, and disks with none, differ only in where they are plugged in.
  return alike.find(({ by_path }) => by_path !== null && by_path === seen.by_path);
}
