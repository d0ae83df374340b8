import { plan } from '../../conductor/step.ts';
import { powerChange } from '../../model/lifecycle.ts';
import type { Node } from '../../model/node.ts';
import { parseBoolean } from '../../model/parse.ts';
import { messageOf } from '../../model/problem.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { formatDuration } from '../../model/time.ts';
import { Unreachable } from '../../protocols/http.ts';
import type { DriverStep } from '../interfaces.ts';
import { reachAgent } from './reach.ts';

const ASK_MS = 10_000;
const SOONEST_POLL_MS = 200;

/** A disk or RAID controller may lose its cache if the power is just cut. It is cut next anyway, so this never fails. */
export const stopAgent: DriverStep<NoArgs, { since: number }> = {
  name: 'agent.stop',
  onCrash: 'repeat',
  async run({ node, memory, signal, note }, kit): Promise<Outcome<{ since: number }>> {
    const call = { kit, node, signal };
    const giveUp = (why: string): Outcome<never> => {
      signal.throwIfAborted();
      note({ kind: 'agent', severity: 'warning', message: `The agent did not shut down: ${why}` });
      return DONE;
    };
    if (!memory) {
      try {
        const agent = await reachAgent(call, ASK_MS);
        // A machine that must stay on is reset next. Until then nobody is to command its agent.
        await agent?.start(node.disable_power_off ? 'system.lockdown' : 'standby.power_off', {});
        if (!agent) return DONE;
      } catch (error) {
        // One that has gone silent may have done as it was told.
        if (!(error instanceof Unreachable)) return giveUp(messageOf(error));
      }
      return node.disable_power_off ? DONE : { kind: 'again', memory: { since: Date.now() } };
    }

    const { power } = kit.interfacesOf(node);
    if ((await power.get(call).catch(() => null)) === 'power off')
      return { kind: 'done', change: powerChange('power off') };
    const { post_deploy_get_power_state_retries: tries, post_deploy_get_power_state_retry_interval: seconds } =
      kit.settings.agent;
    const spent = Date.now() - memory.since;
    if (spent >= 1000 * tries * seconds) return giveUp(`the machine is still on after ${formatDuration(spent)}`);
    const pollMs = Math.ceil(Math.min(1000 * seconds, Math.max(SOONEST_POLL_MS, spent / 4)));
    return { kind: 'wait', reason: 'the machine to shut down', pollMs, alive: true };
  },
};

/** With fake power nobody could see the machine go off, or turn it on again. */
export const shutdownSteps = ({ driver_info, power_interface }: Node): PlannedStep[] =>
  power_interface === 'fake' || parseBoolean(String(driver_info.deploy_forces_oob_reboot))
    ? []
    : [plan(stopAgent, {}, { title: 'Shut the agent down' })];
