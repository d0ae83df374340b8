import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SimulatedBmc } from '../../src/sim/bmc.ts';
import { simulatedBmc } from '../support/ipmi.ts';
import { attempt, RACKWAKE, run, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { testServer } from '../support/server.ts';
import { BMC, startIpmiSim } from './support/machine.ts';
import { namespace } from './support/network.ts';
import { operatorOf } from './support/operator.ts';
import { serialMachine } from './support/serial-machine.ts';

describe('ipmitool drives our simulated BMC', () => {
  test.each([[['-C', '17']], [['-C', '3']], [[]]])('with the options %j', async (suite) => {
    const boots = [];
    const chassis = {
      on: false,
      powerOn: (device) => Object.assign(chassis, { on: boots.push(device) > 0 }),
      powerOff: () => Object.assign(chassis, { on: false }),
    };
    const bmc = await SimulatedBmc.start({ ...BMC, chassis });
    onTestFinished(() => bmc.close());
    const ipmitool = (words, password = BMC.password) => [
      ...`ipmitool -I lanplus -H 127.0.0.1 -p ${bmc.port} -U admin -P ${password}`.split(' '),
      ...suite,
      ...words.split(' '),
    ];

    expect(await run(ipmitool('power status'))).toBe('Chassis Power is off\n');
    await run(ipmitool('chassis bootdev pxe'));
    expect(await run(ipmitool('chassis bootparam get 5'))).toContain('Force PXE');
    await run(ipmitool('power on'));
    await run(ipmitool('power cycle'));
    expect([await run(ipmitool('power status')), boots]).toEqual(['Chassis Power is on\n', ['pxe', null]]);
    expect(await run(ipmitool('mc info'))).toMatch(/IPMI Version +: 2\.0/);
    expect(bmc.server.sessions).toBe(0);
    expect((await attempt(ipmitool('power status', 'wrong'))).status).toBe(1);
  });
});

const cells = (table) =>
  table
    .trim()
    .split('\n')
    .map((line) => line.split('|').map((cell) => cell.trim()));

test("ipmitool reads our simulated BMC's sensors and log as our client does, and works its other controls", async () => {
  const bmc = await simulatedBmc();
  const ipmitool = (words) =>
    run(`ipmitool -I lanplus -H 127.0.0.1 -p ${bmc.port} -U admin -P secret ${words}`.split(' '));
  const { enrol, ok } = await testServer();
  await enrol({ name: 'n', driver: 'ipmi', driver_info: bmc.driver_info });
  bmc.records.set('Inlet Temp', -5 & 0xff);
  bmc.records.set('CPU Temp', 225);
  bmc.records.set('PSU 1', 0b1001);
  bmc.records.maxPiece = 16;

  const theirs = cells(await ipmitool('sensor')).filter(([, , unit]) => unit !== 'discrete');
  const ours = (await ok('GET', '/api/nodes/n/sensors')).sensors.filter(({ unit }) => unit);
  expect(theirs.map(([name, value, , status]) => [name, Number(value), { ok: 'OK', cr: 'Critical' }[status]])).toEqual(
    ours.map(({ name, value, health }) => [name, value, health]),
  );
  expect(ours.map(({ value }) => value)).toEqual([-5, 97, 5400, 12.06, 182]);
  expect(await ipmitool('sdr elist')).toMatch(/PSU 1 .*Presence detected, Power Supply AC lost/);
  expect(cells(await ipmitool('sel elist')).map((row) => row.slice(3).join('; '))).toEqual([
    'Temperature CPU Temp; Upper Critical going high; Asserted; Reading 97 > Threshold 95 degrees C',
    'Power Supply PSU 1; Power Supply AC lost; Asserted',
  ]);
  for (const words of ['sel clear', 'chassis identify force', 'power diag']) await ipmitool(words);
  expect((await ok('GET', '/api/nodes/n/bmc/events')).events).toEqual([]);
  expect(await ipmitool('mc reset cold')).toContain('Sent cold reset');
  expect(bmc.state).toMatchObject({ identifying: true, interrupts: 1, resets: 1 });
});

const zeros = (count) => Array(count).fill(0);
const named = (name) => [0xc0 | name.length, ...Buffer.from(name)];

/** Commands that give `ipmi_sim` a sensor on one of its logical units, with its record. `body` starts at the units. */
function sensor({ number, lun = 0, type, reading, record, body, set }) {
  const bytes = [0x20, lun, number, 3, 1, 0x45, 0x40, type, reading, ...zeros(6), ...body];
  const none = '0'.repeat(15);
  return `sensor_add 0x20 ${lun} ${number} ${type} ${reading}
sensor_set_event_support 0x20 ${lun} ${number} enable scanning per-state ${none} ${none} ${none} ${none}
${set[0]} 0x20 ${lun} ${number} ${set[1]} 0
main_sdr_add 0x20 0 0 0x51 ${record} ${bytes.length} ${bytes.join(' ')}`;
}

const analog = (number, type, name, raw, units, factors, lun = 0) =>
  sensor({
    number,
    lun,
    type,
    reading: 1,
    record: 1,
    set: ['sensor_set_value', raw],
    body: [...units, 0, 0, ...factors, ...zeros(17), ...named(name)],
  });

test("Rackwake reads ipmi_sim's sensors and event log as ipmitool does", async () => {
  const net = await namespace();
  const supply = { number: 4, type: 8, reading: 0x6f, record: 2, set: ['sensor_set_bit', '1 1'] };
  await serialMachine(
    net,
    [
      'sel_enable 0x20 1000 0x0a',
      analog(1, 1, 'Outside', 0xf6, [0x80, 1], [1, 0, 0, 0, 0, 0]),
      analog(2, 2, '3.3V', 190, [0, 4], [0x2c, 0x40, 0xfb, 0xc0, 0, 0xc2]),
      analog(2, 4, 'Fan', 50, [0, 18], [75, 0, 0, 0, 0, 0], 1),
      sensor({ ...supply, body: [0xc0, ...zeros(10), ...named('PSU 2')] }),
      'sel_add 0x20 2 0 0 0 0 0x20 0 4 8 4 0x6f 1 0xff 0xff',
      'sel_add 0x20 2 0 0 0 0 0x20 0 4 1 1 0x01 0x52 0xf6 0',
      'sel_add 0x20 2 0 0 0 0 0x20 0 4 12 9 0x6f 0 0xff 0xff',
    ].join('\n'),
  );
  const { node } = await operatorOf(net);
  const ipmitool = (words) =>
    net.run(`ipmitool -I lanplus -C 3 -H 127.0.0.1 -p ${BMC.port} -U admin -P ${BMC.password} ${words}`.split(' '));

  const ours = JSON.parse(await node('sensors vm --json'));
  const theirs = cells(await ipmitool('sensor')).slice(0, 3);
  expect(ours.slice(0, 3).map(({ name, value }) => [name, value])).toEqual(
    theirs.map(([name, value]) => [name, Number(value)]),
  );
  expect(await node('sensors vm')).toMatch(
    /Outside +temperature +-10 celsius +OK\n.*5\.65 volts.*\n.*3750 rpm.*\nPSU 2 +power +- +Critical/,
  );

  expect(JSON.parse(await node('events vm --json')).map(({ message }) => message)).toEqual([
    'Power supply "PSU 2": failed',
    'Temperature "Outside": below the lower critical threshold (-10 celsius, threshold 0)',
    'Memory 0x09: correctable ECC error',
  ]);
  expect(await ipmitool('sel elist')).toMatch(/PSU 2 . Failure detected.*Lower Critical going low.*Correctable ECC/s);
  expect(await node('events vm --limit 1')).toMatch(/^ID.*\n3 .*Warning +Memory.*\n$/);
  await node('events vm --clear --yes');
  expect(await ipmitool('sel info')).toMatch(/Entries +: 0/);
});

const PYGHMI_BMC = `
from pyghmi.ipmi.bmc import Bmc
class Machine(Bmc):
    power = 'off'
    def get_power_state(self): return self.power
    def power_on(self): self.power = 'on'
    def power_off(self): self.power = 'off'
    def pulse_diag(self): print('interrupted', flush=True)
    def cold_reset(self): print('reset', flush=True); return 0
machine = Machine({'${BMC.username}': '${BMC.password}'}, port=${BMC.port}, address='::ffff:127.0.0.1')
print('listening', flush=True)
machine.listen()
`;

const PEERS = {
  async "OpenIPMI's ipmi_sim"(net) {
    const folder = scratch();
    const chassis =
      '#!/bin/sh\ncd "$(dirname "$0")"\nif [ "$1" = set ]; then echo "$3" >power; else echo "power:$(cat power || echo 0)"; fi\n';
    writeFileSync(join(folder, 'chassis'), chassis, { mode: 0o755 });
    await startIpmiSim(net, folder);
  },
  "pyghmi's BMC": (net) => net.start(['/usr/bin/python3', '-c', PYGHMI_BMC]).printed(/listening/),
};

// Neither has cipher suite 17, so both also show the fall-back to 3.
test.each(Object.keys(PEERS))('Rackwake drives %s', async (peer) => {
  const net = await namespace();
  const data = scratch();
  await PEERS[peer](net);
  await serve(['--data', data], { prefix: net.prefix });
  const node = (words, password = BMC.password) =>
    net.attempt([...RACKWAKE, 'node', ...words.split(' '), '--data', data], {
      env: { RACKWAKE_BMC_PASSWORD: password },
    });

  const add = `add vm --bmc 127.0.0.1:${BMC.port}`;
  expect((await node(add, 'wrong')).stderr).toContain('rejected the password of user "admin"');
  expect(await node(add)).toMatchObject({ status: 0, stdout: expect.stringContaining('(power off)') });
  for (const [action, state] of [
    ['on', 'on'],
    ['reboot', 'on'],
    ['off', 'off'],
  ]) {
    expect(await node(`power vm ${action}`)).toMatchObject({ status: 0, stdout: `vm is ${state}.\n` });
  }
  expect((await node('show vm')).stdout.match(/Powered o\w+/g)).toEqual([
    'Powered on',
    'Powered off',
    'Powered on',
    'Powered off',
  ]);
});

test("pyghmi's BMC gets one NMI and one reset, and is asked in vain for sensors", async () => {
  const net = await namespace();
  const bmc = net.start(['/usr/bin/python3', '-c', PYGHMI_BMC]);
  await bmc.printed(/listening/);
  const { node, command, api } = await operatorOf(net);
  await node('reset-bmc vm');
  await api('PUT', '/v1/nodes/vm/management/inject_nmi');
  await expect.poll(() => bmc.stdout).toBe('listening\nreset\ninterrupted\n');
  expect((await net.attempt(command('sensors vm'))).stderr).toContain(
    'refused Get SDR Repository Info: it does not know',
  );
});
