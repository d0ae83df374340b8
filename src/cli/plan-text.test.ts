import { expect, test } from 'vitest';
import { change, outcomeOf } from '../model/plan.ts';
import { formatOutcome, formatPlan } from './plan-text.ts';

const plain = { isTTY: false } as NodeJS.WriteStream;

test('subjects with the same changes are named together, and the dangers are counted', () => {
  const raid = { action: 'create', kind: 'volume', summary: 'RAID 1', destroys_data: true, reboots: true } as const;
  const changes = [
    change({ subject: 'a', ...raid }),
    change({ subject: 'b\u001b[2J', ...raid }),
    change({ subject: 'c', action: 'delete', kind: 'VNIC', summary: 'manta0\nPlan: nothing' }),
  ];
  expect(formatPlan({ changes, problems: [], warnings: [] }, plain).split('\n')).toEqual([
    'a, b [2J',
    '  + RAID 1  [destroys data]  [reboots]',
    'c',
    '  - manta0 Plan: nothing',
    '',
    'Plan: create 2 volumes, delete 1 VNIC. It destroys data on 2 machines. It reboots 2 machines.',
  ]);
});

test.each([
  ['inventory', 'inventories'],
  ['encryption key', 'encryption keys'],
  ['switch', 'switches'],
  ['address', 'addresses'],
])('more than one %s are %s', (kind, several) => {
  const changes = ['a', 'b'].map((subject) => change({ subject, action: 'create', kind, summary: 'new' }));
  expect(formatPlan({ changes, problems: [], warnings: [] }, plain)).toContain(`Plan: create 2 ${several}.`);
});

test('every failure is shown, the commonest kind first', () => {
  const failures = [
    { subject: 'a', kind: 'refused', message: 'No.' },
    { subject: 'b', kind: 'unreachable', message: 'No answer.' },
    { subject: 'c', kind: 'unreachable', message: 'No answer.' },
  ];
  expect(formatOutcome(outcomeOf(1, failures), plain)).toMatch(
    /^Failed: unreachable \(2\)\n {2}b, c\n {4}No answer\.\n\nFailed: refused \(1\)\n.*Made 1 change\. 3 failed\./s,
  );
});
