/** What a BMC can be asked to do besides power. Calls that need its answer are made at once; the rest become actions. */
import { plan } from '../conductor/step.ts';
import { planConsole } from '../drivers/console/steps.ts';
import type {
  Call,
  EventLog,
  Indicator,
  Indicators,
  ManagementInterface,
  MediaType,
  Sensor,
  VirtualMedia,
} from '../drivers/interfaces.ts';
import { supported } from '../drivers/interfaces.ts';
import { attachMedia, detachMedia, setBootMode, setSecureBoot } from '../drivers/management/steps.ts';
import type { Note } from '../model/journal.ts';
import { printable } from '../model/json.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import type { BootMode } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { conflict, invalid, messageOf } from '../model/problem.ts';
import { offer } from '../model/spelling.ts';
import { isBusy } from '../model/states.ts';
import { recordAlone } from '../store/journal.ts';
import { act } from './actions.ts';
import type { Job } from './services.ts';
import { assertValid } from './validation.ts';

/** `action` finishes the sentence "Cannot ... node N". */
export function managementOf({ kit, node }: Call, action: string): ManagementInterface {
  assertValid(kit, node, action, ['management']);
  return kit.interfacesOf(node).management;
}

/** Makes a call that changes the hardware, and journals how it went. */
async function tellBmc<T>({ kit, node }: Call, done: Omit<Note, 'kind'>, call: () => Promise<T>): Promise<T> {
  const result = await call().catch(async (error: unknown) => {
    await recordAlone(kit.store, node.uuid, { kind: 'bmc', severity: 'error', message: messageOf(error) });
    throw error;
  });
  await recordAlone(kit.store, node.uuid, { kind: 'bmc', ...done });
  return result;
}

export function setBootDevice(call: Call, device: string, persistent: boolean): Promise<void> {
  assertUnlocked(call.node);
  const management = managementOf(call, 'set the boot device of');
  if (!management.bootDevices.includes(device)) {
    throw invalid(
      `Invalid boot device "${printable(device, 80)}". This node has: ${management.bootDevices.join(', ')}.`,
    );
  }
  const done = { message: `Boot device set to ${device}`, detail: { device, persistent } };
  return tellBmc(call, done, () => management.setBootDevice(call, device, persistent));
}

export function injectNmi(call: Call): Promise<void> {
  assertUnlocked(call.node);
  const inject = supported(call.node, 'inject_nmi', managementOf(call, 'interrupt').injectNmi);
  return tellBmc(call, { message: 'Sent a non-maskable interrupt' }, () => inject(call));
}

export const readSensors = (call: Call): Promise<readonly Sensor[]> =>
  supported(call.node, 'sensors', managementOf(call, 'read the sensors of').sensors)(call);

export const eventLogOf = (call: Call): EventLog =>
  supported(call.node, 'an event log', managementOf(call, 'reach the event log of').eventLog);

export function clearEventLog(call: Call): Promise<void> {
  const log = eventLogOf(call);
  return tellBmc(call, { message: "Cleared the BMC's event log" }, () => log.clear(call));
}

/** Not in the middle of work, which may be writing firmware or booting from the BMC's virtual drive. */
export function resetBmc(call: Call): Promise<void> {
  const { node } = call;
  assertUnlocked(node);
  if (isBusy(node.provision_state) && !node.maintenance) {
    throw conflict(
      `Node ${labelOf(node)} is in state "${node.provision_state}". Reset its BMC when that work has ended, or put it in maintenance first.`,
    );
  }
  const reset = supported(node, 'a BMC reset', managementOf(call, 'reset the BMC of').resetBmc);
  return tellBmc(call, { message: 'Reset the BMC' }, () => reset(call));
}

export const indicatorsOf = (call: Call): Indicators =>
  supported(call.node, 'indicators', managementOf(call, 'reach the indicators of').indicators);

export async function indicatorNamed(call: Call, name: string): Promise<Indicator> {
  const all = await indicatorsOf(call).list(call);
  const found = all.find((each) => each.name === name);
  if (found) return found;
  throw invalid(
    `The node has no indicator "${printable(name, 80)}". ${offer(
      name,
      all.map((each) => each.name),
    )}`,
  );
}

export async function setIndicator(call: Call, name: string, state: string): Promise<void> {
  const { readonly, states } = await indicatorNamed(call, name);
  if (readonly) throw invalid(`The indicator ${name} is read-only.`);
  if (!states.includes(state))
    throw invalid(`The indicator ${name} cannot be "${printable(state, 80)}". ${offer(state, states)}`);
  return tellBmc(call, { message: `Indicator ${name} set to ${state}` }, () =>
    indicatorsOf(call).set(call, name, state),
  );
}

function managementAtRest(job: Job, what: string): ManagementInterface {
  const { node } = job;
  if (isBusy(node.provision_state)) {
    throw conflict(
      `Node ${labelOf(node)} is in state "${node.provision_state}". Change its ${what} when that work has ended.`,
    );
  }
  return managementOf(job, `change the ${what} of`);
}

export function changeBootMode(job: Job, mode: BootMode): Promise<void> {
  supported(job.node, 'set_boot_mode', managementAtRest(job, 'boot mode').bootMode);
  return act(job, [plan(setBootMode, { mode }, { title: `Set the boot mode to ${mode}` })]);
}

export function changeSecureBoot(job: Job, on: boolean): Promise<void> {
  supported(job.node, 'set_secure_boot', managementAtRest(job, 'Secure Boot state').secureBoot);
  return act(job, [plan(setSecureBoot, { on }, { title: `Turn Secure Boot ${on ? 'on' : 'off'}` })]);
}

export const mediaOf = (call: Call): VirtualMedia =>
  supported(call.node, 'virtual media', managementOf(call, 'reach the virtual media of').media);

export function attachImage(job: Job, type: MediaType, url: string): Promise<void> {
  mediaOf(job);
  return act(job, [
    plan(attachMedia, { type, image: job.kit.vault.veil({ url }) }, { title: `Attach a virtual ${type}` }),
  ]);
}

export function detachImages(job: Job, types: MediaType[]): Promise<void> {
  mediaOf(job);
  return act(job, [plan(detachMedia, { types }, { title: `Detach the virtual ${types.join(', ')}` })]);
}

export async function changeConsole(job: Job, enabled: boolean): Promise<void> {
  assertValid(job.kit, job.node, 'switch the console of', ['console']);
  if (job.node.console_enabled !== enabled) await act(job, [planConsole(enabled)]);
}
