import { expect, onTestFinished, test } from 'vitest';
import { SimulatedOvirt } from '../src/sim/ovirt.ts';
import { selfSigned } from './support/certificates.ts';
import { bareChassis } from './support/ipmi.ts';
import { fileWith } from './support/logins.ts';
import { testServer } from './support/server.ts';

const PASSWORD = 'p&ss =+%word';

async function standIn() {
  const tls = selfSigned();
  const engine = await SimulatedOvirt.start({ username: 'admin@internal', password: PASSWORD, tls });
  onTestFinished(() => engine.close());
  const namesake = engine.add('VM-1', bareChassis());
  const vm = engine.add('vm-1', bareChassis());
  const info = {
    ovirt_address: engine.address,
    ovirt_password: PASSWORD,
    ovirt_ca_file: fileWith(tls.cert),
    ovirt_vm_name: 'vm-1',
  };
  return { engine, vm, namesake, info, tls };
}

async function withNode(driver_info, settings = {}) {
  const server = await testServer(settings);
  await server.enrol({ name: 'n', driver: 'staging-ovirt', driver_info });
  const power = async (target, timeout?) => {
    await server.ok('PUT', '/v1/nodes/n/states/power', { target, timeout });
    const { power_state, last_error } = await server.settled('n');
    return last_error ?? power_state;
  };
  return { ...server, power };
}

const BOOT_DEVICE = '/v1/nodes/n/management/boot_device';

test('a virtual machine is powered and given a boot device over one login, which is renewed when it ends', async () => {
  const { engine, vm, namesake, info } = await standIn();
  const { ok, power } = await withNode(info);
  expect(await power('power on')).toBe('power on');
  await ok('PUT', BOOT_DEVICE, { boot_device: 'pxe' });
  expect(await ok('GET', BOOT_DEVICE)).toEqual({ boot_device: 'pxe', persistent: true });
  expect([vm.nextBootOrder, engine.tokens.size]).toEqual([['network', 'hd'], 1]);

  engine.tokens.clear();
  vm.refusals = 2;
  expect(await power('rebooting')).toBe('power on');
  vm.status = 'paused';
  expect(await power('soft power off')).toBe('power off');
  expect([vm.chassis.boots, vm.chassis.on, namesake.chassis.boots]).toEqual([['disk', 'pxe'], false, []]);
});

test("a machine that stays locked fails with the engine's own words", async () => {
  const { vm, info } = await standIn();
  Object.assign(vm, { status: 'image_locked', refusals: 1000 });
  expect(await (await withNode(info)).power('power on', 1)).toMatch(/"image_locked".*Related operation is currently/);
});

test('each mistake in driver_info is named, and a certificate is verified unless the node says otherwise', async () => {
  const { info, tls } = await standIn();
  const { call, patch } = await withNode(info);
  const answerWith = async (change) => {
    await patch('n', 'add', '/driver_info', { ...info, ...change });
    const { fault, body } = await call('GET', BOOT_DEVICE);
    return fault ?? body.boot_device;
  };
  for (const [change, expected] of [
    [{ ovirt_ca_file: null }, "name the engine's CA in ovirt_ca_file"],
    [{ ovirt_ca_file: fileWith(selfSigned().cert) }, "name the engine's CA in ovirt_ca_file"],
    [{ ovirt_ca_file: fileWith('no certificate') }, 'holds a certificate in PEM'],
    [{ ovirt_ca_file: fileWith(`\uFEFF${tls.cert.replaceAll('\n', '\r\n')}`) }, 'disk'],
    [{ ovirt_ca_file: null, ovirt_insecure: 'True' }, 'disk'],
    [{ ovirt_password: 'wrong' }, 'did not let "admin@internal" in: Cannot authenticate user'],
    [{ ovirt_vm_name: 'vm-2' }, 'has no virtual machine named "vm-2"'],
    [{ ovirt_vm_name: 'vm-*' }, 'ovirt_vm_name must have only letters'],
    [{ ovirt_address: `https://${info.ovirt_address}/` }, 'ovirt_address must be a host name'],
  ]) {
    expect(await answerWith(change)).toContain(expected);
  }
});

test("the site's password goes to the site's engine alone", async () => {
  const [{ info }, other] = [await standIn(), await standIn()];
  const settings = {
    'ovirt.address': info.ovirt_address,
    'ovirt.password': PASSWORD,
    'ovirt.ca_file': info.ovirt_ca_file,
  };
  const { call, patch } = await withNode({ ovirt_vm_name: 'vm-1' }, settings);
  expect((await call('GET', BOOT_DEVICE)).body.boot_device).toBe('disk');
  await patch('n', 'add', '/driver_info/ovirt_address', other.info.ovirt_address);
  expect((await call('GET', BOOT_DEVICE)).fault).toContain('ovirt_password is required');
});

test('a manual-management node needs no BMC', async () => {
  const { enrol, move, ok } = await testServer();
  const node = await enrol({ name: 'n', driver: 'manual-management' });
  expect(node).toMatchObject({ power_interface: 'fake', management_interface: 'noop' });
  expect((await move('n', 'manage')).provision_state).toBe('manageable');
  await ok('PUT', BOOT_DEVICE, { boot_device: 'disk' });
  expect(await ok('GET', BOOT_DEVICE)).toEqual({ boot_device: 'pxe', persistent: true });
});
