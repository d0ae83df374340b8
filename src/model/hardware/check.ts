/** How a machine differs from what is declared for it. Plans and drift are both made from this. */

import type { Json } from '../json.ts';
import { printable } from '../json.ts';
import { groupBy } from '../lists.ts';
import type { Node } from '../node.ts';
import type { Change } from '../plan.ts';
import { change } from '../plan.ts';
import { STATES } from '../states.ts';
import type { Timestamp } from '../time.ts';
import type { PipelineName, StageName } from './stages.ts';
import { STAGES } from './stages.ts';

export interface Difference {
  /** Such as `BIOS setting`. */
  readonly kind: string;
  readonly name: string;
  /** `null` where there is, or is to be, nothing. Never a secret. */
  readonly have: Json;
  readonly want: Json;
  readonly reboots?: boolean;
  readonly destroys?: boolean;
  /** Why it is left as it is. */
  readonly held?: string | undefined;
  /** It is work to do, and not something seen on the machine, so it is no drift. */
  readonly unseen?: boolean;
}

export type StagedDifference = Difference & { readonly stage: StageName };

export interface Check {
  readonly pipeline: PipelineName;
  readonly at: Timestamp;
  /** What was declared at the time. */
  readonly premise: string;
  readonly differences: readonly StagedDifference[];
  /** What is declared and cannot be done. */
  readonly problems: readonly string[];
  /** Why the BMC could not be read. */
  readonly unreachable: string | null;
  readonly verdict: Verdict;
}

export const VERDICTS = ['in_step', 'drifted', 'unknown'] as const;
export type Verdict = (typeof VERDICTS)[number];

export function verdictOf({ differences, problems, unreachable }: Omit<Check, 'verdict' | 'at'>): Verdict {
  if (differences.some(({ unseen }) => !unseen)) return 'drifted';
  return unreachable || problems.length > 0 ? 'unknown' : 'in_step';
}

/** What one run may do to its machine. */
export type Permit = {
  readonly reboot: boolean;
  /** Touch RAID, or destroy data. */
  readonly data: boolean;
  /** Nobody has vouched for the machine yet: only its inventory and its BMC's own settings are in reach. */
  readonly unverified: boolean;
};

const isDeployed = ({ provision_state: state }: Pick<Node, 'provision_state'>): boolean =>
  (STATES[state].target ?? state) === 'active' || state.includes('rescue');

export function permitFor(
  node: Pick<Node, 'provision_state'>,
  pipeline: PipelineName,
  rebootDeployed: boolean,
): Permit {
  const unverified = node.provision_state === 'enroll';
  const free = !unverified && !isDeployed(node);
  return {
    reboot: free || (isDeployed(node) && rebootDeployed),
    data: free && pipeline !== 'universal-maintenance',
    unverified,
  };
}

/** Why a whole stage is out of reach. */
export function barred(stage: StageName, { data, unverified }: Permit): string | undefined {
  const { kind, part } = STAGES[stage];
  if (unverified && kind !== 'inventory' && part !== 'management') return 'the node awaits `rackwake node manage`';
  return part === 'raid' && kind === 'configure' && !data ? 'RAID is left alone where there may be data' : undefined;
}

export function withheld(difference: StagedDifference, permit: Permit): string | undefined {
  const { held, stage, destroys, reboots } = difference;
  const reason = held ?? barred(stage, permit);
  if (reason) return reason;
  if (destroys && !permit.data) return 'it would destroy data';
  return reboots && !permit.reboot ? 'it needs a reboot, which was not allowed' : undefined;
}

export const dueOf = ({ differences }: Pick<Check, 'differences'>, permit: Permit): StagedDifference[] =>
  differences.filter((each) => !withheld(each, permit));

const textOf = (value: Json): string => (typeof value === 'string' && value ? value : JSON.stringify(value));

export function describe({ kind, name, have, want }: Difference): string {
  if (have === null && want === null) return printable(`${kind} ${name}`, 500);
  const [from, to] = [have, want].map((value) => (value === null ? 'none' : textOf(value)));
  return printable(`${kind} ${name}: ${from} → ${to}`, 500);
}

export const changeOf = (subject: string, difference: Difference): Change =>
  change({
    subject,
    action: difference.have === null ? 'create' : difference.want === null ? 'delete' : 'update',
    kind: difference.kind,
    summary: describe(difference),
    before: difference.have,
    after: difference.want,
    destroys_data: difference.destroys ?? false,
    reboots: difference.reboots ?? false,
  });

export interface Drift {
  /** How many nodes have each verdict. */
  readonly nodes: Readonly<Record<Verdict, number>>;
  /** The commonest first. */
  readonly differences: readonly (Pick<Difference, 'kind' | 'name' | 'have' | 'want'> & { readonly nodes: string[] })[];
  readonly unknown: readonly { readonly node: string; readonly reason: string }[];
  /** When the oldest of the checks was made. */
  readonly since: Timestamp | null;
}

/** `check` is absent if none was made under the node's present parameters. */
export function driftOf(fleet: readonly { readonly name: string; readonly check: Check | undefined }[]): Drift {
  const seen = fleet.flatMap(({ name, check }) =>
    (check?.differences ?? []).filter(({ unseen }) => !unseen).map((difference) => ({ node: name, difference })),
  );
  const groups = [...groupBy(seen, ({ difference }) => describe(difference)).values()].map((group) => {
    const { kind, name, have, want } = (group[0] as (typeof group)[number]).difference;
    return { kind, name, have, want, nodes: group.map(({ node }) => node) };
  });
  const count = (verdict: Verdict): number =>
    fleet.filter(({ check }) => (check?.verdict ?? 'unknown') === verdict).length;
  return {
    nodes: { in_step: count('in_step'), drifted: count('drifted'), unknown: count('unknown') },
    differences: groups.sort((a, b) => b.nodes.length - a.nodes.length),
    unknown: fleet.flatMap(({ name, check }) => {
      const reason = check
        ? (check.unreachable ?? check.problems.join(' '))
        : 'It has no check under its present parameters.';
      return reason ? [{ node: name, reason }] : [];
    }),
    since: fleet.flatMap(({ check }) => check?.at ?? []).sort()[0] ?? null,
  };
}
