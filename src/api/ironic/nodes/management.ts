import * as z from 'zod';
import { MEDIA_TYPES } from '../../../drivers/interfaces.ts';
import { commaList, flag, httpUrl } from '../../../model/parse.ts';
import {
  attachImage,
  detachImages,
  indicatorNamed,
  indicatorsOf,
  injectNmi,
  managementOf,
  mediaOf,
  setBootDevice,
  setIndicator,
} from '../../../provisioning/management.ts';
import type { Route } from '../../route.ts';
import { commandRoute, readRoute, writeRoute } from '../records.ts';
import { LINKS, linksTo } from '../resource.ts';
import { callOf, jobOf, NODE } from './resource.ts';

const INDICATORS_SINCE = 63;
const mediaTypes = z.array(z.enum(MEDIA_TYPES));

export const NODE_MANAGEMENT_ROUTES: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/management/boot_device',
    summary: "Ask a node's BMC for its boot device",
    callsBmc: true,
    rule: 'baremetal:node:get_boot_device',
    answer: () => z.object({ boot_device: z.string().nullable(), persistent: z.boolean().nullable() }),
    async handle(node, request) {
      const call = callOf(node, request);
      return { body: await managementOf(call, 'read the boot device of').getBootDevice(call) };
    },
  }),

  commandRoute(NODE, {
    method: 'PUT',
    path: '/management/boot_device',
    summary: "Set a node's boot device",
    rule: 'baremetal:node:set_boot_device',
    body: z.strictObject({ boot_device: z.string().max(255), persistent: flag.nullish() }),
    command: (node, request) =>
      setBootDevice(callOf(node, request), request.body.boot_device, request.body.persistent ?? false),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/management/boot_device/supported',
    summary: "List a node's boot devices",
    rule: 'baremetal:node:get_boot_device',
    answer: () => z.object({ supported_boot_devices: z.array(z.string()) }),
    handle: (node, { services }) => ({
      body: { supported_boot_devices: services.interfacesOf(node).management.bootDevices },
    }),
  }),

  commandRoute(NODE, {
    method: 'PUT',
    path: '/management/inject_nmi',
    summary: 'Send a node a non-maskable interrupt',
    since: 29,
    rule: 'baremetal:node:inject_nmi',
    command: (node, request) => injectNmi(callOf(node, request)),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/management/indicators',
    summary: "List a node's indicators",
    callsBmc: true,
    since: INDICATORS_SINCE,
    rule: 'baremetal:node:get_indicator_state',
    answer: () =>
      z.object({
        indicators: z.array(
          z.object({
            name: z.string(),
            component: z.string(),
            readonly: z.boolean(),
            states: z.array(z.string()),
            links: LINKS,
          }),
        ),
      }),
    async handle(node, request) {
      const call = callOf(node, request);
      const indicators = (await indicatorsOf(call).list(call)).map((indicator) => ({
        ...indicator,
        component: indicator.name.split('@').at(-1),
        links: linksTo(request, `nodes/${request.param('node')}/management/indicators/${indicator.name}`),
      }));
      return { body: { indicators } };
    },
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/management/indicators/:indicator',
    summary: "Read one of a node's indicators",
    callsBmc: true,
    since: INDICATORS_SINCE,
    rule: 'baremetal:node:get_indicator_state',
    answer: () => z.object({ state: z.string() }),
    async handle(node, request) {
      const call = callOf(node, request);
      const { name } = await indicatorNamed(call, request.param('indicator'));
      return { body: { state: await indicatorsOf(call).get(call, name) } };
    },
  }),

  commandRoute(NODE, {
    method: 'PUT',
    path: '/management/indicators/:indicator',
    summary: "Set one of a node's indicators",
    since: INDICATORS_SINCE,
    rule: 'baremetal:node:set_indicator_state',
    body: z.strictObject({ state: z.string().toLowerCase() }),
    command: (node, request) => setIndicator(callOf(node, request), request.param('indicator'), request.body.state),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/vmedia',
    summary: "List a node's virtual drives",
    callsBmc: true,
    since: 93,
    rule: 'baremetal:node:vmedia:get',
    answer: () =>
      z.array(z.object({ media_types: z.array(z.string()), inserted: z.boolean(), image: z.string().nullable() })),
    async handle(node, request) {
      const call = callOf(node, request);
      return { body: await mediaOf(call).list(call) };
    },
  }),

  writeRoute(NODE, {
    method: 'POST',
    path: '/vmedia',
    summary: 'Attach an image to a node as a virtual drive',
    since: 89,
    rule: 'baremetal:node:vmedia:attach',
    body: z.strictObject({
      device_type: z.string().toLowerCase().pipe(z.enum(MEDIA_TYPES)),
      image_url: httpUrl,
      image_download_source: z.enum(['http', 'local', 'swift']).nullish(),
    }),
    write: (tx, node, request) =>
      attachImage(jobOf(tx, node, request), request.body.device_type, request.body.image_url),
  }),

  writeRoute(NODE, {
    method: 'DELETE',
    path: '/vmedia',
    summary: "Empty some or all of a node's virtual drives",
    since: 89,
    rule: 'baremetal:node:vmedia:detach',
    query: z.strictObject({ device_types: commaList.pipe(mediaTypes).optional() }),
    body: z.strictObject({ device_types: mediaTypes.nullish() }),
    write(tx, node, request): Promise<void> {
      const named = [...(request.query.device_types ?? []), ...(request.body.device_types ?? [])];
      return detachImages(jobOf(tx, node, request), named.length > 0 ? [...new Set(named)] : [...MEDIA_TYPES]);
    },
  }),
];
