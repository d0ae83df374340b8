/** Ironic's records that belong to no node. */
import type { Entity } from '../../model/entity.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Consignment } from '../../model/migration.ts';
import type { Finding } from '../../model/plan.ts';
import { change } from '../../model/plan.ts';
import { invalid } from '../../model/problem.ts';
import { keepSteps, stepsOf } from '../../provisioning/agenda.ts';
import { bodyOf, sealBody } from '../../provisioning/inspection/rules.ts';
import type { Services } from '../../provisioning/services.ts';
import type { Reader } from '../../store/engine.ts';
import { inspectionRules } from '../../store/inspection.ts';
import { chassis } from '../../store/inventory.ts';
import { deployTemplates, runbooks } from '../../store/recipes.ts';
import type { Table, Where } from '../../store/table.ts';
import { allocations } from '../../store/tables.ts';
import type { Copy } from './machine.ts';
import { differingFields } from './machine.ts';
import type { Reader as RecordReader } from './records.ts';
import { readAllocation, readChassis, readRule, readRunbook, readTemplate } from './records.ts';

/** Records that are written together or not at all. */
export interface Lot {
  readonly subjects: readonly string[];
  /** Throws if they cannot be copied. */
  plan(db: Reader): Promise<readonly Copy[]>;
}

interface Kind<Clear, Stored extends Entity> {
  readonly table: Table<Stored>;
  readonly read: RecordReader<Clear>;
  seal(clear: Clear): Stored;
  open(stored: Stored): object;
}

const changedAt = ({ updated_at, created_at }: Entity): number => Date.parse(updated_at ?? created_at);

function lotsOf<Clear extends Entity, Stored extends Entity>(
  records: readonly JsonObject[],
  { table, read, seal, open }: Kind<Clear, Stored>,
): Lot[] {
  const kind = table.noun.toLowerCase();
  return records.map((given) => {
    const subject = `The ${kind} ${given.name ?? given.uuid}`;
    async function plan(db: Reader): Promise<Copy[]> {
      const warnings: Finding[] = [];
      const wanted = read(given, (field) => {
        warnings.push({ subject, kind: 'not carried', message: `Rackwake has no place for ${field}.` });
      });
      const stored = await table.get(db, wanted.uuid);
      if (stored && differingFields(open(stored), wanted).length === 0) return [];
      if (stored && changedAt(stored) > changedAt(wanted)) throw invalid('It has been changed here since.');
      const named = typeof given.name === 'string' && ({ name: given.name } as Where<Stored>);
      const [namesake] = named ? await table.list(db, named) : [];
      if (namesake && namesake.uuid !== wanted.uuid) throw invalid('Another one here has its name.');
      const summary = stored ? 'copy again' : 'copy';
      return [
        {
          changes: [
            change({
              subject,
              kind: kind.replace('chassis', 'enclosure'),
              action: stored ? 'update' : 'create',
              summary,
            }),
          ],
          warnings,
          write: (tx) => (stored ? table.update(tx, stored, seal(wanted)) : table.insert(tx, seal(wanted))),
        },
      ];
    }
    return { subjects: [subject], plan };
  });
}

const same = <T>(record: T): T => record;

export const commonLots = ({ vault }: Services, given: Consignment): Lot[] => [
  ...lotsOf(given.chassis, { table: chassis, read: readChassis, seal: same, open: same }),
  ...lotsOf(given.allocations, {
    table: allocations,
    read: (record, dropped) => ({ ...readAllocation(record, dropped), node_uuid: null }),
    seal: same,
    open: same,
  }),
  ...lotsOf(given.deploy_templates, {
    table: deployTemplates,
    read: readTemplate,
    seal: (clear) => ({ ...clear, ...keepSteps(vault, clear.steps) }),
    open: (stored) => ({ ...stored, steps: stepsOf(vault, stored) }),
  }),
  ...lotsOf(given.runbooks, {
    table: runbooks,
    read: readRunbook,
    seal: (clear) => ({ ...clear, ...keepSteps(vault, clear.steps) }),
    open: (stored) => ({ ...stored, steps: stepsOf(vault, stored) }),
  }),
  ...lotsOf(given.inspection_rules, {
    table: inspectionRules,
    read: readRule,
    seal: ({ conditions, actions, ...head }) => ({ ...head, body: sealBody(vault, { conditions, actions }) }),
    open: (stored) => ({ ...stored, ...bodyOf(vault, stored) }),
  }),
];
