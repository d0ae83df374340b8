import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { profile, task } from '../../support/hardware.ts';
import { dataFolderWith, slimBootFiles } from '../support/boot-files.ts';
import { deployable } from '../support/deploying.ts';
import { BMC, startInnerBmc, virtualMachine } from '../support/machine.ts';
import { site } from '../support/site.ts';

const bootFiles = slimBootFiles();

const ACCOUNT = { 'ipmi/configure/user': true, 'ipmi/configure/username': 'ops' };
const INNER_PORT = 6231;

async function define(lab, data, ...items) {
  writeFileSync(join(data, 'content.yaml'), stringify(items));
  await lab.rackwake(`hardware import ${join(data, 'content.yaml')}`);
}

async function valuesOf(lab, node) {
  const { parameters } = JSON.parse(await lab.rackwake(`hardware params ${node} --secrets --json`));
  return Object.fromEntries(parameters.map(({ name, value }) => [name, value]));
}

const logIn = (net, port, user, password) =>
  net.attempt(['ipmitool', ...`-I lanplus -C 3 -H 127.0.0.1 -p ${port} -U ${user} -E mc info`.split(' ')], {
    env: { IPMI_PASSWORD: password },
  });

test('a custom task reboots a QEMU machine and resumes, after its BMC got a new account over IPMI', async () => {
  const lab = await deployable(bootFiles, { firmware: 'bios' });
  await lab.api('PUT', '/v1/nodes/vm/states/provision', { target: 'manage' });
  await expect.poll(async () => (await lab.api('GET', '/v1/nodes/vm')).provision_state).toBe('manageable');
  const script = `boot=$(cat /proc/sys/kernel/random/boot_id); cat /run/prepared
    [ -n "$RS_FIRST_BOOT" ] || { echo "$boot" >outputs/first-boot; exit 192; }
    [ "$boot" != "$RS_FIRST_BOOT" ] && echo true >outputs/bios-skip-config`;
  await define(
    lab,
    lab.data,
    { kind: 'param', name: 'first-boot', schema: { type: 'string' } },
    task('prepare', 'echo ready >>/run/prepared'),
    task('twice', script, {
      prerequisites: ['hardware-install', 'prepare'],
      params: ['first-boot'],
      outputs: ['first-boot', 'bios-skip-config'],
    }),
    profile('global', {
      ...ACCOUNT,
      'ipmi/configure/generate-random-password': true,
      'bios-configure-tasks': ['twice'],
    }),
  );
  await lab.rackwake('hardware apply vm --yes');

  const logs = JSON.parse(await lab.rackwake('hardware logs vm --json')).filter(({ task }) => task === 'twice');
  expect(logs).toMatchObject([
    { status: 192, log: 'ready\n' },
    { status: 0, log: 'ready\n' },
  ]);
  const values = await valuesOf(lab, 'vm');
  expect((await logIn(lab.net, BMC.port, 'ops', values['ipmi/password'])).status).toBe(0);
  expect(await lab.api('GET', '/v1/nodes/vm')).toMatchObject({
    provision_state: 'manageable',
    power_state: 'power off',
    driver_info: { ipmi_username: 'ops' },
  });
  expect(await lab.rackwake('hardware plan vm')).toContain('Nothing to do');
});

test("a machine that enrols itself gets a BMC account from its agent, and never the fleet's password", async () => {
  const data = dataFolderWith(bootFiles);
  const lab = await site(data, { RACKWAKE_AUTO_DISCOVERY__ENABLED: 'true' });
  await lab.serve();
  const pipelines = ['universal-discover', 'universal-hardware'];
  await define(
    lab,
    data,
    profile('universal-hw-qemu', {
      ...ACCOUNT,
      'ipmi/configure/password': 'Fleet-secret1',
      'universal/on-discovery': pipelines,
    }),
  );
  const machine = await virtualMachine(lab.net, { firmware: 'bios', extra: await startInnerBmc(lab.net, '127.0.0.1') });
  await machine.powerOn();

  const node = async () => JSON.parse(await lab.rackwake('node list --json'))[0];
  const isOver = async () => {
    const { reservation, last_error, driver_info } = (await node()) ?? {};
    return Boolean(!reservation && (last_error || driver_info?.ipmi_password));
  };
  await expect.poll(isOver, { timeout: 600_000, interval: 10_000 }).toBe(true);
  const { uuid, ...enrolled } = await node();
  expect(enrolled).toMatchObject({
    provision_state: 'enroll',
    last_error: null,
    driver_info: { ipmi_address: '127.0.0.1', ipmi_username: 'ops' },
  });
  const values = await valuesOf(lab, uuid);
  expect(values).toMatchObject({ 'ipmi/enabled': true, 'ipmi/macaddr': '52:54:00:77:0b:0c', 'ipmi/ipsrc': 'static' });
  expect(values['ipmi/password']).not.toBe('Fleet-secret1');
  expect((await logIn(lab.net, INNER_PORT, 'ops', values['ipmi/password'])).status).toBe(0);
});
