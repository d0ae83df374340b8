import * as z from 'zod';
import type { HardwareType } from '../../drivers/family.ts';
import { implementation } from '../../drivers/implementations.ts';
import { printable } from '../../model/json.ts';
import { INTERFACE_KINDS } from '../../model/node.ts';
import { commaList, flag, jsonObject } from '../../model/parse.ts';
import { invalid, notFound } from '../../model/problem.ts';
import { LOGICAL_DISK_PROPERTIES } from '../../model/raid.ts';
import type { Reply, Request, Route, View } from '../route.ts';
import { METHODS, route, since } from '../route.ts';
import { passthruQuery } from './nodes/passthru.ts';
import { interfaceSince } from './nodes/resource.ts';
import { linksTo } from './resource.ts';

const INTERFACES_SINCE = 30;
const fields = since(77, commaList.optional());

function typeOf({ services, param }: Request): HardwareType {
  const type = services.hardwareTypes.get(param('driver'));
  if (!type) throw notFound(`No hardware type "${printable(param('driver'), 80)}" is enabled.`);
  return type;
}

function render(view: View, name: string, type: HardwareType, inDetail: boolean, chosen?: readonly string[]): object {
  const { version, services } = view;
  // The first kinds came to drivers one microversion before they came to nodes.
  const kinds = INTERFACE_KINDS.filter(
    (kind) => version >= (interfaceSince(kind) <= 31 ? INTERFACES_SINCE : interfaceSince(kind)),
  );
  const interfaces = kinds.flatMap((kind) => [
    [`default_${kind}_interface`, type[kind][0]],
    [`enabled_${kind}_interfaces`, type[kind]],
  ]);
  const all: Record<string, unknown> = {
    name,
    hosts: services.cluster.members.filter(({ drivers }) => drivers.includes(name)).map(({ hostname }) => hostname),
    ...(version >= 14 && { properties: linksTo(view, `drivers/${name}/properties`) }),
    ...(version >= INTERFACES_SINCE && { type: 'dynamic' }),
    ...((inDetail || chosen) && Object.fromEntries(interfaces)),
  };
  const unknown = chosen?.find((field) => !Object.hasOwn(all, field));
  if (unknown) throw invalid(`Field "${printable(unknown, 80)}" is not a field of drivers.`);
  const shown = chosen ? Object.fromEntries(chosen.map((field) => [field, all[field]])) : all;
  return { ...shown, links: linksTo(view, `drivers/${name}`) };
}

export const DRIVER_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/v1/drivers',
    summary: 'List the hardware types',
    rule: 'baremetal:driver:get',
    query: z.strictObject({
      type: since(INTERFACES_SINCE, z.enum(['classic', 'dynamic']).optional()),
      detail: since(INTERFACES_SINCE, flag.optional()),
      fields,
    }),
    answer: () => z.object({ drivers: z.array(jsonObject) }),
    async handle(request): Promise<Reply> {
      const { type, detail = false, fields: chosen } = request.query;
      if (detail && chosen) throw invalid("Can't specify ?detail=True and fields in the same request.");
      const types = type === 'classic' ? [] : [...request.services.hardwareTypes];
      return { body: { drivers: types.map(([name, each]) => render(request, name, each, detail, chosen)) } };
    },
  }),

  route({
    method: 'GET',
    path: '/v1/drivers/:driver',
    summary: 'Show a hardware type',
    rule: 'baremetal:driver:get',
    query: z.strictObject({ fields }),
    answer: () => jsonObject,
    handle: async (request) => ({
      body: render(request, request.param('driver'), typeOf(request), true, request.query.fields),
    }),
  }),

  route({
    method: 'GET',
    path: '/v1/drivers/:driver/properties',
    summary: "List the driver_info keys of a hardware type's default interfaces",
    rule: 'baremetal:driver:get_properties',
    answer: () => z.record(z.string(), z.string()),
    async handle(request): Promise<Reply> {
      const type = typeOf(request);
      return {
        body: Object.assign({}, ...INTERFACE_KINDS.map((kind) => implementation(kind, type[kind][0] ?? '').properties)),
      };
    },
  }),

  route({
    method: 'GET',
    path: '/v1/drivers/:driver/raid/logical_disk_properties',
    summary: 'List what a logical disk of a RAID configuration may say',
    since: 12,
    before: 'wrong-version',
    rule: 'baremetal:driver:get_raid_logical_disk_properties',
    answer: () => z.record(z.string(), z.string()),
    async handle(request): Promise<Reply> {
      typeOf(request);
      return { body: LOGICAL_DISK_PROPERTIES };
    },
  }),

  // No hardware type, here or in Ironic, has a vendor method that needs no node. Clients still ask.
  route({
    method: 'GET',
    path: '/v1/drivers/:driver/vendor_passthru/methods',
    summary: "List a hardware type's own vendor methods",
    rule: 'baremetal:driver:vendor_passthru',
    answer: () => jsonObject,
    async handle(request): Promise<Reply> {
      typeOf(request);
      return { body: {} };
    },
  }),

  ...METHODS.map((method) =>
    route({
      method,
      path: '/v1/drivers/:driver/vendor_passthru',
      summary: "Call one of a hardware type's own vendor methods",
      rule: 'baremetal:driver:vendor_passthru',
      query: passthruQuery,
      async handle(request): Promise<Reply> {
        typeOf(request);
        throw invalid(
          `No handler for method ${printable(request.query.method, 80)}. Vendor methods are called on a node.`,
        );
      },
    }),
  ),
];
