/** A plan as differences to approve. */

import { groupBy } from '../../model/lists.ts';
import type { Change, Finding, Outcome, Plan } from '../../model/plan.ts';
import { counted } from '../../model/spelling.ts';
import { useAction } from '../data/load.ts';
import type { View } from './basics.tsx';
import { Badge, Empty, fewOf, Prose, Trouble } from './basics.tsx';

const MARKS = { create: '+', update: '~', delete: '−' } as const;
const SHOWN = 200;

/** Subjects that share a line are named together, so that a thousand alike read as one. */
const sharing = <T extends { readonly subject: string }>(
  items: readonly T[],
  lineOf: (item: T) => string,
): [T, string][] =>
  [...groupBy(items, lineOf).values()].flatMap((alike) =>
    alike.slice(0, 1).map((first): [T, string] => [first, fewOf(alike.map(({ subject }) => subject))]),
  );

export const Findings = ({
  of,
  tone,
}: {
  readonly of: readonly Finding[];
  readonly tone: 'failed' | 'maintenance';
}): View =>
  of.length === 0 ? null : (
    <ul class="findings">
      {sharing(of, ({ message }) => message)
        .slice(0, SHOWN)
        .map(([{ kind, message }, subjects]) => (
          <li>
            <Badge tone={tone}>{kind}</Badge> <strong>{subjects}</strong> <Prose text={message} />
          </li>
        ))}
    </ul>
  );

function Changes({ of }: { readonly of: readonly Change[] }): View {
  // What destroys data comes first, so that it is never among those that are left out.
  const lines = sharing(
    of.toSorted((a, b) => Number(b.destroys_data) - Number(a.destroys_data)),
    ({ summary, destroys_data, reboots }) => `${summary} ${destroys_data} ${reboots}`,
  );
  return (
    <ul class="changes">
      {lines.slice(0, SHOWN).map(([{ action, summary, destroys_data, reboots }, subjects]) => (
        <li class={action}>
          <span class="mark" role="img" aria-label={action}>
            {MARKS[action]}
          </span>
          <span>{summary}</span>
          {destroys_data && <Badge tone="failed">destroys data</Badge>}
          {reboots && <Badge tone="maintenance">reboots</Badge>}
          <span class="subjects">{subjects}</span>
        </li>
      ))}
      {lines.length > SHOWN && (
        <li>And {counted(lines.length - SHOWN, 'more line')}. The command line shows them all.</li>
      )}
    </ul>
  );
}

interface Props {
  readonly plan: Plan;
  /** Absent for one who may only look. It gets the digest, which the server refuses if anything has changed since. */
  readonly approve: ((digest: string) => Promise<unknown>) | undefined;
}

export function PlanView({ plan: { changes, problems, warnings, digest }, approve }: Props): View {
  const action = useAction();
  const wiped = new Set(changes.filter(({ destroys_data }) => destroys_data).map(({ subject }) => subject)).size;
  return (
    <>
      {changes.length > 0 ? (
        <Changes of={changes} />
      ) : (
        problems.length === 0 && <Empty title="Nothing to do">The plan has no changes.</Empty>
      )}
      <Findings of={warnings} tone="maintenance" />
      <Findings of={problems} tone="failed" />
      <Trouble>{action.error}</Trouble>
      {approve && changes.length > 0 && problems.length === 0 && (
        <div class="actions">
          <button
            type="button"
            class={wiped > 0 ? 'danger' : 'primary'}
            disabled={action.busy}
            onClick={() => action.run(() => approve(digest))}
          >
            Approve {counted(changes.length, 'change')}
            {wiped > 0 && `, and destroy data on ${counted(wiped, 'machine')}`}
          </button>
        </div>
      )}
    </>
  );
}

export const Failures = ({ of }: { readonly of: Outcome }): View => (
  <Findings of={of.failures.flatMap(({ findings }) => findings)} tone="failed" />
);
