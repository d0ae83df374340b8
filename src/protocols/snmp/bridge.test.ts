import { expect, test } from 'vitest';
import { readBridge } from './bridge.ts';

/** A stand-in for a switch, from tables by their OIDs as the MIBs give them. */
const read = (tables) =>
  readBridge(async (oid) => {
    const ports = {
      '1.3.6.1.2.1.31.1.1.1.1': { 2: 'eth0', 101: 'p1', 102: 'p2', 103: 'p3' },
      '1.3.6.1.2.1.17.1.4.1.2': { 1: 101, 2: 102, 3: 103 },
    };
    return new Map(Object.entries({ ...ports, ...tables }[oid] ?? {}));
  });

test.each([
  ['BRIDGE-MIB', '1.3.6.1.2.1.17.4.3.1', ''],
  ['Q-BRIDGE-MIB', '1.3.6.1.2.1.17.7.1.2.2.1', '1.'],
])("%s: an entry that has aged out or is the switch's own was not learned", async (_, entry, database) => {
  const column = (...values) => Object.fromEntries(values.map((value, at) => [`${database}2.0.0.0.0.${at}`, value]));
  const { learned } = await read({ [`${entry}.2`]: column(1, 1, 1, 1, 1, 1), [`${entry}.3`]: column(1, 2, 3, 4, 5) });
  expect(learned.map(({ mac }) => mac.slice(-2))).toEqual(['00', '02', '04', '05']);
});

test.each([
  ['a bridge port', 1, ['p1']],
  ['an interface', 103, ['p3']],
  ['either', 2, []],
])('an LLDP port with no name, and the number of %s', async (_, number, ports) => {
  const remote = { [`4.0.${number}.1`]: 4, [`5.0.${number}.1`]: Buffer.of(2, 0, 0, 0, 0, 1) };
  const { neighbours } = await read({ '1.0.8802.1.1.2.1.4.1.1': remote });
  expect(neighbours.map(({ port }) => port)).toEqual(ports);
});
