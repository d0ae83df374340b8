/** What is wrong with a layout on any machine: names that lead nowhere, or twice to the same thing. */

import { sum } from '../lists.ts';
import { offer } from '../spelling.ts';
import type { Group, Member, Raid, StorageLayout, Written } from './layout.ts';
import { atLine, ESP_MOUNT, holdersIn, idOf, mountOf, RAID_LEVELS } from './layout.ts';

/** The OS needs these before it has read its fstab. */
const WITH_ROOT = ['/bin', '/dev', '/etc', '/lib', '/lib64', '/proc', '/run', '/sbin', '/sys'];

function repeated<T extends Written>(items: readonly T[], nameOf: (item: T) => string | null): string[] {
  const first = new Map<string | null, T>();
  return items
    .toSorted((a, b) => a.line - b.line)
    .flatMap((item) => {
      const name = nameOf(item);
      const earlier = first.get(name);
      if (!earlier) first.set(name, item);
      return name && earlier ? atLine(item, `${name} is already defined on line ${earlier.line}.`) : [];
    });
}

function membership(layout: StorageLayout, kind: Member['kind'], users: readonly (Raid | Group)[]): string[] {
  const holders = holdersIn(layout).filter(({ content }) => content.kind === kind);
  const known = holders.flatMap(({ content }) => idOf(content) ?? []);
  const used = new Set<string>();
  const misused = users.flatMap((user) =>
    user.members.flatMap((id) => {
      if (!known.includes(id)) return atLine(user, `There is no ${kind} ${id}. ${offer(id, known)}`);
      if (used.has(id)) return atLine(user, `${id} is used twice.`);
      used.add(id);
      return [];
    }),
  );
  const owner = kind === 'raid member' ? 'raid' : 'volgroup';
  const unused = holders.filter(({ content }) => !used.has(idOf(content) ?? ''));
  return [...misused, ...unused.map((each) => atLine(each, `No ${owner} uses ${idOf(each.content)}.`))];
}

function raidProblems(raid: Raid): string[] {
  const { level, members, spares, content } = raid;
  const { least } = RAID_LEVELS[level];
  const besides = spares > 0 ? ' besides its spares' : '';
  return [
    members.length - spares < least && `RAID ${level} takes at least ${least} members${besides}.`,
    level === 0 && spares > 0 && 'RAID 0 can have no spares.',
    mountOf(content) === ESP_MOUNT &&
      (level !== 1 || spares > 0) &&
      `Firmware can read ${ESP_MOUNT} only from RAID 1 with no spares.`,
    (content.kind === 'raid member' || content.kind === 'BIOS boot') && `An array cannot hold a ${content.kind}.`,
  ].flatMap((problem) => (problem ? atLine(raid, problem) : []));
}

function logicalProblems({ logicals, groups }: StorageLayout): string[] {
  const names = groups.map(({ name }) => name);
  const each = logicals.flatMap((logical) => {
    const { group, content } = logical;
    return [
      !names.includes(group) && `There is no volgroup ${group}. ${offer(group, names)}`,
      mountOf(content) === ESP_MOUNT && `Firmware cannot read ${ESP_MOUNT} from LVM. Use part or raid.`,
      content.kind !== 'format' && content.kind !== 'nothing' && `A logical volume cannot hold a ${content.kind}.`,
    ].flatMap((problem) => (problem ? atLine(logical, problem) : []));
  });
  const shares = groups.flatMap((group) => {
    const total = sum(logicals.filter((one) => one.group === group.name).map(({ percent }) => percent ?? 0));
    return total > 100 ? atLine(group, `The volumes of ${group.name} ask for ${total}% of it.`) : [];
  });
  return [...each, ...shares];
}

function mountProblems(layout: StorageLayout): string[] {
  const { autopart } = layout;
  const holders = holdersIn(layout);
  if (autopart) {
    const others = holders.length + layout.groups.length > 0 || layout.addBoot;
    return others ? [atLine(autopart, 'autopart excludes part, raid, volgroup, logvol and reqpart --add-boot.')] : [];
  }
  const each = holders.flatMap((holder) => {
    const { content } = holder;
    if (content.kind !== 'format') return [];
    const { mount, type } = content;
    const isSystem = ['/', '/boot', '/usr', '/var'].includes(mount ?? '');
    return [
      WITH_ROOT.some((folder) => `${mount}/`.startsWith(`${folder}/`)) && `${mount} must be part of /.`,
      mount === ESP_MOUNT && type !== 'vfat' && `${ESP_MOUNT} must have --fstype=efi.`,
      isSystem && type === 'vfat' && `${mount} needs a Linux file system, not vfat.`,
    ].flatMap((problem) => (problem ? atLine(holder, problem) : []));
  });
  const hasRoot = holders.some(({ content }) => mountOf(content) === '/');
  return hasRoot ? each : [...each, 'Nothing is mounted on /. Add a part, raid or logvol for it, or use autopart.'];
}

export function incoherences(layout: StorageLayout): string[] {
  const { raids, groups, logicals, clear } = layout;
  return [
    ...(clear ? [] : ['The layout clears no disk, and only cleared disks are used. Add `clearpart --all`.']),
    ...repeated(holdersIn(layout), ({ content }) => idOf(content) ?? mountOf(content)),
    ...repeated(raids, ({ name }) => `The array ${name}`),
    ...repeated(groups, ({ name }) => `The volume group ${name}`),
    ...repeated(logicals, ({ group, name }) => `The volume ${group}/${name}`),
    ...membership(layout, 'raid member', raids),
    ...membership(layout, 'physical volume', groups),
    ...raids.flatMap(raidProblems),
    ...logicalProblems(layout),
    ...mountProblems(layout),
  ];
}
