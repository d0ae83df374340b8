import { plan } from '../../conductor/step.ts';
import { shaCrypt } from '../../formats/sha-crypt.ts';
import { isObject } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { RESCUE_USER } from '../../protocols/agent/messages.ts';
import { Unreachable } from '../../protocols/http.ts';
import { askAgent } from '../deploy/agent-steps.ts';
import { bootAgent } from '../deploy/with-agent.ts';
import type { Call, DriverStep, RescueInterface, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';

/** Dropbear, the ramdisk's SSH server, turns down any longer one. */
const LONGEST_PASSWORD = 100;

function passwordOf({ kit, node }: Call): string {
  const { rescue_password: password } = kit.vault.reveal(node).instance_info;
  if (typeof password !== 'string' || !password.trim()) throw invalid('A rescue needs a rescue_password.');
  if (Buffer.byteLength(password) > LONGEST_PASSWORD || /\p{Cc}/u.test(password))
    throw invalid(`The rescue_password must be at most ${LONGEST_PASSWORD} bytes long, with no control character.`);
  return password;
}

/** An agent stops listening once it has obeyed, so silence leaves that in doubt. Rebooting a ramdisk loses nothing. */
export const finalizeRescue: DriverStep<NoArgs, 'rebooted'> = {
  name: 'rescue.finalize',
  onCrash: 'look',
  run: (context, kit) =>
    askAgent(context, kit, async (agent): Promise<Outcome<'rebooted'>> => {
      const { node, memory, interrupted, note, write } = context;
      const params = { rescue_password: shaCrypt(passwordOf({ kit, node })), hashed: true };
      const answer = await agent.call('rescue.finalize_rescue', params).catch((error: unknown) => {
        if (error instanceof Unreachable) return error;
        throw error;
      });
      if (answer instanceof Unreachable) {
        if (memory && !interrupted) return { kind: 'failed', error: answer.message };
        return { kind: 'reboot', resume: 'again', memory: 'rebooted' };
      }
      const key = isObject(answer) && typeof answer.host_key === 'string' ? `. Its host key is ${answer.host_key}` : '';
      note({ kind: 'agent', message: `Log in with: ssh ${RESCUE_USER}@${agent.host}${key}` });
      write(async (_, now) => {
        const { driver_info, instance_info } = kit.vault.reveal(now);
        const { rescue_password: _used, ...rest } = instance_info;
        return kit.vault.conceal({ driver_info, instance_info: rest });
      });
      return { kind: 'done' };
    }),
};

/** Boots the agent's ramdisk, and lets a person log in to it. No disk is touched. */
export const agentRescue: RescueInterface = {
  validate(call): string[] {
    const { management, boot } = call.kit.interfacesOf(call.node);
    return [...management.validate(call), ...boot.validate(call)];
  },
  rescue(call): Work {
    passwordOf(call);
    const reboot = bootAgent(call);
    const finalize = plan(finalizeRescue, {}, { title: 'Open the ramdisk for logins' });
    return { steps: [...reboot, finalize], reboot, cleanup: [POWER_OFF] };
  },
  unrescue: ({ kit, node }) => ({ steps: kit.interfacesOf(node).boot.toDisk }),
};
