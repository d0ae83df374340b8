import type { Plan } from '../../drivers/redfish/raid.ts';
import { configureRaid, planJobs } from '../../drivers/redfish/raid.ts';
import type { Sequence } from '../../drivers/redfish/sequence.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import type { Difference } from '../../model/hardware/check.ts';
import { describe } from '../../model/hardware/check.ts';
import { bytesIn } from '../../model/hardware/volume-spec.ts';
import type { RaidWork } from '../../model/hardware/volumes.ts';
import { logicalDisksOf, raidWork } from '../../model/hardware/volumes.ts';
import type { Json } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { isProtected, sparing } from '../../model/raid/disks.ts';
import type { LogicalDisk, PlannedVolume } from '../../model/raid.ts';
import { formatSize } from '../../model/size.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { powerOf } from '../../protocols/redfish/power.ts';
import { readControllers } from '../../protocols/redfish/smart-array.ts';
import type { Storage } from '../../protocols/redfish/storage.ts';
import { applyTimeOf } from '../../protocols/redfish/storage.ts';
import type { BuiltIn, Subject, Work } from '../subject.ts';
import { begin, carryOn, debug, leave, redfishOf, setOutputs } from '../subject.ts';

export async function controllersOf(subject: Subject): Promise<Storage[]> {
  const machine = redfishOf(subject, 'raid');
  return readControllers(machine, await machine.system());
}

export async function currentRaid(subject: Subject): Promise<Json> {
  return (await controllersOf(subject)).map(({ id, levels, drives, volumes }) => ({
    id,
    levels: levels && [...levels],
    drives: drives.map((drive) => ({ ...drive })),
    volumes: volumes.map((volume) => ({ ...volume, drives: [...volume.drives] })),
  }));
}

type Order = {
  disks: LogicalDisk[];
  clear: boolean;
  extras: Pick<PlannedVolume, 'stripeBytes' | 'encrypted'>[];
};

const orderOf = ({ create, remove }: RaidWork): Order => ({
  disks: logicalDisksOf(create),
  clear: remove.length > 0,
  extras: create.map(({ spec: { StripeSize, Encrypt } }) => ({
    ...(StripeSize && { stripeBytes: bytesIn(StripeSize) }),
    ...(Encrypt && { encrypted: true }),
  })),
});

const asIronicWould = configureRaid<Order>((_, { disks, clear }) => [disks, clear]);

const building: Sequence<Order, Plan> = {
  ...asIronicWould,
  async plan(scene, order) {
    const { jobs, root } = await asIronicWould.plan(scene, order);
    const completed = (volume: PlannedVolume): PlannedVolume => ({ ...volume, ...order.extras[volume.index] });
    return { root, jobs: jobs.map((job) => ({ ...job, create: job.create.map(completed) })) };
  },
};

/** `undefined` if no volume is declared. Then none is deleted either, whatever `raid-clear-config` says. */
async function review(subject: Subject): Promise<{ order: Order; differences: Difference[] } | undefined> {
  const { params, node } = subject;
  const specs = params.get('raid-target-config');
  if (specs.length === 0) return undefined;
  const machine = redfishOf(subject, 'raid');
  const { protect } = diskPolicyOf({ ...node, instance_info: {} });
  const storages = await controllersOf(subject);
  const spared = storages.map((each) => ({ ...each, drives: each.drives.map((drive) => sparing(drive, protect)) }));
  const work = raidWork(specs, spared, params.get('raid-clear-config'), (...both) => isProtected(...both, protect));
  const order = orderOf(work);
  const storageOf = ({ id }: { id: string }): Storage => storages.find((each) => each.id === id) as Storage;
  if (work.create.some(({ spec, controller }) => spec.Encrypt && storageOf(controller).smartArray))
    throw invalid('iLO 5 cannot encrypt a volume over Redfish. Use a task with ssacli.');
  // The driver has the last word, above all on protected disks.
  if (order.clear || order.disks.length > 0)
    await planJobs({ machine, context: { node, note: () => {} } }, order.disks, order.clear);

  const running = powerOf(await machine.system()) !== 'power off';
  const manner = (controller: { id: string }): Pick<Difference, 'kind' | 'reboots' | 'destroys'> => {
    const storage = storageOf(controller);
    // A new volume overwrites whatever its drives held by themselves.
    return {
      kind: 'volume',
      destroys: true,
      reboots: storage.smartArray || applyTimeOf(storage, running) === 'OnReset',
    };
  };
  const differences = [
    ...work.remove.map(({ controller, volume: { id, level, bytes, drives } }) => {
      const have = `RAID ${level}, ${formatSize(bytes)} on ${drives.length} drives`;
      return { ...manner(controller), name: `${id} on ${controller.id}`, have, want: null };
    }),
    ...work.create.map(({ spec, controller, drives }) => {
      const want = `${spec.RaidLevel}, ${spec.Size ?? 'max'} on ${drives.map(({ id }) => id.replace(/:Enclosure.*/, '')).join(', ')}`;
      return {
        ...manner(controller),
        name: `${spec.Name ? `${spec.Name} ` : ''}on ${controller.id}`,
        have: null,
        want,
      };
    }),
  ];
  return { order, differences };
}

type Memory = { work: Work | null };

export const raidConfigure: BuiltIn<Memory> = {
  compare: async (subject) => (await review(subject))?.differences ?? [],

  async run(turn): Promise<Outcome<Memory>> {
    const { memory } = turn;
    if (memory?.work) {
      const outcome = await carryOn(building, turn, memory, memory.work);
      if (outcome) return outcome;
    } else {
      const found = await review(turn);
      if (!found) return DONE;
      debug(turn, () => JSON.stringify(found.order));
      if (found.differences.length > 0 && !turn.destroy) return leave(turn, 'the plan had no change to its volumes');
      const unplanned = found.differences.map(describe).find((each) => turn.losses && !turn.losses.includes(each));
      if (unplanned)
        return { kind: 'failed', error: `The plan did not have this, so no volume was changed: ${unplanned}.` };
      if (found.differences.length > 0) return { kind: 'again', memory: { work: begin(turn, found.order as Json) } };
    }
    setOutputs(turn, { 'raid-skip-config': true, 'raid-current-config': await currentRaid(turn) });
    return DONE;
  },
};
