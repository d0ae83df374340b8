import type { Volume } from './volumes.ts';

export const fieldsOf = (line: string): string[] => (line.trimStart().startsWith('#') ? [] : line.trim().split(/\s+/));
const isFor = (folder: string, line: string): boolean => fieldsOf(line)[1]?.replace(/(?<=.)\/$/, '') === folder;

/** Which of a disk's volumes an fstab mounts on a folder. A device's name is no answer: it may be another disk's here. */
export function mountedOn(fstab: string, folder: string, volumes: readonly Volume[]): Volume | undefined {
  const [source = ''] = fieldsOf(fstab.split('\n').find((line) => isFor(folder, line)) ?? '');
  const [, tag = '', value] = /^(?:\/dev\/disk\/by-)?(\w+)[=/]"?([^"]+)/.exec(source) ?? [];
  return volumes.find(({ id, name, content }) => {
    const tags = { uuid: content?.uuid, label: content?.label, partuuid: id, partlabel: name };
    return Object.entries(tags).some(([key, own]) => key === tag.toLowerCase() && own === value);
  });
}

/** So that the OS's updates of its boot loader reach the ESP. `nofail`, because it runs well without. */
export function withEsp(fstab: string, uuid: string): string {
  const others = fstab.split('\n').filter((line) => !isFor('/boot/efi', line));
  return `${others.join('\n').trimEnd()}\nUUID=${uuid} /boot/efi vfat umask=0077,nofail 0 0\n`;
}
