/** Draws a storage plan. */
import type { Disk } from '../model/disk.ts';
import { printable } from '../model/json.ts';
import { sum } from '../model/lists.ts';
import { formatSize } from '../model/size.ts';
import { share } from '../model/storage/growth.ts';
import type { Content } from '../model/storage/layout.ts';
import type { Holder, StoragePlan } from '../model/storage/plan.ts';
import { formatTable, paint } from './terminal.ts';

const BAR_WIDTH = 64;

const indented = (text: string): string => text.replace(/^/gm, '  ');

const identityOf = ({ serial, wwn, by_path }: Disk): string =>
  serial ? `serial ${serial}` : wwn ? `WWN ${wwn}` : (by_path ?? 'no serial number');

const diskRow = (disk: Disk): string[] => [identityOf(disk), formatSize(disk.size), disk.model ?? '', disk.name];

function useOf({ arrays, groups }: StoragePlan, content: Content): string {
  if (content.kind === 'format') return [content.type, content.mount].filter(Boolean).join(' on ');
  if (!('id' in content)) return content.kind;
  const array = arrays.find(({ members }) => members.includes(content.id));
  const group = groups.find(({ members }) => members.some(({ id }) => id === content.id));
  const isSpare = array && array.members.indexOf(content.id) >= array.members.length - array.spares;
  return `${content.id}, ${isSpare ? 'a spare ' : ''}in ${array ? `array ${array.name}` : `volume group ${group?.name}`}`;
}

interface Piece {
  readonly name: string;
  readonly size: number;
  readonly use: string;
}

/** To scale, but that each piece has room for its name. */
function bar(pieces: readonly Piece[]): string {
  const total = sum(pieces.map(({ size }) => size));
  const claims = pieces.map(({ name, size }) => {
    const least = name.length + 1;
    return { least, most: Math.max(least, Math.ceil((BAR_WIDTH * size) / total)) };
  });
  const widths = share(claims, BAR_WIDTH);
  return `${pieces.map(({ name, use }, at) => `|${name}`.padEnd(widths[at] ?? 0, use ? '=' : '.')).join('')}|`;
}

/** Less than `slack` that is left over goes to tables and alignment. */
function drawn(title: string, size: number, pieces: readonly Piece[], slack: number): string {
  const free = size - sum(pieces.map((piece) => piece.size));
  const all = free >= slack ? [...pieces, { name: 'free', size: free, use: '' }] : pieces;
  const rows = all.map(({ name, size, use }) => [name, formatSize(size), use]);
  return [printable(title), indented(bar(all)), indented(formatTable(rows))].join('\n');
}

export function formatStoragePlan(plan: StoragePlan, stream: NodeJS.WriteStream): string {
  const piece = (name: string, { size, content }: Holder): Piece => ({ name, size, use: useOf(plan, content) });
  const booting = plan.loader.install ? `, boots on ${plan.boot_mode.toUpperCase()}` : '';
  const disks = plan.disks.map(({ disk, table, boots, partitions }) =>
    drawn(
      `Disk ${disk.name} (${identityOf(disk)}): ${formatSize(disk.size)}, ${table}${boots ? booting : ''}`,
      disk.size,
      partitions.map((partition) => piece(String(partition.number), partition)),
      3 * 2 ** 20,
    ),
  );
  const arrays = plan.arrays.map((array) => [
    `Array ${array.name}:`,
    `RAID ${array.level}`,
    formatSize(array.size),
    useOf(plan, array.content),
  ]);
  const groups = plan.groups.map(({ name, size, volumes }) =>
    drawn(
      `Volume group ${name}: ${formatSize(size)}`,
      size,
      volumes.map((volume) => piece(volume.name, volume)),
      1,
    ),
  );
  const kept = plan.kept.map(({ disk, reason }) => [...diskRow(disk), reason]);
  const destroyed = plan.disks.map(({ disk }) => diskRow(disk));
  return [
    ...disks,
    ...(arrays.length > 0 ? [formatTable(arrays)] : []),
    ...groups,
    ...(kept.length > 0 ? [`Left alone:\n${indented(formatTable(kept))}`] : []),
    `${paint(['bold', 'red'], 'All data will be destroyed on:', stream)}\n${indented(formatTable(destroyed))}`,
  ].join('\n\n');
}
