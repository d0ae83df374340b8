/** The ways for an agent's boot to end. */
import type { Command, Offers } from './workshop.ts';

/** With `-f` it is the kernel that stops, and it tells each disk to empty its cache first. */
const stopWith = (program: string): Command => ({
  background: true,
  async run({ system }): Promise<null> {
    await system.run(program, ['-f']);
    return null;
  },
});

export const STANDBY: Offers = {
  commands: {
    // Every step syncs what it wrote before it reports success, so nothing is left to flush.
    'standby.sync': { background: false, run: async () => null },
    'standby.power_off': stopWith('poweroff'),
    'standby.run_image': stopWith('reboot'),
    'system.lockdown': { background: false, final: true, run: async () => null },
  },
};
