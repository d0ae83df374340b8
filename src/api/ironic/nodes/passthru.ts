import * as z from 'zod';
import { plan } from '../../../conductor/step.ts';
import type { VendorMethod } from '../../../drivers/interfaces.ts';
import { callVendorMethod } from '../../../drivers/vendor/steps.ts';
import type { JsonObject } from '../../../model/json.ts';
import { own, printable } from '../../../model/json.ts';
import { assertUnlocked } from '../../../model/lifecycle.ts';
import type { Node } from '../../../model/node.ts';
import { jsonObject, parse } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import { offer } from '../../../model/spelling.ts';
import { act } from '../../../provisioning/actions.ts';
import { assertValid } from '../../../provisioning/validation.ts';
import { nodes } from '../../../store/tables.ts';
import type { Method, Route } from '../../route.ts';
import { METHODS } from '../../route.ts';
import { readRoute, subjectOf } from '../records.ts';
import { callOf, jobOf, NODE } from './resource.ts';

export const passthruQuery = z.strictObject({ method: z.string() });

function methodNamed(methods: Readonly<Record<string, VendorMethod>>, name: string, httpMethod: Method): VendorMethod {
  const method = own(methods, name);
  if (!method) throw invalid(`No handler for method ${printable(name, 80)}. ${offer(name, Object.keys(methods))}`);
  if (!method.httpMethods.includes(httpMethod)) {
    throw invalid(`The method ${name} does not support HTTP ${httpMethod}. Use ${method.httpMethods.join(' or ')}.`);
  }
  return method;
}

/** Clients send no body with these, so the arguments may stand in the query. */
const takesQuery = (httpMethod: Method): boolean => httpMethod === 'GET' || httpMethod === 'DELETE';

/** Ironic's reference names the method in the query, and its own client in the path. */
const FORMS = [
  { path: '/vendor_passthru', named: passthruQuery },
  { path: '/vendor_passthru/:method', named: z.strictObject({}) },
] as const;

const callRoute = (httpMethod: Method, { path, named }: (typeof FORMS)[number]): Route =>
  readRoute<Node, Record<string, string>, JsonObject>(NODE, {
    method: httpMethod,
    path,
    summary: "Call a method of a node's vendor interface",
    rule: 'baremetal:node:vendor_passthru',
    callsBmc: true,
    query: takesQuery(httpMethod) ? named.catchall(z.string()) : named,
    body: httpMethod === 'GET' ? undefined : jsonObject,
    async handle(node, request) {
      const kit = request.services;
      const { method: inQuery = '', ...query } = request.query;
      const name = request.param('method') || inQuery;
      const method = methodNamed(kit.interfacesOf(node).vendor.methods, name, httpMethod);
      assertValid(kit, node, `call ${name} on`, ['vendor']);
      const args = parse(method.args, { ...query, ...request.body }, httpMethod === 'GET' ? 'query' : 'body');
      if (method.async) {
        const step = plan(callVendorMethod, { method: name, args: kit.vault.veil(args) }, { title: `Call ${name}` });
        await request.write(
          async (tx) => act(jobOf(tx, await nodes.require(tx, node.uuid), request), [step]),
          () => subjectOf(NODE, node),
        );
        return { status: 202 };
      }
      if (method.exclusive) assertUnlocked(node);
      const result = await method.run(callOf(node, request), args);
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
  ...FORMS.flatMap((form) => METHODS.map((httpMethod) => callRoute(httpMethod, form))),
];
