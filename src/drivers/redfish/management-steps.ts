/** The steps of Ironic's Redfish, iDRAC and iLO management interfaces, under their names there. */
import { messageOf, upstream } from '../../model/problem.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { resetSecureBootKeys } from '../../protocols/redfish/boot.ts';
import { isPassing, Refused } from '../../protocols/redfish/errors.ts';
import type { Machine } from '../../protocols/redfish/machine.ts';
import { resetManager } from '../../protocols/redfish/power.ts';
import { clearJobQueue } from '../../protocols/redfish/tasks.ts';
import type { OfferedStep } from '../interfaces.ts';
import { ON_REQUEST, offered } from '../interfaces.ts';
import { factoryReset } from './bios.ts';
import { machineOf } from './bmc.ts';
import { updateFirmware } from './firmware.ts';

const oneCall = (message: string, act: (machine: Machine) => Promise<void>): OfferedStep => ({
  priority: ON_REQUEST,
  onCrash: 'repeat',
  async run({ node, signal, note }, kit) {
    await act(machineOf({ kit, node, signal }));
    note({ kind: 'bmc', message });
    return DONE;
  },
});

type Restart = { at: number; wentAway: boolean };

/** Restarts the BMC and waits for it. After a crash one that still answers is restarted again, which does no harm. */
const restartBmc = (afterwards?: (machine: Machine) => Promise<void>): OfferedStep =>
  offered<NoArgs, Restart>({
    priority: ON_REQUEST,
    onCrash: 'look',
    async run({ node, signal, note, memory, interrupted }, kit): Promise<Outcome<Restart>> {
      const machine = machineOf({ kit, node, signal });
      if (!memory) {
        let wentAway = false;
        await resetManager(machine).catch((error: unknown) => {
          // It is away because of the request from before the crash.
          wentAway = interrupted && isPassing(error);
          if (!wentAway) throw error;
        });
        note({ kind: 'bmc', message: 'Restarted the BMC' });
        return { kind: 'again', memory: { at: Date.now(), wentAway } };
      }
      const { settle_timeout, operation_timeout } = kit.settings.redfish;
      const spent = Date.now() - memory.at;
      const waiting = {
        kind: 'wait',
        reason: 'the BMC to restart',
        pollMs: Math.min(5000, Math.ceil(spent / 4)),
        alive: true,
      } as const;
      try {
        await machine.system();
        // It goes on answering for a while after it has agreed to restart.
        if (!memory.wentAway && spent < 1000 * settle_timeout) return waiting;
        await afterwards?.(machine);
        return DONE;
      } catch (error) {
        if (!isPassing(error) && !(error instanceof Refused && error.status === 401)) throw error;
        if (spent >= 1000 * operation_timeout) throw upstream(`The BMC has not come back. ${messageOf(error)}`);
        return { ...waiting, memory: { ...memory, wentAway: true } };
      }
    },
  });

const justRestart = restartBmc();

export const MANAGEMENT_STEPS: Readonly<Record<string, OfferedStep>> = {
  update_firmware: updateFirmware,
  reset_bmc: justRestart,
  reset_secure_boot_keys_to_default: oneCall('Reset the Secure Boot keys', (machine) =>
    resetSecureBootKeys(machine, 'ResetAllKeysToDefault'),
  ),
  clear_secure_boot_keys: oneCall('Deleted the Secure Boot keys', (machine) =>
    resetSecureBootKeys(machine, 'DeleteAllKeys'),
  ),
};

export const IDRAC_STEPS: Readonly<Record<string, OfferedStep>> = {
  reset_idrac: justRestart,
  clear_job_queue: oneCall('Cleared the job queue', clearJobQueue),
  known_good_state: restartBmc(clearJobQueue),
};

export const ILO_STEPS: Readonly<Record<string, OfferedStep>> = {
  reset_ilo: justRestart,
  reset_bios_to_default: factoryReset,
};
