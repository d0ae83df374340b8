import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SimulatedBmc } from '../../src/sim/bmc.ts';
import { attempt, RACKWAKE, run, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { BMC, startIpmiSim } from './support/machine.ts';
import { namespace } from './support/network.ts';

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

const PYGHMI_BMC = `
from pyghmi.ipmi.bmc import Bmc
class Machine(Bmc):
    power = 'off'
    def get_power_state(self): return self.power
    def power_on(self): self.power = 'on'
    def power_off(self): self.power = 'off'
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
