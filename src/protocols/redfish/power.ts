import type { PowerState } from '../../model/node.ts';
import { upstream } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import type { Doc } from './doc.ts';
import { sameWord } from './doc.ts';
import { isPassing, NoAnswer, refusedWith } from './errors.ts';
import type { Machine } from './machine.ts';
import { choose } from './service.ts';

/** `null` while it is between the two, or the BMC does not know. */
export function powerOf(system: Doc): PowerState | null {
  const word = system.text('PowerState');
  if (sameWord(word, 'On') || sameWord(word, 'Paused')) return 'power on';
  return sameWord(word, 'Off') ? 'power off' : null;
}

/** Each with the reset types that do it, best first. */
const RESETS = {
  'power on': ['On', 'ForceOn'],
  'power off': ['ForceOff'],
  'a soft power off': ['GracefulShutdown', 'PushPowerButton'],
  'a reset': ['ForceRestart', 'GracefulRestart'],
  'a non-maskable interrupt': ['Nmi'],
} as const;

export async function resetSystem(machine: Machine, system: Doc, kind: keyof typeof RESETS): Promise<void> {
  const allowed = await machine.allowed(system, 'ComputerSystem.Reset', 'ResetType');
  const ResetType = choose(RESETS[kind], allowed);
  if (!ResetType) throw machine.lacks(`${kind}: its reset types are ${allowed.join(', ')}`);
  await machine.act(system, 'ComputerSystem.Reset', { ResetType });
}

interface PowerGoal {
  readonly state: PowerState;
  readonly soft: boolean;
  readonly timeoutMs: number;
}

/** Sends at most one command. Resolves with whether the machine was in another state. */
export async function reachPower(machine: Machine, { state, soft, timeoutMs }: PowerGoal): Promise<boolean> {
  let system = await machine.system();
  if (powerOf(system) === state) return false;
  const deadline = performance.now() + timeoutMs;
  const kind = state === 'power off' && soft ? 'a soft power off' : state;
  const seen: string[] = [];
  const see = (word: string): unknown => seen.at(-1) === word || seen.push(word);
  let sent = false;

  for (let pause = 50; powerOf(system) !== state; pause = Math.min(pause * 2, 2000)) {
    const word = system.text('PowerState') ?? 'no state';
    see(word);
    // A BMC refuses most commands in mid-change. Cutting the power is the way out of a change that is stuck.
    if (!sent && (kind === 'power off' || !/^Powering/i.test(word))) {
      sent = true;
      await resetSystem(machine, system, kind).catch(async (error: unknown) => {
        if (error instanceof NoAnswer && error.mayHaveArrived) return see('no answer to the command');
        // Someone else may have got there first.
        if (!refusedWith(error, 400, 409) || powerOf(await machine.system()) !== state) throw error;
      });
    } else if (performance.now() < deadline) await sleep(pause, undefined, { signal: machine.options.signal });
    else {
      const advice = soft
        ? 'The OS may be ignoring the power button: try a hard power off.'
        : "Check the BMC's event log.";
      throw upstream(
        `The machine is not in "${state}" after ${formatDuration(timeoutMs)}. The BMC reported: ${seen.slice(-12).join(' → ')}. ${advice}`,
      );
    }
    system = await machine.system().catch((error: unknown) => {
      if (!isPassing(error) || performance.now() >= deadline) throw error;
      return system;
    });
  }
  return true;
}

const POST_OVER = /^(FinishedPost|InPostDiscoveryComplete|SystemHardwareInitializationComplete|Setup|OS|BootingOS)/i;
const POST_UNDER_WAY = /^(InPost|Reset$|SystemRunningInUEFI|SystemOn)|(Initialization|Config)Started$/i;

/** Whether the firmware has got through its start-up, which is when it applies what is pending. Not every BMC says. */
export function postOf(system: Doc): 'under way' | 'over' | undefined {
  const word =
    system.text('Oem', 'Hpe', 'PostState') ??
    system.text('BootProgress', 'LastState') ??
    system.text('Oem', 'Lenovo', 'SystemStatus') ??
    '';
  return POST_OVER.test(word) ? 'over' : POST_UNDER_WAY.test(word) ? 'under way' : undefined;
}

/** Does not wait for the BMC to come back. */
export async function resetManager(machine: Machine): Promise<void> {
  const manager = await machine.manager(await machine.system());
  if (!manager) throw machine.lacks('a manager to reset');
  const allowed = await machine.allowed(manager, 'Manager.Reset', 'ResetType');
  const ResetType = choose(['GracefulRestart', 'ForceRestart'], allowed);
  if (!ResetType) throw machine.lacks('a restart of itself');
  await machine.act(manager, 'Manager.Reset', { ResetType }).catch((error: unknown) => {
    // Some go down before they answer.
    if (!(error instanceof NoAnswer && error.mayHaveArrived)) throw error;
  });
}
