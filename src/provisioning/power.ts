import type { BootDevice } from '../drivers/interfaces.ts';
import { planPower } from '../drivers/power/steps.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import type { Node, PowerState, PowerTarget } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { invalid, messageOf } from '../model/problem.ts';
import { STATES } from '../model/states.ts';
import type { Tx } from '../store/engine.ts';
import { recordAlone } from '../store/journal.ts';
import type { Services } from './services.ts';
import { assertValid } from './validation.ts';

/** A reboot is two steps that are each safe to repeat. A power cycle, repeated, would be two reboots. */
const STATES_ON_THE_WAY: Record<PowerTarget, readonly PowerState[]> = {
  'power on': ['power on'],
  'power off': ['power off'],
  'soft power off': ['power off'],
  rebooting: ['power off', 'power on'],
  'soft rebooting': ['power off', 'power on'],
};

export function changePower(
  tx: Tx,
  services: Services,
  node: Node,
  target: PowerTarget,
  timeout?: number,
): Promise<void> {
  if (STATES[node.provision_state].activity === 'clean') {
    throw invalid(
      `The requested action "${target}" can not be performed on node "${labelOf(node)}" while it is in state "${node.provision_state}".`,
    );
  }
  assertUnlocked(node);
  assertValid(services, node, 'change the power of', ['power']);
  const states = STATES_ON_THE_WAY[target];
  const steps = states.map((state) =>
    planPower({ state, soft: state === 'power off' && target.startsWith('soft'), ...(timeout && { timeout }) }),
  );
  const change = { target_power_state: states.at(-1) ?? null, last_error: null };
  return services.conductor.order(tx, node, { change, workflow: { steps, finish: null } });
}

export function getBootDevice(services: Services, node: Node): Promise<BootDevice> {
  assertValid(services, node, 'read the boot device of', ['management']);
  return services.interfacesOf(node).management.getBootDevice({ kit: services, node });
}

export async function setBootDevice(
  services: Services,
  node: Node,
  device: string,
  persistent: boolean,
): Promise<void> {
  const { management } = services.interfacesOf(node);
  assertUnlocked(node);
  assertValid(services, node, 'set the boot device of', ['management']);
  if (!management.bootDevices.includes(device)) {
    throw invalid(`Invalid boot device "${device}". This node has: ${management.bootDevices.join(', ')}.`);
  }
  try {
    await management.setBootDevice({ kit: services, node }, device, persistent);
  } catch (error) {
    await recordAlone(services.store, node.uuid, { kind: 'bmc', severity: 'error', message: messageOf(error) });
    throw error;
  }
  await recordAlone(services.store, node.uuid, {
    kind: 'bmc',
    message: `Boot device set to ${device}`,
    detail: { device, persistent },
  });
}
