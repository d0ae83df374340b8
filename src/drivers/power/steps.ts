import type { StepContext } from '../../conductor/step.ts';
import { plan } from '../../conductor/step.ts';
import { powerChange } from '../../model/lifecycle.ts';
import type { Node, PowerState, PowerTarget } from '../../model/node.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import type { DriverStep, Kit } from '../interfaces.ts';
import { tellNova } from './tell-nova.ts';

type PowerArgs = { state: PowerState; soft?: boolean; timeout?: number };
type Context = StepContext<unknown, unknown>;

/** Brings the machine to a power state, and returns what that changes on its node. */
export async function switchPower(
  { node, signal, note }: Context,
  kit: Kit,
  { state, soft = false, timeout }: PowerArgs,
): Promise<Partial<Node>> {
  if (state === 'power off' && node.disable_power_off) {
    note({ kind: 'bmc', message: 'Left on, since the node has disable_power_off' });
    return { agent: null };
  }
  const { soft_power_off_timeout, power_state_change_timeout } = kit.settings.conductor;
  const timeoutMs = 1000 * (timeout ?? (soft ? soft_power_off_timeout : power_state_change_timeout));
  if (await kit.interfacesOf(node).power.set({ kit, node, signal }, { state, soft, timeoutMs })) {
    note({ kind: 'bmc', message: state === 'power on' ? 'Powered on' : 'Powered off', detail: { state, soft } });
  }
  return powerChange(state);
}

/** Starts a new boot on a machine that may not be powered off. */
export async function restart(context: Context, kit: Kit): Promise<Partial<Node>> {
  const { node, signal, note } = context;
  const { power } = kit.interfacesOf(node);
  if ((await power.get({ kit, node, signal })) !== 'power on') return switchPower(context, kit, { state: 'power on' });
  await power.reset({ kit, node, signal });
  note({ kind: 'bmc', message: 'Reset' });
  return { power_state: 'power on', agent: null };
}

export const setPower: DriverStep<PowerArgs> = {
  name: 'power.set',
  onCrash: 'look',
  async run(context, kit): Promise<Outcome<never>> {
    const { node, args, write } = context;
    const change = await switchPower(context, kit, args);
    // Not in the middle of a reboot, nor of a deploy.
    if (node.instance_uuid && args.state === node.target_power_state)
      write(async (tx) => void tellNova(tx, { kit, node }, args.state));
    return { kind: 'done', change };
  },
};

export const resetPower: DriverStep<NoArgs> = {
  name: 'power.reset',
  onCrash: 'ask',
  run: async (context, kit) => ({ kind: 'done', change: await restart(context, kit) }),
};

const planPower = (args: PowerArgs): PlannedStep =>
  plan(setPower, args, { title: args.state === 'power on' ? 'Power on' : args.soft ? 'Shut down' : 'Power off' });

export const POWER_OFF: PlannedStep = planPower({ state: 'power off' });

/** A reboot is two steps that are each safe to repeat. A power cycle, repeated, would be two reboots. */
export function powerSteps(node: Node, target: PowerTarget, timeout?: number): PlannedStep[] {
  const limit = timeout === undefined ? {} : { timeout };
  const on = planPower({ state: 'power on', ...limit });
  const off = planPower({ state: 'power off', soft: target.startsWith('soft'), ...limit });
  if (target === 'power on') return [on];
  if (target.endsWith('power off')) return [off];
  return node.disable_power_off ? [plan(resetPower, {}, { title: 'Reset' })] : [off, on];
}
