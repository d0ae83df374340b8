/** A process of simulated Redfish BMCs on loopback, of four vendors in turn. Arguments: how many, and their delay in ms. */
import { SimulatedRedfish } from '../src/sim/redfish/bmc.ts';

const VENDORS = ['dell', 'hpe', 'lenovo', 'supermicro'] as const;
const [count = 0, delayMs = 0] = process.argv.slice(2).map(Number);
const bmcs: SimulatedRedfish[] = [];

for (let index = 0; index < count; index++) {
  const bmc = await SimulatedRedfish.start({ vendor: VENDORS[index % VENDORS.length] });
  bmc.system.raid.create({ level: 'RAID1', drives: [0, 1] });
  bmcs.push(bmc);
}
process.send?.(bmcs.map(({ driverInfo }) => driverInfo));

/** Each message names the machines to tamper with, starts the delay, and is answered with the requests since the last. */
process.on('message', (tampered: number[]) => {
  const requests = bmcs.flatMap((bmc) => bmc.requests.splice(0)).filter(({ path }) => !path.includes('Sessions'));
  for (const [index, { faults, system, personality, sessions }] of bmcs.entries()) {
    faults.delayMs = delayMs;
    sessions.expire();
    if (tampered.includes(index)) system.bios.attributes[`LogicalProc${personality.bios.suffix ?? ''}`] = 'Disabled';
  }
  process.send?.({ reads: requests.length, writes: requests.filter(({ method }) => method !== 'GET').length });
});
process.on('disconnect', () => process.exit());
