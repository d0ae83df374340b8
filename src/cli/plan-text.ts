/** Plans and outcomes as text. Names and messages in them may be anyone's. */
import { printable } from '../model/json.ts';
import { groupBy, sum } from '../model/lists.ts';
import type { Change, Draft, Finding, FindingGroup, Outcome } from '../model/plan.ts';
import { byKind } from '../model/plan.ts';
import { counted } from '../model/spelling.ts';
import { paint } from './terminal.ts';

const MARKS = { create: ['+', 'green'], update: ['~', 'yellow'], delete: ['-', 'red'] } as const;

function changeLine({ action, summary, destroys_data, reboots }: Change, stream: NodeJS.WriteStream): string {
  const [mark, colour] = MARKS[action];
  return [
    `${paint(colour, mark, stream)} ${printable(summary)}`,
    ...(destroys_data ? [paint('red', '[destroys data]', stream)] : []),
    ...(reboots ? [paint('yellow', '[reboots]', stream)] : []),
  ].join('  ');
}

/** Subjects that share their lines are named together, so that a thousand alike read as one. */
function sharing<T extends { readonly subject: string }>(items: readonly T[], lineOf: (item: T) => string): string[] {
  const subjects = [...groupBy(items, ({ subject }) => subject)].map(([subject, own]) => ({
    subject: printable(subject),
    text: own.map(lineOf).join('\n'),
  }));
  return [...groupBy(subjects, ({ text }) => text)].flatMap(([text, alike]) => [
    alike.map(({ subject }) => subject).join(', '),
    ...text.split('\n').map((line) => `  ${line}`),
  ]);
}

const groupLines = (label: string, groups: readonly FindingGroup[]): string[] =>
  groups.map(({ kind, findings }) =>
    [
      `${label}: ${printable(kind)} (${findings.length})`,
      ...sharing(findings, ({ message }) => printable(message)).map((line) => `  ${line}`),
    ].join('\n'),
  );

export const formatFindings = (label: string, findings: readonly Finding[]): string =>
  groupLines(label, byKind(findings)).join('\n\n');

function totals(changes: readonly Change[]): string {
  const kinds = [...groupBy(changes, ({ action, kind }) => `${action} ${kind}`).values()].flatMap((alike) =>
    alike.slice(0, 1).map(({ action, kind }) => `${action} ${counted(alike.length, printable(kind))}`),
  );
  const subjects = (some: readonly Change[]): number => new Set(some.map(({ subject }) => subject)).size;
  const wiped = subjects(changes.filter(({ destroys_data }) => destroys_data));
  const restarted = subjects(changes.filter(({ reboots }) => reboots));
  return [
    `Plan: ${kinds.join(', ')}.`,
    ...(wiped > 0 ? [`It destroys data on ${counted(wiped, 'machine')}.`] : []),
    ...(restarted > 0 ? [`It reboots ${counted(restarted, 'machine')}.`] : []),
  ].join(' ');
}

/** What matters most comes last, where it is still on the screen. */
export function formatPlan({ changes, problems, warnings }: Draft, stream: NodeJS.WriteStream): string {
  const verdict = (): string => {
    if (problems.length > 0) return `${counted(problems.length, 'problem')} to mend first. Nothing was changed.`;
    return changes.length > 0 ? totals(changes) : 'Nothing to do.';
  };
  return [
    sharing(changes, (each) => changeLine(each, stream)).join('\n'),
    formatFindings(paint('yellow', 'Warning', stream), warnings),
    formatFindings(paint('red', 'Problem', stream), problems),
    verdict(),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function formatOutcome({ applied, failures }: Outcome, stream: NodeJS.WriteStream): string {
  const failed = sum(failures.map(({ findings }) => findings.length));
  const rest = failed > 0 ? ` ${failed} failed. Mend the causes and run this again: it does only what is left.` : '';
  return [...groupLines(paint('red', 'Failed', stream), failures), `Made ${counted(applied, 'change')}.${rest}`].join(
    '\n\n',
  );
}
