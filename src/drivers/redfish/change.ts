/**
 * Seeing one slow change through: send it, follow its task, reboot if it needs that, and read it back.
 * Each call does one phase. The phase is committed before its effect, so a resumed step knows what is in doubt.
 */
import type { StepContext } from '../../conductor/step.ts';
import type { Json } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import type { Outcome } from '../../model/step.ts';
import { formatDuration } from '../../model/time.ts';
import { DURING_POST, isPassing, NoAnswer, Refused } from '../../protocols/redfish/errors.ts';
import type { Machine } from '../../protocols/redfish/machine.ts';
import { postOf, powerOf, resetManager } from '../../protocols/redfish/power.ts';
import { readTask, taskLinks } from '../../protocols/redfish/tasks.ts';
import type { Kit } from '../interfaces.ts';
import { restart, switchPower } from '../power/steps.ts';

export interface Change {
  /** Finishes the sentence "Asked the BMC to ...". */
  readonly what: string;
  /** It takes effect only when the machine boots. */
  readonly reboot: boolean;
  /**
   * What to do if nobody knows whether the request arrived.
   * - `repeat`: `send` is harmless to repeat.
   * - `look`: send it again only if the BMC lists its tasks, and shows neither a new one nor the effect.
   * - `ask`: look, but never send it again.
   */
  readonly inDoubt: 'repeat' | 'look' | 'ask';
  /** It writes firmware, so the power must not be touched while it runs. */
  readonly flash?: 'host' | 'bmc';
  /** It may rightly leave everything as it was, so the BMC's word that it is done is enough in the end. */
  readonly mayNotShow?: boolean;
  /** How long to leave the BMC alone before the result is read. */
  readonly pauseMs?: number;
  /** What `send` and `lacking` need to know of the state before. It is stored, so it must hold no secret. */
  before?(): Promise<Json>;
  /** Resolves with the BMC's task, if there is one. */
  send(before: Json): Promise<string | null>;
  /** A sentence on what is not as it should be, or `undefined` once the change shows. */
  lacking(before: Json): Promise<string | undefined>;
  /** The BMC still holds it for the firmware to apply. */
  pending?(): Promise<boolean>;
}

export type Progress = {
  readonly phase: 'send' | 'doubt' | 'follow' | 'off' | 'on' | 'verify' | 'restart-bmc';
  /** When the phase began, or when the BMC was last seen to be busy. */
  readonly since: number;
  readonly startedAt: number;
  readonly before: Json;
  /** The BMC's tasks from before the request. */
  readonly known: string[] | null;
  readonly task: string | null;
  /** The BMC was heard to take the request, and did not lose track of it. */
  readonly vouched: boolean;
  /** The machine has been restarted for it or, after a flash of its own, the BMC. */
  readonly restarted: boolean;
  readonly wasOff: boolean;
};

export interface Scene {
  readonly context: StepContext<unknown, unknown>;
  readonly kit: Kit;
  readonly machine: Machine;
}

type Next = 'finished' | (Extract<Outcome, { kind: 'again' | 'wait' | 'reboot' }> & { readonly memory: Progress });

interface Turn extends Scene {
  readonly change: Change;
  readonly progress: Progress;
  readonly elapsed: number;
  readonly settleMs: number;
}

const MIN_POLL_MS = 100;
const MAX_POLL_MS = 10_000;
/** The share of the settling time that a BMC gets to queue a request, or to start on it. */
const MOMENT = 1 / 10;

const enter = ({ progress }: Turn, phase: Progress['phase'], more?: Partial<Progress>): Next => ({
  kind: 'again',
  memory: { ...progress, phase, since: Date.now(), ...more },
});

