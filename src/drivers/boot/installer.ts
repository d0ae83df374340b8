/** What an installer's kernel is told, and where it finds its files. */
import type { Installer } from '../../model/installer.ts';
import { sha256 } from '../../platform/hash.ts';
import type { Kit } from '../interfaces.ts';

/** Stands for the machines' listener in a stored kickstart: which address that has depends on who asks. */
export const LISTENER = 'http://listener.invalid';

export const INSTALLER_FILES = { kickstart: 'ks.cfg', stage2: 'squashfs.img', image: 'image' } as const;

/** The unguessable part of the URLs. It does not give the token away. */
export const installerKey = (token: string): string => sha256(`installer ${token}`).slice(0, 32);

export const installerUrl = (origin: string, uuid: string, token: string, name: string): string =>
  `${origin}/install/${uuid}/${installerKey(token)}/${name}`;

/** `network` is left out if the operator's own parameters set that up. */
export function installerParams(
  { vault }: Kit,
  { uuid, installer }: { readonly uuid: string; readonly installer: Installer },
  origin: string,
  network: readonly string[],
): string[] {
  const url = (name: string): string => installerUrl(origin, uuid, vault.open(installer.token), name);
  const { source, params, relayed } = installer;
  return [
    `inst.ks=${url(INSTALLER_FILES.kickstart)}`,
    ...(relayed.stage2 ? [`inst.stage2=${url(INSTALLER_FILES.stage2)}`] : []),
    ...source,
    ...(params.some((word) => word.startsWith('ip=')) ? [] : network),
    ...params,
  ];
}
