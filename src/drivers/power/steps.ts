import { powerChange } from '../../model/lifecycle.ts';
import type { Node, PowerState } from '../../model/node.ts';
import type { PlannedStep, StepContext } from '../../model/step.ts';
import { plan } from '../../model/step.ts';
import type { DriverStep, Kit } from '../interfaces.ts';

type PowerArgs = { state: PowerState; soft?: boolean; timeout?: number };

/** Brings the machine to a power state, and returns what that changes on its node. */
export async function switchPower(
  { node, signal, note }: StepContext<unknown, unknown>,
  kit: Kit,
  { state, soft = false, timeout }: PowerArgs,
): Promise<Partial<Node>> {
  const { soft_power_off_timeout, power_state_change_timeout } = kit.settings.conductor;
  const timeoutMs = 1000 * (timeout ?? (soft ? soft_power_off_timeout : power_state_change_timeout));
  if (await kit.interfacesOf(node).power.set({ kit, node, signal }, { state, soft, timeoutMs })) {
    note({ kind: 'bmc', message: state === 'power on' ? 'Powered on' : 'Powered off', detail: { state, soft } });
  }
  return powerChange(state);
}

export const setPower: DriverStep<PowerArgs> = {
  name: 'power.set',
  onCrash: 'look',
  run: async (context, kit) => ({ kind: 'done', change: await switchPower(context, kit, context.args) }),
};

export const planPower = (args: PowerArgs): PlannedStep =>
  plan(setPower, args, { title: args.state === 'power on' ? 'Power on' : args.soft ? 'Shut down' : 'Power off' });

export const POWER_OFF: PlannedStep = planPower({ state: 'power off' });
