import fc from 'fast-check';
import { expect, test } from 'vitest';
import { aNode } from '../../../test/support/records.ts';
import { parse } from '../parse.ts';
import { Problem } from '../problem.ts';
import { applyRule } from './engine.ts';
import { actions, conditions, RULE_DEFAULTS } from './rule.ts';
import { nodeForRules } from './writable.ts';

const MAC = '52:54:00:00:00:01';
const inventory = {
  cpu: { count: 32, flags: ['vmx', 'aes'] },
  disks: [{ size: 1 }, { size: 9 }],
  vendor: 'Dell Inc.',
  trap: '{node.driver}',
  bmc_password: 'hunter2',
  nothing: null,
};
const start = {
  node: nodeForRules(aNode({ extra: { list: [1], word: 'a' }, traits: ['CUSTOM_A'], secrets: 'sealed' })),
  ports: [{ uuid: '11111111-1111-4111-8111-111111111111', address: MAC, extra: { a: 1 }, pxe_enabled: false }],
  plugin_data: { a: { b: 1 } },
  notes: [],
  calls: [],
};

const op = (name, ...args) => ({ op: name, args });
const apply = (rule) =>
  applyRule(
    {
      ...RULE_DEFAULTS,
      ...rule,
      label: 'r',
      conditions: parse(conditions, rule.conditions ?? [], ''),
      actions: parse(actions, rule.actions ?? [op('log', 'x')], ''),
    },
    start,
    inventory,
    'always',
  );
const filled = (value) => apply({ actions: [op('set-attribute', '/extra/x', value)] }).node.extra.x;

const sizes = (multiple) => ({ ...op('gt', '{item[size]}', 5), loop: '{inventory[disks]}', multiple });

test.each([
  [op('eq', '{inventory[cpu][count]}', 32, '32'), true],
  [op('eq', 1, 1, 2), false],
  [op('eq', [1, 2]), false],
  [op('eq', { a: 1, b: 2 }, { b: 2, a: 1 }), true],
  [op('lt', 4, '{inventory[cpu][count]}', 100), true],
  [{ op: 'lt', args: { values: [4, 32], force_strings: true } }, false],
  [op('lt', [32, 4], true), true],
  [op('gt', '{inventory[missing]}', -1), false],
  [op('is-empty', []), true],
  [op('is-empty', 0), false],
  [op('is-none', '{inventory[nothing][deeper]}'), true],
  [op('is-none', ''), false],
  [op('is-true', 'Yes'), true],
  [op('is-true', 2), true],
  [op('is-true', '{node.auto_discovered}'), false],
  [op('is-false', null), true],
  [op('is-false', 'maybe'), false],
  [op('in-net', '192.0.2.255', '192.0.2.0/24'), true],
  [op('in-net', '192.0.3.0', '192.0.2.0/24'), false],
  [op('in-net', '2001:db8::1%eth0', '2001:DB8::/32'), true],
  [op('in-net', '::1', '0.0.0.0/0'), false],
  [op('in-net', null, '::/0'), false],
  [op('one-of', 'vmx', '{inventory[cpu][flags]}'), true],
  [op('one-of', 'svm', ['vmx']), false],
  [op('matches', '{inventory[vendor]}', 'Dell|HPE'), false],
  [op('matches', '{inventory[vendor]}', '(?i)\\Ade(?P<l>l)(?P=l) \\w{,3}\\.\\Z'), true],
  [op('contains', '{inventory[cpu][count]}', '\\d{2}'), true],
  [op('contains', '{inventory[bmc_password]}', 'hunter'), false],
])('%j is %s, and the opposite when inverted', (condition, holds) => {
  const inverted = { ...condition, op: `!${condition.op}` };
  expect([condition, inverted].map((each) => Boolean(apply({ conditions: [each] })))).toEqual([holds, !holds]);
});

test('multiple says which rounds of a loop count', () => {
  const results = [undefined, 'any', 'all', 'first', 'last'].map((each) => apply({ conditions: [sizes(each)] }));
  expect(results.map(Boolean)).toEqual([true, true, false, false, true]);
});

test.each([
  ['{inventory[cpu][count]}', 32],
  ['{inventory.cpu.count!s}', '32'],
  ['{node.driver}/{inventory[disks][1][size]}/{inventory[nothing]}', 'fake-hardware/9/None'],
  [{ '{inventory[cpu][flags][0]}': ['{plugin_data[a][b]}'] }, { vmx: [1] }],
  ['{{node.driver}}', '{node.driver}'],
  ['{"a": {"b": "{inventory[vendor]}"}}', '{"a": {"b": "Dell Inc."}}'],
  ['p{a}ss{', 'p{a}ss{'],
  ['{inventory[trap]}', '{node.driver}'],
])('%j is filled as %j', (template, value) => {
  expect(filled(template)).toEqual(value);
});

