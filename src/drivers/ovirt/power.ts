import { printable } from '../../model/json.ts';
import type { PowerState } from '../../model/node.ts';
import { upstream } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import type { Vm } from '../../protocols/ovirt/client.ts';
import { VmBusy } from '../../protocols/ovirt/client.ts';
import type { PowerInterface } from '../interfaces.ts';
import { findVm, ovirtImplementation } from './engine.ts';

const OFF = ['down', 'image_locked'];
const LOST_TOUCH = ['not_responding', 'unknown', 'unassigned'];

/** One that is paused, suspended or shutting down still holds its last boot, so it counts as on. */
const powerOf = ({ status }: Vm): PowerState | null =>
  OFF.includes(status) ? 'power off' : LOST_TOUCH.includes(status) ? null : 'power on';

export const ovirtPower: PowerInterface = {
  ...ovirtImplementation,
  get: async (call) => powerOf((await findVm(call)).vm),

  async reset(call): Promise<void> {
    const { client, vm } = await findVm(call);
    // Unlike "reset", this takes up a boot order that was changed while the machine ran.
    await client.act(vm, 'reboot', call.signal);
  },

  async set(call, { state, soft, timeoutMs }): Promise<boolean> {
    const deadline = performance.now() + timeoutMs;
    const action = state === 'power on' ? 'start' : soft ? 'shutdown' : 'stop';
    let [asked, refusal] = [false, ''];
    for (let pause = 0; ; pause = Math.min(pause * 2 + 50, 2000)) {
      const { client, vm } = await findVm(call);
      if (powerOf(vm) === state) return asked;
      if (performance.now() >= deadline) {
        const status = printable(vm.status, 40);
        throw upstream(
          `The virtual machine is "${status}", not in "${state}", after ${formatDuration(timeoutMs)}.${refusal}`,
        );
      }
      try {
        if (!asked) await client.act(vm, action, call.signal);
        [asked, refusal] = [true, ''];
      } catch (error) {
        // The engine keeps a machine locked for a moment after it has stopped, and while its disks are copied.
        if (!(error instanceof VmBusy)) throw error;
        refusal = ` ${error.message}`;
      }
      await sleep(pause, undefined, { signal: call.signal });
    }
  },
};
