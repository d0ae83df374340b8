import * as z from 'zod';
import { plan } from '../../../conductor/step.ts';
import type { VendorMethod } from '../../../drivers/interfaces.ts';
import { callVendorMethod } from '../../../drivers/vendor/steps.ts';
import { own, printable } from '../../../model/json.ts';
import { assertUnlocked } from '../../../model/lifecycle.ts';
import { jsonObject, parse } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import { offer } from '../../../model/spelling.ts';
import { act } from '../../../provisioning/actions.ts';
import { assertValid } from '../../../provisioning/validation.ts';
import { nodes } from '../../../store/tables.ts';
import type { Method, Route } from '../../route.ts';
import { METHODS } from '../../route.ts';
import { readRoute, subjectOf } from '../records.ts';
import { jobOf, NODE } from './resource.ts';

export const passthruQuery = z.strictObject({ method: z.string() });

export function methodNamed(
  methods: Readonly<Record<string, VendorMethod>>,
  name: string,
  httpMethod: Method,
): VendorMethod {
  const method = own(methods, name);
  if (!method) throw invalid(`No handler for method ${printable(name, 80)}. ${offer(name, Object.keys(methods))}`);
  if (!method.httpMethods.includes(httpMethod)) {
    throw invalid(`The method ${name} does not support HTTP ${httpMethod}. Use ${method.httpMethods.join(' or ')}.`);
  }
  return method;
}

const callRoute = (httpMethod: Method): Route =>
  readRoute(NODE, {
    method: httpMethod,
    path: '/vendor_passthru',
    summary: "Call a method of a node's vendor interface",
    rule: 'baremetal:node:vendor_passthru',
    callsBmc: true,
    query: passthruQuery,
    body: httpMethod === 'GET' ? undefined : jsonObject,
    async handle(node, request) {
      const { services: kit, query } = request;
      const method = methodNamed(kit.interfacesOf(node).vendor.methods, query.method, httpMethod);
      assertValid(kit, node, `call ${query.method} on`, ['vendor']);
      const args = parse(method.args, request.body ?? {}, 'body');
      if (method.async) {
        const step = plan(
          callVendorMethod,
          { method: query.method, args: kit.vault.veil(args) },
          { title: `Call ${query.method}` },
        );
        await request.write(
          async (tx) => act(jobOf(tx, await nodes.require(tx, node.uuid), request), [step]),
          () => subjectOf(NODE, node),
        );
        return { status: 202 };
      }
      if (method.exclusive) assertUnlocked(node);
      const result = await method.run({ kit, node }, args);
      if (httpMethod !== 'GET')
        await request.write(
          async () => {},
          () => subjectOf(NODE, node),
        );
      return { body: result };
    },
  });

export const NODE_PASSTHRU_ROUTES: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/vendor_passthru/methods',
    summary: "List the methods of a node's vendor interface",
    rule: 'baremetal:node:vendor_passthru',
    handle(node, { services }) {
      const entries = Object.entries(services.interfacesOf(node).vendor.methods).map(([name, method]) => {
        const { description, async, httpMethods, exclusive } = method;
        return [
          name,
          { description, async, attach: false, http_methods: httpMethods, require_exclusive_lock: exclusive },
        ];
      });
      return { body: Object.fromEntries(entries) };
    },
  }),
  ...METHODS.map(callRoute),
];
