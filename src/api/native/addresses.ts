import * as z from 'zod';
import type { Assignment } from '../../model/address.ts';
import type { Ip } from '../../model/ip.ts';
import { formatIp, ipText } from '../../model/ip.ts';
import { macText } from '../../model/mac.ts';
import { integer, parse } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import { listAssignments, reserveAddress, unreserveAddress } from '../../networking/addresses.ts';
import type { Reply, Route, Subject } from '../route.ts';
import { route } from '../route.ts';

const render = ({ address, kind, mac, expires_at }: Assignment): object => ({
  address: formatIp(address),
  kind,
  mac,
  expires_at: expires_at === null ? null : timestamp(expires_at),
});

const subjectOf = (address: Ip): Subject => ({ kind: 'address', id: formatIp(address) });

export const ADDRESS_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/addresses',
    summary: 'List reservations and leases, by address',
    rule: 'rackwake:address:get',
    query: z.strictObject({
      mac: macText.optional(),
      after: ipText.optional(),
      limit: integer(1, 1000).default(1000),
    }),
    async handle({ services, query }): Promise<Reply> {
      const found = await listAssignments(services.store.read, query);
      return { body: { addresses: found.map(render) } };
    },
  }),

  route({
    method: 'PUT',
    path: '/api/addresses/:address',
    summary: 'Reserve an address for a MAC',
    rule: 'rackwake:address:update',
    body: z.strictObject({ mac: macText }),
    async handle({ services, body, param, write }): Promise<Reply> {
      const address = parse(ipText, param('address'), 'address');
      return {
        body: render(
          await write(
            (tx) => reserveAddress(tx, services.subnets, address, body.mac),
            () => subjectOf(address),
          ),
        ),
      };
    },
  }),

  route({
    method: 'DELETE',
    path: '/api/addresses/:address',
    summary: 'End a reservation',
    rule: 'rackwake:address:update',
    status: 204,
    async handle({ param, write }): Promise<Reply> {
      const address = parse(ipText, param('address'), 'address');
      await write(
        (tx) => unreserveAddress(tx, address),
        () => subjectOf(address),
      );
      return {};
    },
  }),
];
