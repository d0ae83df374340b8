/** A process of simulated IPMI BMCs on loopback. Arguments: its number, how many, and one in how many is silent. */
import { SimulatedBmc } from '../src/sim/bmc.ts';

const [block = 0, count = 0, silentEvery = 0] = process.argv.slice(2).map(Number);
const asked = new Set<number>();
const places: object[] = [];

for (let index = 0; index < count; index++) {
  const chassis = {
    get on(): boolean {
      asked.add(index);
      return true;
    },
    powerOn(): void {},
    powerOff(): void {},
  };
  // Ironic leaves 5 s between two commands to one address, so each needs its own.
  const host = `127.${block + 1}.${index >> 7}.${(index & 127) + 1}`;
  const bmc = await SimulatedBmc.start({ host, username: 'admin', password: 'password', chassis });
  if (index % silentEvery === 0) bmc.tamper = () => undefined;
  places.push({ ipmi_address: host, ipmi_port: bmc.port });
}
process.send?.(places);
process.on('message', () => process.send?.(asked.size)).on('disconnect', () => process.exit());
