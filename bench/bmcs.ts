/** A process of simulated IPMI BMCs on loopback. Arguments: how many, and one in how many is silent. It prints their ports. */
import { SimulatedBmc } from '../src/sim/bmc.ts';

const [count = 0, silentEvery = 0] = process.argv.slice(2).map(Number);
const asked = new Set<number>();
const ports: number[] = [];

for (let index = 0; index < count; index++) {
  const chassis = {
    get on(): boolean {
      asked.add(index);
      return true;
    },
    powerOn(): void {},
    powerOff(): void {},
  };
  const bmc = await SimulatedBmc.start({ username: 'admin', password: 'password', chassis });
  if (index % silentEvery === 0) bmc.tamper = () => undefined;
  ports.push(bmc.port);
}
process.send?.(ports);
process.on('message', () => process.send?.(asked.size)).on('disconnect', () => process.exit());
