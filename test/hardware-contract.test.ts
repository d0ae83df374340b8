/** What every hardware type must do, through the API. The hardware is our own simulation of each. */
import { expect, onTestFinished, test } from 'vitest';
import { enabledTypes } from '../src/drivers/hardware-types.ts';
import { SimulatedOvirt } from '../src/sim/ovirt.ts';
import { nodes } from '../src/store/tables.ts';
import { selfSigned } from './support/certificates.ts';
import { bareChassis, simulatedBmc } from './support/ipmi.ts';
import { fileWith } from './support/logins.ts';
import { simulated } from './support/redfish.ts';
import { settingsOf, testServer } from './support/server.ts';

/** A BMC of one vendor behind TLS, enrolled with the keys that Ironic's driver for it has. */
const redfish = (vendor, keys) => async () => {
  const [tls, chassis] = [selfSigned(), bareChassis()];
  const bmc = await simulated({ vendor, tls, systems: [{ machine: chassis }] });
  const { username, password } = bmc.account;
  const driver_info = keys({
    host: '127.0.0.1',
    port: bmc.port,
    username,
    password,
    ca: fileWith(tls.cert),
    uuid: bmc.system.uuid,
  });
  return { chassis, driver_info };
};

const iloKeys = ({ host, port, username, password }) => ({
  ilo_address: host,
  client_port: port,
  ilo_username: username,
  ilo_password: password,
});

async function ipmi() {
  const { chassis, driver_info } = await simulatedBmc();
  chassis.powerOff();
  return { chassis, driver_info: { ...driver_info, ipmi_hex_kg_key: '' } };
}

/** Each gives a node's `driver_info` and, unless the type controls nothing, the machine behind it. */
const RIGS = {
  'fake-hardware': async () => ({ driver_info: {} }),
  'manual-management': async () => ({ driver_info: {} }),
  ipmi,
  'intel-ipmi': ipmi,
  async 'staging-ovirt'() {
    const [tls, chassis] = [selfSigned(), bareChassis()];
    const engine = await SimulatedOvirt.start({ username: 'admin@internal', password: 'simulated', tls });
    onTestFinished(() => engine.close());
    engine.add('vm', chassis);
    const login = { ovirt_password: 'simulated', ovirt_ca_file: fileWith(tls.cert) };
    return { chassis, driver_info: { ovirt_address: engine.address, ovirt_vm_name: 'vm', ...login } };
  },
  redfish: redfish('supermicro', ({ host, port, username, password, ca }) => ({
    redfish_address: `https://${host}:${port}`,
    redfish_system_id: '/redfish/v1/Systems/1',
    redfish_username: username,
    redfish_password: password,
    redfish_verify_ca: ca,
  })),
  idrac: redfish('dell', ({ host, port, username, password }) => ({
    drac_address: host,
    drac_port: String(port),
    drac_username: username,
    drac_password: password,
    redfish_verify_ca: 'False',
  })),
  ilo: redfish('hpe', (bmc) => ({ ...iloKeys(bmc), ilo_verify_ca: bmc.ca })),
  ilo5: redfish('hpe', (bmc) => ({ ...iloKeys(bmc), ilo_verify_ca: true, ca_file: bmc.ca })),
  irmc: redfish('fujitsu', ({ host, port, username, password, ca }) => ({
    irmc_address: host,
    irmc_port: port,
    irmc_username: username,
    irmc_password: password,
    irmc_verify_ca: ca,
  })),
  xclarity: redfish('lenovo', ({ host, port, username, password, ca, uuid }) => ({
    xclarity_manager_ip: host,
    xclarity_port: port,
    xclarity_hardware_id: uuid.replaceAll('-', '').toUpperCase(),
    xclarity_username: username,
    xclarity_password: password,
    redfish_verify_ca: ca,
  })),
};

test('every hardware type has a rig', () => {
  expect(Object.keys(RIGS).sort()).toEqual([...enabledTypes(settingsOf({})).keys()].sort());
});

