import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../../../test/support/programs.ts';
import { settingsOf } from '../../../test/support/server.ts';
import { NODE } from '../../api/ironic/nodes/resource.ts';
import { callerOf, parseGrant } from '../../model/caller.ts';
import { DEFAULT_RULES } from './defaults.ts';
import { parsePolicyFile } from './file.ts';
import { createPolicy, doubtsAbout } from './policy.ts';

const accessOf = (grant, file = '', settings = {}) =>
  createPolicy(settingsOf(settings), parsePolicyFile(file, 'policy.yaml'))(callerOf('ana', parseGrant(grant)));

test.each([
  ['', 'reader', {}, true],
  ['!', 'admin', {}, false],
  ['role:Reader', 'ADMIN', {}, true],
  ['role:admin', 'member', {}, false],
  ['@ or @ and !', 'reader', {}, true],
  ['(@ OR @) AND !', 'reader', {}, false],
  ['not ! and not not @', 'reader', {}, true],
  ['((project_id:%(node.owner)s))', 'reader@blue', { 'node.owner': 'blue' }, true],
  ['project_id:%(node.owner)s', 'reader', { 'node.owner': null }, false],
  ['project_id:%(node.owner)s', 'reader', { 'node.owner': 'None' }, false],
  ['project_id:%(node.owner)s', 'reader', {}, false],
  ['project_id:%(constructor)s', 'reader', {}, false],
  ['project_id:None and user_id:ana', 'reader', {}, true],
  ['system_scope:all', 'admin@all', {}, false],
  ["'True':%(runbook.public)s", 'reader', { 'runbook.public': true }, true],
  ['True:%(runbook.public)s', 'reader', { 'runbook.public': false }, false],
  ['rule:unheard_of', 'admin', {}, false],
  [[['role:admin', 'role:other'], ['role:reader']], 'reader', {}, true],
  [[['role:reader', 'role:other']], 'reader', {}, false],
  [[[]], 'admin', {}, false],
])('%j for %s on %j is %s', (rule, grant, target, expected) => {
  expect(accessOf(grant, JSON.stringify({ rule }, null, '\t')).allows('rule', target)).toBe(expected);
});

test.each([
  ['a: "role:x and"', 'the rule "a" is wrong: it ends where a check should follow'],
  ['a: "(role:x"', 'a "(" is never closed'],
  ['a: "role:x)"', 'a ")" closes nothing'],
  ['a: "role:x role:y"', '"and" or "or" is missing before "role:y"'],
  ['a: admin', '"admin" is not a check'],
  ['a: "project_id:%(node.owner)"', 'broken placeholder'],
  ['a: "http://127.0.0.1/check"', 'not supported'],
  ['a:', 'must be text in quotes'],
  ['a: @', 'not valid YAML or JSON'],
  ['- a', 'must map rule names to rules'],
  [`a: "${'('.repeat(10_000)}"`, 'nested more than 100 deep'],
  ['a: rule:b\nb: not rule:a', 'depends on itself: a -> b -> a'],
])('bad policy file %# is refused', (file, cause) => {
  expect(() => accessOf('admin', file)).toThrow(cause);
});

test('an unquoted "!" denies, though YAML reads it as an empty text', () => {
  expect(accessOf('admin', 'baremetal:node:delete: !\n').allows('baremetal:node:delete')).toBe(false);
});

test('a file of comments changes nothing, and an unknown rule denies', () => {
  const access = accessOf('admin', '#"baremetal:node:delete": "!"\n');
  expect([access.allows('baremetal:node:delete'), access.allows('baremetal:node:other')]).toEqual([true, false]);
});

test('overriding a rule overrides those that were split from it', () => {
  const access = accessOf('admin', '"baremetal:node:update": "!"\n"baremetal:node:update:name": "@"');
  expect(['owner', 'name'].map((field) => access.allows(`baremetal:node:update:${field}`))).toEqual([false, true]);
});

test.each([
  ['admin@blue', 'driver:get', { 'oslo_policy.enforce_scope': false }, false],
  ['service@service', 'node:list_all', { 'DEFAULT.rbac_service_role_elevated_access': true }, false],
  ['admin@blue', 'node:create:self_owned_node', { 'api.project_admin_can_manage_own_nodes': false }, true],
])('for %s, %s turns on %j', (grant, rule, settings, byDefault) => {
  const allows = (values) => accessOf(grant, '"baremetal:driver:get": "@"', values).allows(`baremetal:${rule}`);
  expect([allows({}), allows(settings)]).toEqual([byDefault, !byDefault]);
});

test('misspelt names are pointed out', () => {
  expect(doubtsAbout(parsePolicyFile('"baremetal:nod:get": "rule:ops or rule:opps"\nops: "role:ops"', ''))).toEqual([
    'Nothing asks for these rules, so they have no effect: baremetal:nod:get',
    'These rules are not defined, so they never hold: opps',
  ]);
});

test('every rule that the source names has a default', () => {
  const sources = readdirSync(join(CHECKOUT, 'src'), { recursive: true }).filter((file) =>
    /(?<!\.test)\.ts$/.test(file),
  );
  const named = sources.flatMap(
    (file) =>
      readFileSync(join(CHECKOUT, 'src', file), 'utf8').match(/(?<=')(baremetal|rackwake)(:\w+){2,}(?=')/g) ?? [],
  );
  const ofFields = Object.values(NODE.fields).flatMap(({ rule }) => (typeof rule === 'string' ? [rule] : []));
  expect([...named, ...ofFields].filter((rule) => !DEFAULT_RULES.has(rule))).toEqual([]);
});
