import { expect, test } from 'vitest';
import { sendPowerUpdate } from '../src/integrations/openstack/nova.ts';
import { Session } from '../src/integrations/openstack/session.ts';
import { powerSync } from '../src/provisioning/periodic/power-sync.ts';
import { standInCloud } from './support/openstack.ts';
import { ON_LOOPBACK, settingsOf, testServer } from './support/server.ts';
import { simulatedNode } from './support/simulated.ts';

test("Nova hears how an instance's power ends up, whoever changed it, and its being down holds nothing up", async () => {
  const cloud = await standInCloud();
  const settings = { ...ON_LOOPBACK, ...cloud.settings('nova'), 'conductor.force_power_state_during_sync': false };
  const { ok, settled, patch, services, machine } = await simulatedNode(await testServer(settings));
  const power = (target) => ok('PUT', '/v1/nodes/n/states/power', { target }).then(() => settled('n'));
  const instance = crypto.randomUUID();
  await power('power on');
  await patch('n', 'add', '/instance_uuid', instance);
  for (const target of ['power off', 'rebooting']) await power(target);
  await machine.powerOff();
  await powerSync(services).round(new AbortController().signal);
  const events = ['POWER_OFF', 'POWER_ON', 'POWER_OFF'].map((tag) => ({
    name: 'power-update',
    server_uuid: instance,
    tag,
  }));
  await expect.poll(() => cloud.events).toEqual(events);

  cloud.fault = () => 'silence';
  expect(await power('power on')).toMatchObject({ power_state: 'power on', last_error: null });
});

test.each(['', '/v2.1/', '/v2.1/id-of-service'])("Nova's endpoint may end in '%s'", async (ending) => {
  const cloud = await standInCloud();
  const { nova } = settingsOf({ ...cloud.settings('nova'), 'nova.endpoint_override': `${cloud.url}/nova${ending}` });
  await sendPowerUpdate(new Session('nova', nova), crypto.randomUUID(), 'power on');
  expect(cloud.events).toHaveLength(1);
});
