import { expect, test } from 'vitest';
import { PUBLIC } from '../src/api/route.ts';
import { OPERATOR_ROUTES } from '../src/api/routes.ts';
import { DEFAULT_RULES } from '../src/auth/policy/defaults.ts';
import { guardedServer } from './support/logins.ts';
import { NO_LOGIN, RECORDS, WHO_MAY } from './support/who-may.ts';

const ROLES = ['reader', 'member', 'manager', 'admin'];
const PROJECTS = [null, 'owner', 'lessee', 'stranger'];

const OTHER_PARAMETERS = {
  address: '10.0.0.1',
  driver: 'fake-hardware',
  event: '00000000-0000-4000-8000-000000000000',
  trait: 'CUSTOM_A',
};
const HOLDERS = {
  node: { owner: 'owner', lessee: 'lessee' },
  allocation: { owner: 'owner' },
  runbook: { owner: 'owner' },
};

const nameOf = ({ method, path }) => `${method} ${path}`;

test('every route has a line in the table, and rules that the policy has', () => {
  expect(OPERATOR_ROUTES.map(nameOf).filter((name) => !WHO_MAY[name])).toEqual([]);
  const rules = OPERATOR_ROUTES.flatMap(({ rule }) => rule);
  expect(rules.filter((rule) => rule !== PUBLIC && !DEFAULT_RULES.has(rule))).toEqual([]);
});

/** Makes the records that a route names. */
async function stage(admin, { method, path }) {
  const ids = [];
  const make = async (kind, more = {}) => {
    const [collection, fields] = RECORDS[kind];
    const { uuid } = await admin.ok('POST', collection, { ...fields(ids[0]), ...HOLDERS[kind], ...more });
    ids.push(uuid);
    return uuid;
  };
  const node = await make('node', { resource_class: 'small' });
  if (path.endsWith('/allocation')) {
    await admin.move(node, 'manage', 'adopt');
    await admin.ok('PUT', `/v1/nodes/${node}/maintenance`, {});
    await make('allocation', { node, resource_class: 'small' });
  }
  let url = path.replace(':node', node) + (path.endsWith('/vendor_passthru') ? '?method=absent' : '');
  for (const [parameter, name] of url.matchAll(/:(\w+)/g)) {
    url = url.replace(parameter, RECORDS[name] ? await make(name) : (OTHER_PARAMETERS[name] ?? 'absent'));
  }
  const [, body = method === 'GET' || method === 'DELETE' ? undefined : {}] = WHO_MAY[nameOf({ method, path })];

  /** A caller who is let in may still be told that the request makes no sense for this record. */
  return async (api) => {
    const { status, fault } = await api.call(method, url, typeof body === 'function' ? body(node) : body);
    if (status === 404 && ids.some((id) => fault.includes(`${id} could not be found`))) return 'hidden';
    return { 401: 'login', 403: 'no', 500: 'crash' }[status] ?? 'yes';
  };
}

function expected(who, project, role) {
  const word = who.split(' ')[PROJECTS.indexOf(project)];
  if (!ROLES.includes(word)) return word;
  return ROLES.indexOf(role) >= ROLES.indexOf(word) ? 'yes' : 'no';
}

test('every route answers every role as the table says', { timeout: 600_000 }, async () => {
  const server = await guardedServer();
  const callers = [];
  for (const project of PROJECTS) {
    for (const role of ROLES) callers.push({ project, role, api: await server.as(role, project) });
  }
  const roleless = await server.as('unheard-of');

  const surprises = [];
  for (const route of OPERATOR_ROUTES.filter((each) => WHO_MAY[nameOf(each)])) {
    const [who] = WHO_MAY[nameOf(route)];
    const note = (caller, wanted, got) =>
      wanted.includes(got) || surprises.push(`${nameOf(route)} as ${caller}: ${got}, not ${wanted.join(' or ')}`);
    let ask = await stage(server.admin, route);
    if (who === NO_LOGIN) {
      note('anonymous', ['yes', 'hidden'], await ask(server));
      continue;
    }
    note('anonymous', ['login'], await ask(server));
    if (DEFAULT_RULES.get(route.rule) !== '@') note('an unknown role', ['no', 'hidden'], await ask(roleless));
    // Only a deletion takes the record away from the next caller. The rest ask together, which is quicker.
    const together = route.method === 'DELETE' ? [] : await Promise.all(callers.map(({ api }) => ask(api)));
    for (const [at, { project, role, api }] of callers.entries()) {
      const got = together[at] ?? (await ask(api));
      note(`${project ?? 'system'} ${role}`, [expected(who, project, role)], got);
      if (got === 'yes' && route.method === 'DELETE') ask = await stage(server.admin, route);
    }
  }
  expect(surprises).toEqual([]);
});
