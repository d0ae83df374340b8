/** What a node's storage layout would do, as far as can be told without booting the machine. */
import { planKickstart } from '../../formats/kickstart/storage.ts';
import { describeDisk } from '../../model/disk.ts';
import { diskPolicyOf, survey } from '../../model/disk-choice.ts';
import type { JsonObject } from '../../model/json.ts';
import { Problem } from '../../model/problem.ts';
import { softwareDisksIn } from '../../model/raid/config.ts';
import { inspectedDisks, memoryMibIn } from '../../model/storage/inventory.ts';
import type { StorageOrder, Verdict } from '../../model/storage/plan.ts';
import type { Machine } from '../../model/storage/planner.ts';
import { readFacts } from '../../store/facts.ts';
import { bootModeFor } from '../deploy/write-args.ts';
import { buildsRaid } from '../images/steps.ts';
import type { Call } from '../interfaces.ts';
import { kickstartOf } from './kickstart.ts';

/** With no problems and no plan, the disks are not known yet, and the agent will make the plan. */
type Preview = Verdict & { readonly order: StorageOrder | undefined };

const UNSEEN =
  'No inspection tells which disks the machine will have, so the agent will be the first to see if the layout fits.';
const SOFTWARE_RAID =
  "The node's raid_config has software RAID, and a layout makes its own. Remove it with the clean step raid.delete_configuration.";

async function inventoryOf({ kit, node }: Call): Promise<JsonObject | null> {
  const { inventory = {} } = (await readFacts(kit.store.read, node.uuid, 'inventory')) ?? {};
  const disks = inspectedDisks(inventory);
  return disks.length === 0 || (await buildsRaid(kit, node)) ? null : { disks, memory: inventory.memory ?? null };
}

/** A layout spares a disk only from itself. */
function cleaningWarnings({ kit, node }: Call, { plan }: Verdict, { disks, policy }: Machine): string[] {
  const cleans = node.automated_clean ?? kit.settings.conductor.automated_clean;
  const exposed = survey(disks, policy).usable.flatMap(([disk]) =>
    plan?.kept.some((kept) => kept.disk === disk) ? disk : [],
  );
  if (!cleans || exposed.length === 0) return [];
  return [
    `Cleaning, before a first deploy and after each undeploy, still erases ${exposed.map(describeDisk).join(', ')}. Only skip_block_devices protects a disk from that.`,
  ];
}

async function judge(call: Call, configDrive: boolean): Promise<Preview> {
  const { node } = call;
  const [kickstart, inventory] = [await kickstartOf(call), await inventoryOf(call)];
  const situation = { policy: diskPolicyOf(node), mode: bootModeFor(call), inspected: true, configDrive };
  const machine = inventory
    ? { ...situation, disks: inspectedDisks(inventory), memoryMib: memoryMibIn(inventory) }
    : undefined;
  const { commands, ...verdict } = planKickstart(kickstart, machine);
  const problems = [...verdict.problems, ...(softwareDisksIn(node.raid_config).length > 0 ? [SOFTWARE_RAID] : [])];
  return {
    plan: problems.length > 0 ? null : verdict.plan,
    problems,
    warnings: [...verdict.warnings, ...(machine ? cleaningWarnings(call, verdict, machine) : [UNSEEN])],
    order: { commands, inventory },
  };
}

export const previewStorage = (
  call: Call,
  configDrive: boolean = Boolean(call.node.instance_info.configdrive),
): Promise<Preview> =>
  judge(call, configDrive).catch((error: unknown) => {
    if (!(error instanceof Problem) || call.signal?.aborted) throw error;
    return { plan: null, problems: [error.message], warnings: [], order: undefined };
  });
