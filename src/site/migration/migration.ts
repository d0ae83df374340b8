/** A consignment from Ironic as a plan. Each family of nodes is a transaction of its own, so one's trouble stops no other. */
import { isDeepStrictEqual } from 'node:util';
import type { Actor } from '../../model/caller.ts';
import { objectOf } from '../../model/loose-json.ts';
import type { Consignment, Machine } from '../../model/migration.ts';
import { familiesOf, labelOfMachine, leftOut } from '../../model/migration.ts';
import { labelOf } from '../../model/node.ts';
import type { Change, Finding, Outcome, Plan } from '../../model/plan.ts';
import { outcomeOf, requireApplicable } from '../../model/plan.ts';
import { conflict, invalid, isOutage, Problem } from '../../model/problem.ts';
import { mapBounded } from '../../platform/parallel.ts';
import { sealPlan } from '../../platform/seal-plan.ts';
import type { Services } from '../../provisioning/services.ts';
import { nodes } from '../../store/tables.ts';
import type { Managed } from '../apply/clashes.ts';
import { sharedBmcs } from '../apply/clashes.ts';
import type { Lot } from './common.ts';
import { commonLots } from './common.ts';
import type { Copy } from './machine.ts';
import { planMachine } from './machine.ts';

/** Units that arrive together share a commit. */
export const WRITES_AT_ONCE = 16;
const PAGE = 500;

/** What a refusal says. Anything else is thrown on. */
export function reasonIn(error: unknown): string {
  if (!(error instanceof Problem) || isOutage(error)) throw error;
  return error.message;
}

/** By label, the machines that are here already under another UUID. Deploying either would wipe the other. */
async function twinsOf({ store }: Services, machines: readonly Machine[]): Promise<Map<string, string>> {
  const coming = new Set(machines.map(({ node }) => node.uuid));
  const others: Managed[] = [];
  for await (const page of nodes.scan(store.read, {}, PAGE)) {
    for (const { uuid, name, driver, driver_info } of page)
      if (!coming.has(uuid)) others.push({ label: labelOf({ uuid, name }), driver, driver_info, isEdited: false });
  }
  const arriving = machines.map((machine): Managed => {
    const { driver, driver_info: info } = machine.node;
    const driver_info = objectOf(info);
    return { label: labelOfMachine(machine), driver: String(driver), driver_info, isEdited: true };
  });
  return new Map(sharedBmcs([...others, ...arriving]).map(({ subject, message }) => [subject, message]));
}

function familyLot(kit: Services, family: readonly Machine[], twins: ReadonlyMap<string, string>): Lot {
  const uuids = family.map(({ node }) => node.uuid);
  return {
    subjects: family.map(labelOfMachine),
    async plan(db): Promise<Copy[]> {
      const copies: Copy[] = [];
      for (const machine of family) {
        const label = labelOfMachine(machine);
        const copy = await planMachine(db, kit, machine).catch((error: unknown) => {
          throw invalid(`${family.length > 1 ? `Its family has ${label}: ` : ''}${reasonIn(error)}`);
        });
        if (!copy) continue;
        const [twin, parent] = [twins.get(label), machine.node.parent_node];
        if (twin) throw invalid(twin);
        if (parent && !uuids.includes(parent)) throw invalid(`Its parent ${parent} does not come with it.`);
        copies.push(copy);
      }
      if (copies.length > 0 && copies.length < family.length) throw invalid('Part of its family is in use here.');
      return copies;
    },
  };
}

/** Settings that would do harm while Ironic still has machines, or once its nodes are here. */
function cautionsOf({ settings }: Services): Finding[] {
  const cautions = [
    settings.auto_discovery.enabled &&
      '[auto_discovery] is on, so a machine that stays with Ironic may be booted and enrolled here.',
    !settings.conductor.automated_clean &&
      '[conductor] automated_clean is off, so disks are not erased between instances. Check that Ironic has it off too.',
  ];
  return cautions.flatMap((message) => (message ? [{ subject: 'This server', kind: 'settings', message }] : []));
}

const changesOf = (copies: readonly Copy[]): Change[] => copies.flatMap(({ changes }) => changes);

interface PreparedMigration {
  readonly plan: Plan;
  apply(digest: string, actor: Actor | null): Promise<Outcome>;
}

export async function prepareMigration(kit: Services, consignment: Consignment): Promise<PreparedMigration> {
  const { machines } = consignment;
  const twins = machines.length > 0 ? await twinsOf(kit, machines) : new Map<string, string>();
  const families = familiesOf(machines, ({ node }) => node).map((family) => familyLot(kit, family, twins));
  const warnings = cautionsOf(kit);
  const due: { lot: Lot; changes: Change[] }[] = [];
  for (const lot of [...commonLots(kit, consignment), ...families]) {
    try {
      const copies = await lot.plan(kit.store.read);
      warnings.push(...copies.flatMap((copy) => copy.warnings));
      if (changesOf(copies).length > 0) due.push({ lot, changes: changesOf(copies) });
    } catch (error) {
      warnings.push(...lot.subjects.map((subject) => leftOut(subject, reasonIn(error))));
    }
  }
  const plan = sealPlan({ changes: due.flatMap(({ changes }) => changes), problems: [], warnings });

  async function apply(digest: string, actor: Actor | null): Promise<Outcome> {
    requireApplicable(plan, digest);
    const failures: Finding[] = [];
    let applied = 0;
    // Lists go by the order of insertion, which units that run side by side would not keep.
    const width = kit.store.read.dialect === 'sqlite' ? WRITES_AT_ONCE : 1;
    await mapBounded(due, width, async ({ lot, changes }) => {
      try {
        await kit.store.write(async (tx) => {
          // Under the lock, since a node that has been resumed meanwhile must not be written over.
          const copies = await lot.plan(tx);
          if (!isDeepStrictEqual(changesOf(copies), changes)) throw conflict('It has changed here meanwhile.');
          for (const copy of copies) await copy.write(tx, actor);
        });
        applied += changes.length;
      } catch (error) {
        failures.push(...lot.subjects.map((subject) => ({ subject, kind: 'not copied', message: reasonIn(error) })));
      }
    });
    return outcomeOf(applied, failures);
  }
  return { plan, apply };
}
