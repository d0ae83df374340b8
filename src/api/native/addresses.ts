import * as z from 'zod';
import type { Assignment } from '../../model/address.ts';
import type { Ipv4 } from '../../model/ipv4.ts';
import { formatIpv4, ipv4Text } from '../../model/ipv4.ts';
import { macText } from '../../model/mac.ts';
import { integer, parse } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import { reserveAddress, unreserveAddress } from '../../networking/addresses.ts';
import { addresses } from '../../store/tables.ts';
import type { Reply, Route, Subject } from '../route.ts';
import { route } from '../route.ts';

const render = ({ address, kind, mac, expires_at }: Assignment): object => ({
  address: formatIpv4(address),
  kind,
  mac,
  expires_at: expires_at === null ? null : timestamp(expires_at),
});

const subjectOf = (address: Ipv4): Subject => ({ kind: 'address', id: formatIpv4(address) });

export const ADDRESS_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/addresses',
    summary: 'List reservations and leases, by address',
    rule: 'rackwake:address:get',
    query: z.strictObject({
      mac: macText.optional(),
      after: ipv4Text.optional(),
      limit: integer(1, 1000).default(1000),
    }),
    async handle({ services, query: { mac, after = -1, limit } }): Promise<Reply> {
      const found = await addresses.list(
        services.store.read,
        { mac, address: { between: [after + 1, 2 ** 32] } },
        { sortBy: 'address', limit },
      );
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
      const address = parse(ipv4Text, param('address'), 'address');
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
      const address = parse(ipv4Text, param('address'), 'address');
      await write(
        (tx) => unreserveAddress(tx, address),
        () => subjectOf(address),
      );
      return {};
    },
  }),
];
