import { expect, test } from 'vitest';
import { powerSync } from '../src/provisioning/periodic/power-sync.ts';
import { sensorReading } from '../src/provisioning/periodic/sensors.ts';
import { simulatedBmc } from './support/ipmi.ts';
import { testServer } from './support/server.ts';

const round = (job, { services }) => job(services).round(new AbortController().signal);

async function withNode(settings = {}) {
  const [bmc, server] = [await simulatedBmc(), await testServer(settings)];
  await server.enrol({ name: 'n', driver: 'ipmi', driver_info: bmc.driver_info });
  const sensors = async () =>
    (await server.ok('GET', '/api/nodes/n/sensors')).sensors.map((each) => Object.values(each).map(String).join(' '));
  const events = async (query = '') => (await server.ok('GET', `/api/nodes/n/bmc/events${query}`)).events;
  return { ...server, bmc, sensors, events };
}

const HEALTHY = [
  'Inlet Temp temperature 23 celsius OK',
  'CPU Temp temperature 48 celsius OK',
  'Fan 1 fan 5400 rpm OK',
  '12V voltage 12.06 volts OK',
  'Power Draw power 182 watts OK',
  'PSU 1 power null null OK',
  'DIMM A1 other null null OK',
];

test('sensors are read afresh each time, and their records only once', async () => {
  const { bmc, sensors } = await withNode();
  expect(await sensors()).toEqual(HEALTHY);
  const reads = bmc.records.recordReads;
  bmc.records.set('Inlet Temp', 43);
  bmc.records.set('PSU 1', 0b1001);
  bmc.chassis.powerOff();
  expect(await sensors()).toEqual(
    expect.arrayContaining([
      'Inlet Temp temperature 43 celsius Warning',
      'Fan 1 fan null rpm null',
      'PSU 1 power null null Critical',
    ]),
  );
  expect(bmc.records.recordReads).toBe(reads);
});

test('a BMC that sends records in small pieces, while another program takes the reservation, gives the same', async () => {
  const { bmc, sensors } = await withNode();
  bmc.records.maxPiece = 10;
  bmc.tamper = (answer) => {
    if (bmc.records.recordReads === 9 && !bmc.disturbed) bmc.disturbed = !bmc.records.cancelReservation();
    return answer;
  };
  expect([await sensors(), bmc.disturbed]).toEqual([HEALTHY, true]);
});

test('the event log is put in words, cut to its latest entries, and cleared', async () => {
  const { bmc, events, ok, journal } = await withNode();
  expect(await events()).toEqual([]);
  bmc.records.set('CPU Temp', 225);
  bmc.records.set('CPU Temp', 200);
  bmc.records.set('PSU 1', 0b1001);
  const all = await events();
  expect(all.map(({ severity, message }) => `${severity}: ${message}`)).toEqual([
    'Critical: Temperature "CPU Temp": above the upper critical threshold (97 celsius, threshold 95)',
    'OK: Temperature "CPU Temp": above the upper critical threshold (72 celsius, threshold 95), now over',
    'Critical: Power supply "PSU 1": input lost',
  ]);
  expect(Math.abs(Date.parse(all[0].at) - Date.now())).toBeLessThan(60_000);
  expect(await events('?limit=2')).toEqual(all.slice(1));
  await ok('DELETE', '/api/nodes/n/bmc/events');
  expect([await events(), (await journal('n')).at(-1)]).toEqual([[], "Cleared the BMC's event log"]);
});

test('the identify light, an NMI and a BMC reset reach the BMC', async () => {
  const { bmc, ok } = await withNode();
  const light = '/v1/nodes/n/management/indicators/identify@chassis';
  for (const state of ['on', 'off']) {
    await ok('PUT', light, { state });
    expect([await ok('GET', light), bmc.state.identifying]).toEqual([{ state }, state === 'on']);
  }
  await ok('POST', '/api/nodes/n/bmc/reset');
  await ok('PUT', '/v1/nodes/n/management/inject_nmi');
  expect([bmc.state.resets, bmc.state.interrupts, bmc.chassis.boots]).toEqual([1, 1, []]);
});

