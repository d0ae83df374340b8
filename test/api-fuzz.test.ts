import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_VERSION } from '../src/api/microversions.ts';
import { OPERATOR_ROUTES } from '../src/api/routes.ts';
import { testServer } from './support/server.ts';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const REQUESTS_PER_ROUTE = Number(process.env.FUZZ_RUNS ?? 25);

const UUID = '00000000-0000-4000-8000-000000000001';
const STEP = { interface: 'bios', step: 'factory_reset', args: {} };

/** One of everything, all under the same UUID, so that a path or a reference with that UUID finds its record. */
const FIXTURES = {
  chassis: {},
  nodes: { driver: 'fake-hardware', name: 'n', resource_class: 'n', network_interface: 'flat' },
  portgroups: { node_uuid: UUID, name: 'n' },
  ports: { node_uuid: UUID, address: '52:54:00:00:00:01' },
  'volume/connectors': { node_uuid: UUID, type: 'iqn', connector_id: 'n' },
  'volume/targets': { node_uuid: UUID, volume_type: 'iscsi', boot_index: 0, volume_id: 'n' },
  allocations: { resource_class: 'other' },
  deploy_templates: { name: 'CUSTOM_A', steps: [{ ...STEP, priority: 1 }] },
  runbooks: { name: 'CUSTOM_A', steps: [{ ...STEP, order: 1 }] },
  inspection_rules: { actions: [{ op: 'log', args: ['n'] }] },
};

/** Values that some parameter takes, so that requests get past the first check. */
const PLAUSIBLE = [
  ...[UUID, UUID, UUID, 'n', 'fake-hardware', 'ipmi', 'fake', 'CUSTOM_A', '52:54:00:00:00:02', 'http://127.0.0.1:9/a'],
  ...['manage', 'provide', 'active', 'deleted', 'clean', 'service', 'rescue', 'abort', 'inspect', 'adopt', 'unhold'],
  ...[
    'power off',
    'uefi',
    'pxe',
    'cdrom',
    'led@system',
    'second_method',
    'uuid',
    'name',
    'created_at',
    'desc',
    'admin',
  ],
  ...[true, false, 0, 1, {}, ['n'], ['CUSTOM_A'], [STEP], [{ ...STEP, priority: 1 }], [{ ...STEP, order: 1 }]],
];
const AWKWARD = [
  ...[
    null,
    '',
    ' ',
    '\0',
    '\ud800',
    '%',
    '..',
    "'; --",
    'constructor',
    '__proto__',
    'toString',
    '******',
    '💥'.repeat(300),
  ],
  ...[
    -1,
    1.5,
    2 ** 31,
    2 ** 53,
    1e308,
    '99999999999999999999',
    [],
    [null],
    [[]],
    [{}],
    { constructor: 1 },
    { length: 1 },
  ],
];
const value = fc.oneof(
  { weight: 8, arbitrary: fc.constantFrom(...PLAUSIBLE) },
  { weight: 3, arbitrary: fc.constantFrom(...AWKWARD) },
  { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 2 }) },
);
const asText = (any) => (typeof any === 'string' ? any : JSON.stringify(any)).toWellFormed();

/** A value that the schema takes, most of the time, if it takes any of ours. */
function valueFor(schema) {
  const accepted = [...PLAUSIBLE, ...AWKWARD].filter((each) => schema.safeParse(each).success);
  return accepted.length > 0
    ? fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...accepted) }, { weight: 1, arbitrary: value })
    : value;
}

/** The required keys of an object's schema, and a few of the others. */
function objectFor(schema, base = {}) {
  const entries = Object.entries(schema?.shape ?? {});
  const required = entries.filter(([key, field]) => !(key in base) && !field.safeParse(undefined).success);
  const some = fc.subarray(entries, { maxLength: Math.min(2, entries.length) });
  const values = new Map(entries.map(([key, field]) => [key, valueFor(field)]));
  return some
    .chain((chosen) => fc.record(Object.fromEntries([...required, ...chosen].map(([key]) => [key, values.get(key)]))))
    .map((given) => ({ ...base, ...given }));
}

function bodyFor({ method, path, body, answer }) {
  if (!body) return fc.constant(undefined);
  if (method !== 'PATCH' || !answer || body.shape)
    return fc.oneof(
      { weight: 9, arbitrary: objectFor(body, FIXTURES[path.slice('/v1/'.length)]) },
      { weight: 1, arbitrary: value },
    );
  const operations = Object.entries(answer().shape).map(([field, schema]) =>
    fc.record({
      op: fc.constantFrom('add', 'add', 'replace', 'remove'),
      path: fc
        .constantFrom('', '', '', '/0', '/-', '/a', '/0/args', '/constructor')
        .map((below) => `/${field}${below}`),
      value: valueFor(schema),
    }),
  );
  return fc.array(fc.oneof(...operations), { maxLength: 2 });
}

const requestFor = (route) =>
  fc.record({
    params: fc.array(fc.oneof({ weight: 5, arbitrary: fc.constant(UUID) }, { weight: 1, arbitrary: value }), {
      minLength: 2,
      maxLength: 2,
    }),
    query: objectFor(route.query),
    body: bodyFor(route),
    version: fc.oneof(fc.constant(MAX_VERSION), fc.constant(MAX_VERSION), fc.integer({ min: 1, max: MAX_VERSION })),
  });

test('no request to any route gets a 500', async () => {
  const { call } = await testServer({ 'DEFAULT.log_level': 'error' });
  const restore = async () => {
    for (const [path, fields] of Object.entries(FIXTURES)) await call('POST', `/v1/${path}`, { uuid: UUID, ...fields });
  };
  await restore();
  const [failures, reached] = [[], new Set()];
  for (const [index, route] of OPERATOR_ROUTES.entries()) {
    for (const { params, query, body, version } of fc.sample(requestFor(route), {
      seed: SEED + index,
      numRuns: REQUESTS_PER_ROUTE,
    })) {
      const search = new URLSearchParams(Object.entries(query).map(([key, each]) => [key, asText(each)]));
      const path = `${route.path.replace(/:\w+/g, () => encodeURIComponent(asText(params.shift())))}?${search}`;
      const { status } = await call(route.method, path, body, {
        version: `1.${version}`,
        headers: { accept: 'application/json' },
      });
      if (status >= 500) failures.push(`${status} for 1.${version} ${route.method} ${path} ${JSON.stringify(body)}`);
      if (status < 300) reached.add(route);
      if (status < 300 && route.method === 'DELETE') await restore();
    }
  }
  expect(failures).toEqual([]);
  // The requests must be good enough to get past validation, or the test would show nothing.
  expect(reached.size).toBeGreaterThan(0.6 * OPERATOR_ROUTES.length);
}, 600_000);
