/** Which firmware a machine is to have, and whether it has it. */
import * as z from 'zod';
import { flag, integer } from '../parse.ts';
import { closed, fileOrUrl, sha256Text, slug, text, vendorName } from './schemas.ts';

/** An item of `flash-list`. The last three fields are ours. */
export const flashItem = closed({
  Type: z.string().optional(),
  File: fileOrUrl.optional(),
  Force: flag.optional(),
  Always: flag.optional(),
  Sha256: sha256Text.optional(),
  Component: text.optional(),
  Version: text.optional(),
})
  // Those two ask for a reboot, which each flash gets anyway.
  .refine(({ Type = '', File }) => File || /^reboot(-if-wanted)?$/.test(Type), 'needs File')
  .refine(({ Version, Component }) => !Version || Component, 'needs Component with Version');

/** One line of a block release. */
export const releaseEntry = closed({
  vendor: text.optional(),
  model: text,
  component: text,
  version: text,
  order: integer(0).default(0),
  file: fileOrUrl,
  sha256: sha256Text,
  force: flag.optional(),
});
type ReleaseEntry = z.output<typeof releaseEntry>;

export type Package = {
  /** Absent if a version is wanted that no release has. */
  readonly file?: string | undefined;
  readonly sha256?: string | undefined;
  readonly component?: string | undefined;
  readonly version?: string | undefined;
  readonly force?: boolean | undefined;
  readonly always?: boolean | undefined;
  /** It is flashed only after all with a lower one. */
  readonly order: number;
};

export const listedPackages = (list: readonly z.output<typeof flashItem>[], forceAll: boolean): Package[] =>
  list
    .filter(({ File }) => File)
    .map(({ File: file, Sha256: sha256, Component: component, Version: version, Force, Always: always }, order) => {
      return { file, sha256, component, version, always, order, force: forceAll || Force };
    });

interface Model {
  readonly vendor: string;
  readonly model: string;
}

export const isFor = (entry: ReleaseEntry, { vendor, model }: Model): boolean =>
  slug(entry.model) === slug(model) && vendorName(entry.vendor ?? vendor) === vendor;

/** A release's entries, with `versions` in place of theirs. The file of a version may be in any release. */
export function blockPackages(
  release: readonly ReleaseEntry[],
  versions: Readonly<Record<string, string>>,
  catalogue: readonly ReleaseEntry[],
): Package[] {
  const pinned = Object.entries(versions).map(
    ([component, version]) =>
      catalogue.find((entry) => entry.component === component && isVersion(version, entry.version)) ?? {
        component,
        version,
        order: 0,
      },
  );
  return [...release.filter(({ component }) => !Object.hasOwn(versions, component)), ...pinned].sort(
    (a, b) => a.order - b.order,
  );
}

/** Vendors wrap the number, as in `iLO 5 v2.72` and `A42 v2.60 (08/11/2022)`. */
export const isVersion = (installed: string, wanted: string): boolean =>
  installed === wanted ||
  (wanted.includes('.') && installed.split(/[\s()]+/).some((word) => word === wanted || word === `v${wanted}`));

function isNewer(installed: string, wanted: string): boolean {
  const [a, b] = [installed, wanted].map((version) => /\d+(\.\d+)+/.exec(version)?.[0].split('.').map(Number));
  const differing = a?.findIndex((part, at) => part !== (b?.[at] ?? 0)) ?? -1;
  return b !== undefined && differing >= 0 && (a?.[differing] ?? 0) > (b[differing] ?? 0);
}

/** `undefined` if there is nothing to do. `held` says why a package that is wanted will not be flashed. */
export function judge(
  { file, version, force, always }: Package,
  installed: string | undefined,
  applied: readonly string[],
): { readonly held?: string } | undefined {
  if (always) return {};
  const listed = file !== undefined && applied.includes(file);
  if (version === undefined || installed === undefined) return listed ? undefined : {};
  if (isVersion(installed, version)) return force && !listed ? {} : undefined;
  if (file === undefined) return { held: 'no release has that version for this model' };
  if (listed) return { held: 'its file is in flash-list-check-list, which universal-maintenance clears' };
  return isNewer(installed, version) && !force ? { held: 'going back to an older version needs force' } : {};
}
