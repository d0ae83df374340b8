import * as z from 'zod';
import type { PowerState } from '../../model/node.ts';
import { upstream } from '../../model/problem.ts';
import { bodyOf } from './exchange.ts';
import type { Session } from './session.ts';

/** The first that has the event. */
const VERSION = { 'openstack-api-version': 'compute 2.76', 'x-openstack-nova-api-version': '2.76' };
const verdicts = z.object({ events: z.array(z.object({ code: z.number() })) });

/** An instance that Nova does not know is no failure: allocations and other clients set `instance_uuid` too. */
export async function sendPowerUpdate(nova: Session, server_uuid: string, state: PowerState): Promise<void> {
  const events = [{ name: 'power-update', server_uuid, tag: state === 'power on' ? 'POWER_ON' : 'POWER_OFF' }];
  // Without its version the path would get a 404, which reads as an unknown instance.
  const root = /\/v2(\.1)?(\/|$)/.test(new URL(await nova.endpoint()).pathname) ? '' : '/v2.1';
  const answer = await nova.request(`${root}/os-server-external-events`, {
    method: 'POST',
    headers: VERSION,
    json: { events },
  });
  if (answer.status === 404) return;
  const refused = bodyOf(verdicts, answer).events.find(({ code }) => code >= 400 && code !== 404);
  if (refused) throw upstream(`Nova refused the event with the code ${refused.code}.`);
}