test.each(['node.secrets', 'node.agent', 'node.constructor', 'inventory.__proto__', 'inventory[disks].length'])(
  '{%s} leads nowhere',
  (field) => expect(() => filled(`{${field}}`)).toThrow(/There is nothing at/),
);

test("a loop's items are filled once", () => {
  const loop = [{ path: 'extra.x', value: '{inventory[trap]}' }];
  const { node } = apply({ actions: [{ ...op('set-attribute', '{item[path]}', '{item[value]}'), loop }] });
  expect(node.extra.x).toBe('{node.driver}');
});

test('actions change a copy of the draft', () => {
  const before = structuredClone(start);
  const { node, ports, plugin_data } = apply({
    actions: [
      op('extend-attribute', '/extra/list', 1, true),
      op('extend-attribute', '/extra/list', 2),
      op('del-attribute', '/extra/word'),
      op('del-attribute', '/extra/no/such'),
      op('set-attribute', '/extra/a~1b/constructor', 1),
      op('set-attribute', 'automated_clean', 'no'),
      ...['a', 'b', 'c'].map((name) => op('set-capability', name, 1)),
      op('set-capability', 'a', true),
      op('unset-capability', 'b'),
      op('add-trait', 'CUSTOM_B'),
      op('remove-trait', 'CUSTOM_A'),
      op('extend-plugin-data', 'a.list', 1),
      op('unset-plugin-data', 'a.b'),
      op('extend-port-attribute', start.ports[0].uuid, '/extra/list', 1),
      op('del-port-attribute', MAC, '/extra/a'),
      op('del-port-attribute', MAC, '/pxe_enabled'),
    ],
  });
  expect(node.extra).toEqual({ list: [1, 2], 'a/b': { constructor: 1 } });
  expect(node).toMatchObject({
    automated_clean: false,
    traits: ['CUSTOM_B'],
    properties: { capabilities: 'a:True,c:1' },
  });
  expect([ports[0].extra, ports[0].pxe_enabled, plugin_data]).toEqual([{ list: [1] }, true, { a: { list: [1] } }]);
  expect(start).toEqual(before);
});

const rounds = [...Array(40).keys()];

test.each([
  [op('set-attribute', '/extra/__proto__/a', 1), /"__proto__" is not allowed/],
  [op('set-attribute', '/extra/word/a', 1), /"word" is not an object/],
  [op('extend-attribute', '/extra/word', 1), /not a list/],
  [op('set-attribute', '/properties', 'x'), /node.properties must be an object/],
  [op('set-capability', 'a', '{inventory[cpu][flags]}'), /no ","/],
  [op('set-port-attribute', 'eth0', '/extra/a', 1), /no port with the MAC or UUID "eth0"/],
  [{ ...op('set-plugin-data', 'a', '{plugin_data}'), loop: rounds }, /nested more than 25/],
  [{ ...op('set-plugin-data', 'a', '{plugin_data[a]}{plugin_data[a]}'), loop: rounds }, /more than 1/],
])('%j fails', (action, cause) => {
  expect(() => apply({ actions: [action] })).toThrow(cause);
  expect(() => apply({ actions: [action], sensitive: true })).toThrow(/: The cause is not shown/);
});

test('any rule is applied or refused with a Problem', () => {
  const words = ['{item}', '{node}', '{inventory[disks]}', '/extra/a', '/properties', '/name', MAC, '(', 'CUSTOM_A'];
  const value = fc.oneof({ arbitrary: fc.constantFrom(...words), weight: 3 }, fc.jsonValue({ maxDepth: 2 }));
  const operation = (...names) =>
    fc.record(
      { op: fc.constantFrom(...names), args: fc.array(value, { minLength: 1, maxLength: 3 }), loop: value },
      { requiredKeys: ['op', 'args'] },
    );
  const rule = fc.oneof(
    operation('eq', '!gt', 'in-net', 'one-of', 'matches', 'is-true').map((one) => ({ conditions: [one] })),
    operation(
      'set-attribute',
      'extend-attribute',
      'del-attribute',
      'set-port-attribute',
      'set-capability',
      'api-call',
    ).map((one) => ({ actions: [one] })),
  );
  let applied = 0;
  const tryRule = (each) => {
    try {
      if (apply(each)) applied++;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
    }
  };
  fc.assert(fc.property(rule, tryRule), { seed: 1, numRuns: 2000 });
  expect(applied).toBeGreaterThan(50);
});
