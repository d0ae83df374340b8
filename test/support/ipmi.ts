import { onTestFinished } from 'vitest';
import { SimulatedBmc } from '../../src/sim/bmc.ts';

/** A machine that only remembers what it was told to boot. */
export function bareChassis(on = false) {
  const chassis = {
    on,
    boots: [],
    powerOn: (device) => Object.assign(chassis, { on: chassis.boots.push(device) > 0 }),
    powerOff: () => Object.assign(chassis, { on: false }),
  };
  return chassis;
}

/** Our simulated BMC on a machine that is on, with what a node or a client needs to reach it. */
export async function simulatedBmc() {
  const login = { username: 'admin', password: 'secret' };
  const chassis = bareChassis(true);
  const bmc = await SimulatedBmc.start({ ...login, chassis });
  onTestFinished(() => bmc.close());
  return Object.assign(bmc, {
    chassis,
    target: { host: '127.0.0.1', port: bmc.port, privilege: 'ADMINISTRATOR', ...login },
    driver_info: { ipmi_address: '127.0.0.1', ipmi_port: bmc.port, ipmi_username: 'admin', ipmi_password: 'secret' },
  });
}
