/** The files by which an OS finds its storage. Each takes the image's own, and keeps what still holds. Pure. */
import { posix } from 'node:path';
import { ESP_MOUNT, idOf } from '../../model/storage/layout.ts';
import type { PlannedArray, PlannedGroup } from '../../model/storage/plan.ts';
import { fieldsOf } from '../deploy/fstab.ts';
import type { Built } from './build.ts';
import type { Made } from './file-systems.ts';

const asText = (lines: readonly string[]): string => `${lines.join('\n')}\n`;
const linesOf = (text: string): string[] => text.split(/\r?\n/).filter((line) => line.trim());

function fstabLine({ uuid, mount, type, options }: Made): string {
  const isEsp = mount === ESP_MOUNT;
  // The OS runs well without its ESP.
  const flags = options ?? (isEsp ? 'umask=0077,nofail' : 'defaults');
  const pass = type?.startsWith('ext') ? (mount === '/' ? 1 : 2) : 0;
  return `UUID=${uuid} ${mount ?? 'none'} ${type} ${flags} 0 ${pass}`;
}

/** The image's lines for tmpfs, NFS and the like stay. Those for block devices are of another machine's. */
export function fstabFor(made: readonly Made[], old: string): string {
  const ours = made.filter(({ mount, type }) => mount || type === 'swap');
  const others = linesOf(old).filter((line) => {
    const [source, folder] = fieldsOf(line);
    return source && !/^(\/dev\/|(PART)?(UUID|LABEL)=)/i.test(source) && !ours.some(({ mount }) => mount === folder);
  });
  return asText([...ours.map(fstabLine), ...others]);
}

export function mdadmConfFor({ arrayUuids }: Built, old: string): string {
  // A line that starts with white space continues the one before.
  const settings = linesOf(old.replace(/^ARRAY\b.*(\r?\n[ \t]+.*)*/gim, ''));
  const arrays = [...arrayUuids].map(
    ([{ name, metadata }, uuid]) => `ARRAY /dev/md/${name} metadata=${metadata} UUID=${uuid}`,
  );
  return asText([...settings, ...arrays]);
}

/** Dracut starts only the arrays and volumes that it is told of. Debian's and Arch's start all that they find. */
export function dracutParams({ plan, arrayUuids }: Built, made: readonly Made[]): string[] {
  const early = made.filter(({ mount }) => mount === '/' || mount === '/usr').map(({ holder }) => holder);
  const volumesIn = ({ name, volumes }: PlannedGroup): string[] =>
    volumes.filter((volume) => early.includes(volume)).map((volume) => `rd.lvm.lv=${name}/${volume.name}`);
  const groups = plan.groups.filter((group) => volumesIn(group).length > 0);
  const isNeeded = (array: PlannedArray): boolean =>
    early.includes(array) || groups.some(({ members }) => members.some(({ id }) => id === idOf(array.content)));
  const arrays = plan.arrays.filter(isNeeded).map((array) => `rd.md.uuid=${arrayUuids.get(array)}`);
  return [...arrays, ...groups.flatMap(volumesIn)];
}

/** These tell of the disks of the machine on which the image was made. */
const STALE_PARAM =
  /^(root|rootflags|rootfstype|resume|rd\.md\.uuid|rd\.lvm\.(lv|vg)|rd\.luks\.uuid)=|^(ro|\$kernelopts)$/;

const withoutStale = (params: string): string[] =>
  params.split(/\s+/).filter((word) => word && !STALE_PARAM.test(word));

/** Cloud images pin their root in GRUB's defaults. Unsetting these would also undo what grub-mkconfig has just probed. */
export const unpinned = (defaults: string): string =>
  defaults.replace(/^(export )?GRUB_(DEVICE|DEVICE_UUID|FORCE_PARTUUID|DISABLE_LINUX_UUID)=/gm, '# $&');

/** What to put last in GRUB's defaults, which a shell reads. `own` is the image's GRUB_CMDLINE_LINUX. */
export function grubDefaults(own: string, params: readonly string[], timeout: number | null): string {
  const line = [...withoutStale(own), ...params].join(' ');
  return asText([
    `GRUB_CMDLINE_LINUX="${line.replace(/["$`\\]/g, '\\$&')}"`,
    ...(timeout === null ? [] : [`GRUB_TIMEOUT=${timeout}`]),
  ]);
}

/** An entry of /boot/loader/entries, from which Red Hat's GRUB takes its menu. `boot` is /boot as GRUB sees it. */
export function bootEntryFor(old: string, root: string, params: readonly string[], boot: string): string {
  const lines = linesOf(old);
  const own = lines.flatMap((line) => withoutStale(/^options\s+(.*)/.exec(line)?.[1] ?? ''));
  const moved = lines
    .filter((line) => !/^options\b/.test(line))
    .map((line) =>
      /^(linux|initrd)\s/.test(line)
        ? line.replace(/(?<=\s)(\/boot)?(\/\S+)/g, (_, __, path) => posix.join(boot, path))
        : line,
    );
  const options = [`root=${root}`, 'ro', ...own.filter((word) => !params.includes(word)), ...params];
  return asText([...moved, `options ${options.join(' ')}`]);
}

/** To follow mkinitcpio.conf, which bash reads. The hooks go, in this order, just before the one that mounts. */
export const mkinitcpioHooks = (hooks: readonly string[]): string =>
  asText([
    ...hooks.map((hook) => `HOOKS=(\${HOOKS[*]/#${hook}})`),
    `HOOKS=(\${HOOKS[*]/#filesystems/${[...hooks, 'filesystems'].join(' ')}})`,
  ]);