/** Looks often at first, since many changes take a second, and seldom once it has proved slow. */
function wait({ progress, kit }: Turn, reason: string, more?: Partial<Progress>, detail = ''): Next {
  const spent = Date.now() - progress.startedAt;
  if (spent >= 1000 * kit.settings.redfish.operation_timeout)
    throw upstream(`Timed out after ${formatDuration(spent)} waiting for ${reason}. ${detail}`.trim());
  const pollMs = Math.min(MAX_POLL_MS, Math.max(MIN_POLL_MS, Math.ceil(spent / 4)));
  return { kind: 'wait', reason, pollMs, alive: true, memory: { ...progress, ...more } };
}

const runsAgent = (node: Node): boolean => node.netboot === 'agent';

async function reboot(turn: Turn, more?: Partial<Progress>): Promise<Next> {
  const { context, machine, progress } = turn;
  // The run knows how to bring the agent back, which later steps need.
  if (runsAgent(context.node))
    return { kind: 'reboot', resume: 'again', memory: { ...progress, ...more, phase: 'follow', restarted: true } };
  return enter(turn, 'off', { ...more, wasOff: powerOf(await machine.system()) === 'power off' });
}

async function power({ context }: Turn, switching: Promise<Partial<Node>>): Promise<void> {
  const change = await switching;
  context.write(async () => change);
}

