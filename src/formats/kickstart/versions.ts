import { printable } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';

/** A dialect of kickstart, under the name that `ksvalidator` has for it. `DEVEL` is the newest Fedora. */
export type KickstartVersion = `F${number}` | `RHEL${number}` | 'DEVEL';

type Family = 'F' | 'RHEL';

const RELEASES: Readonly<Record<Family, { readonly oldest: number; readonly newest: number }>> = {
  RHEL: { oldest: 7, newest: 10 },
  F: { oldest: 31, newest: 45 },
};

const releasesOf = (family: Family): KickstartVersion[] => {
  const { oldest, newest } = RELEASES[family];
  return Array.from({ length: newest - oldest + 1 }, (_, index): KickstartVersion => `${family}${oldest + index}`);
};

export const VERSIONS: readonly KickstartVersion[] = [...releasesOf('RHEL'), ...releasesOf('F'), 'DEVEL'];

const SUPPORTED = `RHEL${RELEASES.RHEL.oldest} to RHEL${RELEASES.RHEL.newest}, F${RELEASES.F.oldest} to F${RELEASES.F.newest} and DEVEL`;

function releaseOf(version: KickstartVersion): { family: Family; release: number } {
  if (version === 'DEVEL') return { family: 'F', release: RELEASES.F.newest };
  return { family: version.startsWith('F') ? 'F' : 'RHEL', release: Number(version.replace(/\D+/, '')) };
}

/** `first` names a release of each family, such as `F34 RHEL9`. A family that it does not name never gets there. */
export function hasReached(version: KickstartVersion, first: string | undefined): boolean {
  const { family, release } = releaseOf(version);
  const named = first?.split(' ').find((each) => each.startsWith(family));
  return named !== undefined && release >= Number(named.slice(family.length));
}

/** `undefined` for a distribution that we do not know to install with Anaconda. */
export function familyOf(distro: string): Family | undefined {
  const name = distro.toLowerCase().replace(/[^a-z]/g, '');
  if (/^(f$|fc$|fedora)/.test(name)) return 'F';
  return /^(el$|ol$|rhel|redhat|centos|rocky|alma|oracle|scientific)/.test(name) ? 'RHEL' : undefined;
}

/**
 * The dialect for an image's `os_distro` and `os_version`. It is `DEVEL` where either is missing or the distribution
 * is not one of Red Hat's kin. A release newer than ours gets its family's newest, and one that is too old is refused.
 */
export function versionFor(distro: string | undefined, version: string | number | undefined): KickstartVersion {
  const family = familyOf(distro ?? '');
  const release = Number(/\d+/.exec(String(version ?? ''))?.[0]);
  if (!family || Number.isNaN(release)) return 'DEVEL';
  const { oldest, newest } = RELEASES[family];
  if (release < oldest)
    throw invalid(`${printable(`${distro} ${version}`, 60)} is too old. Kickstart is supported for ${SUPPORTED}.`);
  return `${family}${Math.min(release, newest)}`;
}

/** A dialect that a person named: `RHEL9`, but also `rhel-9.4` or `Fedora 41`. */
export function parseVersion(text: string): KickstartVersion {
  const [, distro = '', release = ''] = /^(\D*)(\d+)(?:\.\d+)*$/.exec(text.trim()) ?? [];
  const name = release ? `${familyOf(distro)}${Number(release)}` : text.trim().toUpperCase();
  const version = VERSIONS.find((each) => each === name);
  if (!version) throw invalid(`There is no kickstart version ${printable(text, 60)}. There are ${SUPPORTED}.`);
  return version;
}
