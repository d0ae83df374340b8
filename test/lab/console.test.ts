import { expect, test, vi } from 'vitest';
import { watch } from '../support/console.ts';
import { simulatedBmc } from '../support/ipmi.ts';
import { clusterOn, ownPostgres } from './support/cluster.ts';
import { BMC } from './support/machine.ts';
import { namespace } from './support/network.ts';
import { atKeyboard, operatorOf } from './support/operator.ts';
import { serialMachine } from './support/serial-machine.ts';

const SETTINGS = {
  RACKWAKE_CONSOLE__PORT_RANGE: '7000:7001',
  RACKWAKE_CONSOLE__KEEPALIVE_INTERVAL: '1',
  RACKWAKE_IPMI__COMMAND_RETRY_TIMEOUT: '5',
};
const MENU = 'Press ESC for boot menu';

test("a QEMU machine's boot is read, and its firmware answered, through ipmi_sim's Serial-over-LAN", async () => {
  const net = await namespace();
  const machine = await serialMachine(net);
  const { node, command, server, startServer } = await operatorOf(net, SETTINGS);
  const terminal = atKeyboard([...net.prefix, ...command('console vm')]);
  await terminal.shows('Enabled the console of vm');
  await node('power vm on');
  const port = atKeyboard([...net.prefix, 'busybox', 'nc', '127.0.0.1', '7000'], { bare: true });
  await terminal.shows('SeaBIOS');
  await terminal.shows(MENU);
  terminal.type('\u001b');
  await Promise.all([terminal.shows('Select boot device'), port.shows('Select boot device')]);

  await node('power vm reboot');
  await terminal.shows('No bootable device');

  // The BMC restarts, and knows nothing of the session.
  await machine.bmc.stop();
  await machine.startBmc();
  await terminal.shows('Connected to the serial port');
  await terminal.shows(MENU);
  terminal.type('\r~.');
  expect(await terminal.ended).toBe(0);

  // The server is killed, and leaves its activation behind on the BMC.
  await server.stop('SIGKILL');
  await startServer();
  const before = await node('console vm --log');
  expect(before).toMatch(/Select boot device.*No bootable device/s);
  expect(before).not.toContain('\u001b');
  const boots = (log) => log.split(MENU).length;
  await expect.poll(async () => boots(await node('console vm --log'))).toBeGreaterThan(boots(before) + 1);
});

const PYGHMI_ECHO = `
from pyghmi.ipmi.bmc import Bmc
from pyghmi.ipmi.private.session import Session
typed = []
class Machine(Bmc):
    def get_power_state(self): return 'on'
    def is_active(self): return True
machine = Machine({'${BMC.username}': '${BMC.password}'}, port=${BMC.port}, address='::ffff:127.0.0.1')
machine.iohandler = typed.append
print('listening', flush=True)
while True:
    Session.wait_for_rsp(0.05)
    while typed and machine.sol: machine.sol.send_data(bytes(typed.pop(0)).upper())
`;

test("keystrokes go to pyghmi's BMC, and its output comes back", async () => {
  const net = await namespace();
  await net.start(['/usr/bin/python3', '-c', PYGHMI_ECHO]).printed(/listening/);
  const { command, node } = await operatorOf(net, SETTINGS);
  const piped = atKeyboard([...net.prefix, ...command('console vm')], { bare: true });
  const text = 'a line that is longer than one packet takes. '.repeat(20);
  piped.type(text);
  await piped.shows(text.toUpperCase());
  await node('console vm --disable');
  expect([await piped.ended, piped.screen]).toEqual([1, expect.stringContaining('The console was turned off.')]);
});

test("ipmitool uses our simulated BMC's Serial-over-LAN", async () => {
  const bmc = await simulatedBmc();
  bmc.serial.onInput = (data) => bmc.serial.print(String(data).toUpperCase());
  const terminal = atKeyboard(
    `ipmitool -I lanplus -H 127.0.0.1 -p ${bmc.port} -U admin -P secret sol activate`.split(' '),
  );
  await terminal.shows('SOL Session operational');
  bmc.serial.print('0123456789'.repeat(100));
  await terminal.shows('0123456789'.repeat(100));
  terminal.type('hello');
  await terminal.shows('HELLO');
  terminal.type('\r~.');
  await terminal.ended;
  expect(bmc.serial.active).toBe(false);
});

test('in a cluster a console is watched through an API process, and moves with its output when its conductor dies', async () => {
  const [bmc, database] = [await simulatedBmc(), await ownPostgres()];
  bmc.serial.onInput = (data) => bmc.serial.print(String(data).toUpperCase());
  await database.create();
  const start = clusterOn(database.url);
  const [api, a, b] = await Promise.all([start('api', 'api'), start('a', 'conductor'), start('b', 'conductor')]);
  await expect.poll(async () => (await api.call('GET', '/v1/drivers/ipmi')).body.hosts?.length).toBe(2);
  await api.enrol({ name: 'n', driver: 'ipmi', driver_info: bmc.driver_info });
  await api.ok('PUT', '/v1/nodes/n/states/console', { enabled: true });
  const { conductor } = await api.settled('n');

  async function echoOf(text) {
    const viewer = await vi.waitUntil(async () => {
      const answer = await watch(api.url, 'n').catch(() => ({}));
      return answer.socket && answer;
    }, 60_000);
    await expect.poll(() => viewer.told.at(-1)?.connected).toBe(true);
    viewer.type(text);
    await expect.poll(() => viewer.output).toContain(text.toUpperCase());
    return viewer.output;
  }
  expect(await echoOf('before ')).toBe('BEFORE ');
  await expect.poll(async () => (await api.ok('GET', '/api/nodes/n/console/log')).output).toBe('BEFORE ');
  expect((await api.ok('GET', '/api/nodes/n/sensors')).sensors).toHaveLength(7);

  const { activations } = bmc.serial;
  await { a, b }[conductor].stop('SIGKILL');
  await expect.poll(() => bmc.serial.activations).toBe(activations + 1);
  expect(await echoOf('after')).toBe('BEFORE AFTER');
});