const PHASES: Readonly<Record<Progress['phase'], (turn: Turn) => Promise<Next>>> = {
  async send(turn) {
    const { context, change, progress } = turn;
    if (context.interrupted && change.inDoubt !== 'repeat') return enter(turn, 'doubt', { vouched: false });
    try {
      const task = await change.send(progress.before);
      context.note({ kind: 'bmc', message: `Asked the BMC to ${change.what}`, detail: { task } });
      return enter(turn, 'follow', { task, vouched: true });
    } catch (error) {
      if (error instanceof Refused && error.mentions(DURING_POST)) return wait(turn, 'the machine to finish starting');
      // A proxy's 502 or 504 says no more about the request than silence does.
      const unknown =
        error instanceof NoAnswer
          ? error.mayHaveArrived
          : error instanceof Refused && [502, 504].includes(error.status);
      // One that stays silent must not be sent the request for ever.
      if (!unknown || !progress.vouched) throw error;
      context.note({ kind: 'bmc', severity: 'warning', message: messageOf(error) });
      return enter(turn, change.inDoubt === 'repeat' ? 'send' : 'doubt', { vouched: false });
    }
  },

  async doubt(turn) {
    const { machine, change, progress, elapsed, settleMs } = turn;
    const { known, before } = progress;
    const task = known && (await taskLinks(machine))?.findLast((link) => !known.includes(link));
    if (task) return enter(turn, 'follow', { task });
    if (!(await change.lacking(before))) return enter(turn, 'verify');
    if (elapsed < settleMs * (change.flash ? 1 : MOMENT)) return wait(turn, 'a sign that the BMC got the request');
    if (known && change.inDoubt === 'look') return enter(turn, 'send');
    throw upstream(
      `The BMC may or may not have got the request to ${change.what}, and repeating it is not safe. Check the BMC, then start again.`,
    );
  },

  async follow(turn) {
    const { machine, change, progress, elapsed, settleMs } = turn;
    const { task, restarted, before } = progress;
    const { state, said } = task ? await readTask(machine, task) : { state: change.flash ? 'gone' : 'done', said: '' };
    if (state === 'failed') throw upstream(`The BMC failed to ${change.what}: ${said}`);
    const needsBoot = change.reboot && !restarted;
    const working = (more?: Partial<Progress>): Next =>
      wait(turn, `the BMC to ${change.what}`, more, said && `It says: ${said}`);
    const momentPassed = elapsed >= settleMs * MOMENT;

    if (state === 'staged' && restarted) return working();
    if (state === 'staged') return change.flash === 'bmc' ? enter(turn, 'restart-bmc') : reboot(turn);
    if (state === 'queued') return needsBoot && momentPassed ? reboot(turn) : working();
    if (state === 'running' && change.flash) return working({ since: Date.now() });
    // Some BMCs call a task running while it only waits for the boot.
    if (state === 'running') return needsBoot && elapsed >= settleMs ? reboot(turn) : working();
    if (!change.flash) return needsBoot ? reboot(turn) : enter(turn, 'verify');

    const vouched = progress.vouched && state === 'done';
    // Just after the request, "done" may still be about the flash before.
    if (state === 'done' && !momentPassed && (needsBoot || (await change.lacking(before)))) return working();
    if (!needsBoot) return enter(turn, 'verify', { vouched });
    // With no task to say that the flash is over, only a new version or time can.
    const over = state === 'done' || elapsed >= settleMs || !(await change.lacking(before));
    return over ? reboot(turn, { vouched }) : working();
  },

  async off(turn) {
    if (!turn.context.node.disable_power_off)
      await power(turn, switchPower(turn.context, turn.kit, { state: 'power off' }));
    return enter(turn, 'on');
  },

  async on(turn) {
    const { context, kit } = turn;
    // A second reset could land in the middle of what the first one started.
    const resets = context.node.disable_power_off && !context.interrupted;
    await power(turn, resets ? restart(context, kit) : switchPower(context, kit, { state: 'power on' }));
    return enter(turn, 'follow', { restarted: true });
  },

  async verify(turn) {
    const { context, kit, machine, change, progress, elapsed, settleMs } = turn;
    const pauseMs = change.pauseMs ?? 0;
    if (elapsed < pauseMs) return wait(turn, `${formatDuration(pauseMs)} to pass`);
    const booted = progress.restarted && change.flash !== 'bmc';
    const post = !booted || context.node.agent?.contact ? 'over' : postOf(await machine.system());
    const lacking = await change.lacking(progress.before);
    const held = lacking !== undefined && post !== 'over' && (await change.pending?.());
    if (post === 'under way' || held)
      return wait(turn, 'the machine to finish starting', { since: Date.now() - pauseMs }, lacking);

    if (lacking !== undefined) {
      // A large server takes a quarter of an hour to start, and not every BMC says when it has.
      const patience = settleMs * (post === undefined && progress.task === null && !change.pending ? 3 : 1);
      if (elapsed < pauseMs + patience) return wait(turn, 'the change to show');
      if (change.flash === 'bmc' && !progress.restarted && progress.vouched) return enter(turn, 'restart-bmc');
      if (!change.mayNotShow || !progress.vouched) throw upstream(lacking);
      context.note({ kind: 'bmc', severity: 'warning', message: `The BMC reported no error. ${lacking}` });
    }
    // New firmware may go on writing during its first start.
    if (progress.wasOff && (post === 'over' || !change.flash))
      await power(turn, switchPower(context, kit, { state: 'power off' }));
    return 'finished';
  },

  /** Some BMCs run their new firmware only once they are told to restart. */
  async 'restart-bmc'(turn) {
    if (!turn.context.interrupted) await resetManager(turn.machine);
    turn.context.note({ kind: 'bmc', message: 'Restarted the BMC' });
    return enter(turn, 'verify', { restarted: true });
  },
};

export async function advance(scene: Scene, change: Change, progress: Progress | null): Promise<Next> {
  const now = Date.now();
  if (!progress) {
    const known = change.inDoubt === 'repeat' ? null : await taskLinks(scene.machine);
    const before = (await change.before?.()) ?? null;
    const start = { since: now, startedAt: now, task: null, vouched: true, restarted: false, wasOff: false };
    return { kind: 'again', memory: { phase: 'send', before, known, ...start } };
  }
  const settleMs = 1000 * scene.kit.settings.redfish.settle_timeout;
  const turn = { ...scene, change, progress, elapsed: now - progress.since, settleMs };
  try {
    return await PHASES[progress.phase](turn);
  } catch (error) {
    // A BMC that is coming back from a flash refuses good logins too.
    const away = isPassing(error) || (change.flash && error instanceof Refused);
    if (!away || !['doubt', 'follow', 'verify'].includes(progress.phase)) throw error;
    return wait(turn, 'the BMC to answer again', { since: Date.now() }, messageOf(error));
  }
}