test('an NMI whose answer is lost is not sent again', async () => {
  const { bmc, call } = await withNode({ 'ipmi.command_retry_timeout': 2 });
  bmc.tamper = (answer) => (bmc.state.interrupts > 0 ? undefined : answer);
  expect((await call('PUT', '/v1/nodes/n/management/inject_nmi')).fault).toContain('did not answer the diagnostic');
  expect(bmc.state.interrupts).toBe(1);
});

test('raw bytes are checked before they are sent, and their answer is journaled', async () => {
  const { bmc, call, settled, journal } = await withNode();
  const passthru = async (method, body) =>
    (await call('POST', `/v1/nodes/n/vendor_passthru?method=${method}`, body)).fault ?? (await settled('n')).last_error;
  expect(await passthru('send_raw', { raw_bytes: ' 0x00  01\n' })).toBe(null);
  expect(await journal('n')).toContain('send_raw returned "0x01 0x00 0x40"');
  for (const raw_bytes of ['', '0x06', '0x07 0x01', '0x06 0x100', '0x06 ff', '0x06 08']) {
    expect(await passthru('send_raw', { raw_bytes })).toContain('raw_bytes must be an even network function');
  }
  expect(await passthru('send_raw', { raw_bytes: '0x30 0x45' })).toContain('refused the command 0x30 0x45');
  expect([await passthru('bmc_reset', { warm: 'False' }), bmc.state.resets]).toEqual([null, 1]);
});

test('power sync learns of a fault from the one answer that it needs anyway', async () => {
  const server = await withNode();
  const { bmc, move, node } = server;
  await move('n', 'manage');
  let packets = 0;
  bmc.tamper = (answer) => ++packets && answer;
  for (const health of ['Warning', null]) {
    bmc.state.fanFault = health !== null;
    await round(powerSync, server);
    expect((await node('n')).health).toBe(health);
  }
  expect(packets).toBe(2);
});

test('metrics show the sensors of the last round, and a scrape calls no BMC', async () => {
  expect(sensorReading((await testServer()).services).seconds).toBe(0);
  const server = await withNode({
    'sensor_data.send_sensor_data': true,
    'sensor_data.enable_for_undeployed_nodes': true,
    'sensor_data.data_types': 'Temperature, fan',
  });
  const { bmc, ok, move, patch } = server;
  const { uuid } = await move('n', 'manage');
  const scrape = async () =>
    (await ok('GET', '/metrics')).split('\n').filter((line) => line.startsWith('rackwake_sensor'));
  await round(sensorReading, server);
  let packets = 0;
  bmc.tamper = (answer) => ++packets && answer;
  const lines = await scrape();
  const node = `node_uuid="${uuid}",node_name="n"`;
  expect(lines).toContain(`rackwake_sensor_value{${node},sensor="Fan 1",index="1",kind="fan",unit="rpm"} 5400`);
  expect([lines.length, packets]).toEqual([3 + 3 + 2, 0]);

  await patch('n', 'add', '/driver_info/ipmi_password', 'wrong');
  await round(sensorReading, server);
  expect(await scrape()).toEqual([`rackwake_sensors_up{${node}} 0`, expect.stringContaining('timestamp')]);
  await ok('DELETE', '/v1/nodes/n');
  await round(sensorReading, server);
  expect(await scrape()).toEqual([]);
});

test('the fake has sensors and a log, and hardware without them says so', async () => {
  const { enrol, ok, call } = await testServer();
  await enrol({ name: 'fake' });
  await enrol({ name: 'bare', driver: 'manual-management' });
  const count = async (path, key) => (await ok('GET', `/api/nodes/fake/${path}`))[key].length;
  expect([await count('sensors', 'sensors'), await count('bmc/events', 'events')]).toEqual([3, 1]);
  await ok('DELETE', '/api/nodes/fake/bmc/events');
  expect(await count('bmc/events', 'events')).toBe(0);
  expect(await call('GET', '/api/nodes/bare/sensors')).toMatchObject({
    status: 400,
    fault: expect.stringContaining('does not support sensors'),
  });
});
