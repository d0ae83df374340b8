import * as z from 'zod';
import { macText } from '../../../model/mac.ts';
import { uuidText } from '../../../model/uuid.ts';
import type { Route } from '../../route.ts';
import { route } from '../../route.ts';

const networkEvent = z.strictObject({
  event: z.enum(['network.bind_port', 'network.unbind_port', 'network.delete_port']),
  port_id: uuidText,
  mac_address: macText,
  status: z.string(),
  device_id: uuidText.nullish(),
  'binding:host_id': uuidText.nullish(),
  'binding:vnic_type': z.string().nullish(),
});

/** Neutron reports here what became of its ports. As in Ironic, nothing waits for that, so it is only logged. */
export const EVENTS_ROUTE: Route = route({
  method: 'POST',
  path: '/v1/events',
  summary: 'Report events of the network service',
  since: 54,
  status: 204,
  rule: 'baremetal:events:post',
  body: z.strictObject({ events: z.array(networkEvent).min(1) }),
  async handle({ body: { events }, services }) {
    services.log.debug({ events }, 'The network service reported events');
    return {};
  },
});