test.each(Object.keys(RIGS))('%s keeps the contract', async (driver) => {
  const [{ chassis, driver_info }, server] = await Promise.all([RIGS[driver](), testServer()]);
  const { ok, call, enrol, move, settled, patch, services } = server;
  const power = async (target) => {
    await ok('PUT', '/v1/nodes/n/states/power', { target });
    const { power_state, last_error } = await settled('n');
    return [last_error ?? power_state, chassis?.on ?? power_state === 'power on'];
  };

  // It describes its keys, and is managed without its power being touched.
  await enrol({ name: 'n', driver, driver_info });
  expect(Object.keys(await ok('GET', `/v1/drivers/${driver}/properties`))).toEqual(
    expect.arrayContaining(Object.keys(driver_info)),
  );
  expect(await ok('GET', '/v1/nodes/n/validate')).toMatchObject({
    power: { result: true },
    management: { result: true },
  });
  expect(await move('n', 'manage')).toMatchObject({
    provision_state: 'manageable',
    power_state: chassis ? 'power off' : null,
  });

  // A change of power is harmless to repeat, and the machine starts from the device that was chosen.
  const DEVICE = '/v1/nodes/n/management/boot_device';
  expect((await ok('GET', `${DEVICE}/supported`)).supported_boot_devices).toContain('pxe');
  expect((await call('PUT', DEVICE, { boot_device: 'tape' })).status).toBe(400);
  await ok('PUT', DEVICE, { boot_device: 'pxe' });
  expect((await ok('GET', DEVICE)).boot_device).toBe('pxe');
  for (const target of ['power on', 'power on']) expect(await power(target)).toEqual(['power on', true]);
  if (chassis) await ok('PUT', DEVICE, { boot_device: 'disk', persistent: true });
  for (const target of ['rebooting', 'soft rebooting']) expect(await power(target)).toEqual(['power on', true]);
  if (chassis) expect(chassis.boots).toEqual(['pxe', 'disk', 'disk']);

  // Whatever else its management interface offers works.
  const node = await nodes.require(services.store.read, (await server.node('n')).uuid);
  const it = { kit: services, node };
  const { management } = services.interfacesOf(node);
  await management.injectNmi?.(it);
  expect([undefined, null, 'OK']).toContain(await management.health?.(it));
  for (const sensor of (await management.sensors?.(it)) ?? [])
    expect(sensor).toMatchObject({ name: expect.stringMatching(/./) });
  await management.eventLog?.clear(it);
  expect((await management.eventLog?.read(it, 1))?.length ?? 0).toBeLessThanOrEqual(1);
  for (const { name, states } of ((await management.indicators?.list(it)) ?? []).filter(({ readonly }) => !readonly)) {
    for (const state of states) {
      await management.indicators.set(it, name, state);
      expect(await management.indicators.get(it, name)).toBe(state);
    }
  }
  for (const target of ['soft power off', 'power off']) expect(await power(target)).toEqual(['power off', false]);
  if (!chassis) return;
  for (const [ability, values] of [
    [management.secureBoot, [true, true, false]],
    [management.bootMode, ['bios', 'bios', 'uefi']],
  ]) {
    for (const value of ability ? values : []) {
      await ability.set(it, value);
      expect(await ability.get(it)).toBe(value);
    }
  }

  // A wrong password and a missing address are each named, and no password is shown.
  const keyEnding = (pattern) => Object.keys(driver_info).find((key) => pattern.test(key));
  await patch('n', 'replace', `/driver_info/${keyEnding(/password$/)}`, 'not-this-one');
  expect(await power('power on')).toEqual([expect.stringMatching(/password/), false]);
  const shown = JSON.stringify([await server.node('n'), await server.journal('n')]);
  expect(shown).not.toMatch(RegExp(`not-this-one|"${driver_info[keyEnding(/password$/)]}"`));
  await patch('n', 'remove', `/driver_info/${keyEnding(/(address|ip)$/)}`);
  expect((await ok('GET', '/v1/nodes/n/validate')).power).toEqual({
    result: false,
    reason: expect.stringContaining(keyEnding(/(address|ip)$/)),
  });
});

test.each(['idrac', 'xclarity'])('%s takes IPMI for power and management', async (driver) => {
  const [{ driver_info }, { enrol, move }] = await Promise.all([simulatedBmc(), testServer()]);
  await enrol({ name: 'n', driver, driver_info, power_interface: 'ipmitool', management_interface: 'ipmitool' });
  expect(await move('n', 'manage')).toMatchObject({ provision_state: 'manageable', power_state: 'power on' });
});

test("the names of Ironic's older interfaces load", async () => {
  const { enrol } = await testServer();
  for (const fields of [
    { driver: 'idrac', power_interface: 'idrac-wsman', raid_interface: 'idrac', bios_interface: 'idrac-wsman' },
    { driver: 'ilo', boot_interface: 'ilo-ipxe', management_interface: 'ilo5', raid_interface: 'ilo5' },
    { driver: 'ilo5', boot_interface: 'ilo-uefi-https' },
    { driver: 'ilo5', boot_interface: 'ilo-pxe' },
    { driver: 'irmc', boot_interface: 'irmc-pxe' },
    { driver: 'redfish', boot_interface: 'redfish-https' },
    { driver: 'irmc', boot_interface: 'irmc-virtual-media', console_interface: 'ipmitool-shellinabox' },
    { driver: 'intel-ipmi', management_interface: 'intel-ipmitool', console_interface: 'ipmitool-shellinabox' },
  ])
    expect(await enrol(fields)).toMatchObject(fields);
});
