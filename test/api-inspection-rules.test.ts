import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { NODE_FIELDS, PORT_FIELDS } from '../src/model/inspection/writable.ts';
import { inspectionRules } from '../src/store/inspection.ts';
import { nodes } from '../src/store/tables.ts';
import { agentReport, BOOT_MAC, inspectionBench, SECOND_MAC } from './support/inspection.ts';
import { scratch } from './support/scratch.ts';

const RULES = '/v1/inspection_rules';
const op = (name, ...args) => ({ op: name, args });
const set = (path, value) => op('set-attribute', path, value);
const actions = [set('/extra/a', 1)];

describe('the API', () => {
  test('has every route at 1.96 and none at 1.95', async () => {
    const { call, rule } = await inspectionBench();
    const one = `${RULES}/${(await rule({ actions })).uuid}`;
    const statuses = async (version) => {
      const requests = [
        ['GET', RULES],
        ['GET', one],
        ['POST', RULES, { actions }],
        ['PATCH', one, []],
        ['DELETE', one],
        ['DELETE', RULES],
      ];
      const seen = [];
      for (const [method, path, body] of requests) seen.push((await call(method, path, body, { version })).status);
      return seen;
    };
    expect(await statuses('1.95')).toEqual([404, 404, 405, 405, 405, 405]);
    expect(await statuses('1.96')).toEqual([200, 200, 201, 200, 204, 204]);
    expect((await call('GET', RULES)).body.inspection_rules).toEqual([]);
  });

  test('shows, lists, sorts and patches rules', async () => {
    const { ok, call, rule } = await inspectionBench();
    const conditions = [op('! is-empty', '{node.name}'), { ...op('eq', '{item}', 1), loop: [1] }];
    const made = await rule({ conditions, actions, priority: 100 });
    expect(made).toMatchObject({ description: null, phase: 'main', sensitive: false, updated_at: null });
    expect(made.conditions).toEqual([conditions[0], { ...conditions[1], multiple: 'any' }]);
    expect(made.actions).toEqual([{ ...actions[0], loop: [] }]);
    await rule({ conditions: made.conditions, actions: made.actions, priority: 20 });
    const { inspection_rules: listed } = await ok('GET', `${RULES}?sort_key=priority&phase=main`);
    expect(listed.map(({ priority }) => priority)).toEqual([20, 100]);
    expect(Object.keys(listed[0]).sort()).toEqual(['description', 'links', 'phase', 'priority', 'uuid']);
    expect((await call('GET', `${RULES}?sort_key=actions`)).status).toBe(400);
    expect((await call('POST', RULES, { uuid: made.uuid, actions })).status).toBe(409);

    const patch = (op, path, value?) => call('PATCH', `${RULES}/${made.uuid}`, [{ op, path, value }]);
    expect((await patch('replace', '/actions/0/args/1', 2)).body.actions[0].args).toEqual(['/extra/a', 2]);
    expect((await patch('remove', '/conditions')).body).toMatchObject({
      conditions: [],
      actions: [{ args: ['/extra/a', 2] }],
    });
    expect((await patch('remove', '/actions/0')).status).toBe(400);
    expect((await patch('replace', '/actions/0/op', 'reboot')).status).toBe(400);
  });

  test('never shows or stores a sensitive rule in the clear, and keeps it sensitive', async () => {
    const { ok, call, rule, services } = await inspectionBench();
    const made = await rule({ sensitive: true, actions: [set('/driver_info/ipmi_password', 'hunter2')] });
    const patch = (op, path, value?) => call('PATCH', `${RULES}/${made.uuid}`, [{ op, path, value }]);
    const patched = await patch('add', '/actions/-', actions[0]);
    expect([made, patched.body]).toMatchObject(Array(2).fill({ conditions: null, actions: null }));
    const refused = [await patch('replace', '/sensitive', false), await patch('remove', '/sensitive')];
    expect(refused.map(({ status }) => status)).toEqual([400, 400]);
    const seen = [
      await ok('GET', `${RULES}?detail=true`),
      await ok('GET', `${RULES}/${made.uuid}?fields=actions`),
      await inspectionRules.list(services.store.read),
    ];
    expect(JSON.stringify(seen)).not.toMatch(/hunter2|ipmi_password/);
  });

  test('refuses a bad rule with its cause', async () => {
    const { call } = await inspectionBench();
    const when = (condition) => ({ conditions: [condition], actions });
    const doing = (action) => ({ actions: [action] });
    for (const [rule, cause] of [
      [{}, 'actions is required'],
      [{ actions, priority: 10_000 }, 'at most 9999'],
      [{ actions, phase: 'late' }, 'one of: main'],
      [{ actions, scope: 'x' }, 'no place for "scope"'],
      [when(op('!!eq', 1, 1)), 'no condition "!eq"'],
      [when(op('constructor')), 'no condition "constructor"'],
      [when(op('eq', 1)), 'values must be at least 2'],
      [when(op('matches', 'a', '(')), 'regex is not a regular expression (Unterminated group)'],
      [when(op('in-net', 'a', '192.0.2.0/33')), 'subnet must be a network'],
      [when({ ...op('is-true', 1), multiple: 'most' }), 'one of: any, all, first, last'],
      [when({ op: 'is-true', args: 'x' }), 'args must be a list or an object'],
      [doing(op('set-atribute', 'a', 1)), 'Did you mean set-attribute?'],
      [doing(op('set-attribute', '/extra/a')), 'actions.0 is not valid: args.value is required'],
      [doing(op('fail', 'a', 'b')), 'only these args: msg'],
      [doing({ op: 'fail', args: { msg: 'a', toString: '{node.name}' } }), 'no place for "toString"'],
      [doing(set('/provision_state', 'active')), 'not in a field of the node that rules may change'],
      [doing(set('/uuid', 'x')), 'not in a field of the node'],
      [doing(op('set-port-attribute', BOOT_MAC, '/address', 'x')), 'not in a field of the port'],
      [doing(set('/extra//a', 1)), 'must be a path'],
      [doing(set('/extra/a', '{inventroy[cpu]}')), 'Did you mean inventory?'],
      [doing(set('/extra/a', '{item}')), 'only in the args of a loop'],
      [doing(set('/extra/a', '{node.name:>9999999999}')), 'no other format'],
      [doing({ ...actions[0], loop: 'disks' }), 'Its loop must be'],
      [doing(op('add-trait', 'fast')), 'CUSTOM_'],
      [doing(op('log', 'a', 'loud')), 'level must be one of'],
      [doing(op('api-call', 'file:///x')), 'http or https URL'],
      [doing(op('api-call', 'http://127.0.0.1', {}, { http: 'http://127.0.0.1' })), 'proxies is not supported'],
    ]) {
      const { status, fault } = await call('POST', RULES, rule);
      expect([status, fault]).toEqual([400, expect.stringContaining(cause)]);
    }
  });
});

describe('in an inspection', () => {
  test('rules run by priority on what processing found, and can write to new ports', async () => {
    const { rule, inspect, ports, ok, journal, services } = await inspectionBench();
    await rule({ priority: 1, actions: [op('extend-attribute', 'extra.order', 'low {node.resource_class}')] });
    await rule({ conditions: [op('lt', '{node.properties[cpus]}', 8)], actions: [op('fail', 'too small')] });
    await rule({
      priority: 2,
      conditions: [op('contains', '{inventory[system_vendor][manufacturer]}', '(?i)^dell')],
      actions: [
        op('extend-attribute', 'extra.order', 'high'),
        set('/name', 'dell-{inventory[system_vendor][serial_number]}'),
        set('/resource_class', 'large'),
        set('/driver_info/ipmi_password', 'hunter2'),
        op('add-trait', 'CUSTOM_DELL'),
        op('set-port-attribute', SECOND_MAC, '/local_link_connection/port_id', 'swp8'),
        op('set-port-attribute', SECOND_MAC, '/local_link_connection/switch_id', '11-22-33-AA-BB-CC'),
        op('set-port-attribute', BOOT_MAC, '/physical_network', 'boot'),
        op('set-plugin-data', 'site.ruled', true),
        op('log', 'Found {inventory[cpu][count]} CPUs', 'WARNING'),
      ],
    });
    const node = await inspect(agentReport(), { driver_info: { snmp_community: 'kept' } });
    expect(node).toMatchObject({
      ...{ provision_state: 'manageable', name: 'dell-ABC123', traits: ['CUSTOM_DELL'] },
      ...{ extra: { order: ['high', 'low large'] }, driver_info: { ipmi_password: '******' } },
    });
    const stored = await nodes.require(services.store.read, node.uuid);
    expect(services.vault.reveal(stored).driver_info).toEqual({ snmp_community: 'kept', ipmi_password: 'hunter2' });
    expect(await ports(node.uuid)).toMatchObject([
      { physical_network: 'boot' },
      { local_link_connection: { port_id: 'swp8', switch_id: '11:22:33:aa:bb:cc' } },
      {},
    ]);
    expect((await ok('GET', `/v1/nodes/${node.uuid}/inventory`)).plugin_data.site).toEqual({ ruled: true });
    expect(await journal(node.uuid)).toContain('Found 32 CPUs');
  });

  test.each([
    [op('fail', 'Only {inventory[cpu][count]} CPUs'), /Rule .* \("last"\) says: Only 32 CPUs/],
    [set('/extra/b', '{inventory[gpu]}'), /action 1 \(set-attribute\): There is nothing at \{inventory\[gpu\]\}/],
    [set('/{inventory[hostname]}', 'active'), /not in a field of the node/],
    [set('/name', 'taken'), /name taken already exists/],
    [set('/driver', 'abacus'), /No hardware type "abacus"/],
    [op('del-attribute', '/driver'), /node.driver is required/],
    [set('/driver_info/kernel_append_params', 'a\nshell'), /kernel_append_params must be printable/],
    [{ ...op('add-trait', 'CUSTOM_{item}'), loop: [...Array(51).keys()] }, /at most 50 traits/],
  ])('a rule that fails changes nothing: %j', async (action, cause) => {
    const { rule, inspect, ports, enrol, ok } = await inspectionBench();
    await enrol({ name: 'taken' });
    await rule({ priority: 1, actions: [...actions, op('set-plugin-data', 'a', 1)] });
    await rule({ description: 'last', actions: [action] });
    const node = await inspect(agentReport({ hostname: 'provision_state' }));
    expect(node.last_error).toMatch(cause);
    expect([node.provision_state, node.extra, node.properties, node.traits]).toEqual(['inspect failed', {}, {}, []]);
    expect(await ports()).toMatchObject([{ local_link_connection: {} }]);
    expect((await ok('GET', '/v1/nodes/n/inventory')).plugin_data).not.toHaveProperty('a');
  });

  test('a field takes from a rule what it takes from a PATCH', async () => {
    const { enrol, ok, call } = await inspectionBench();
    const { uuid } = await enrol();
    const port = await ok('POST', '/v1/ports', { node_uuid: uuid, address: BOOT_MAC });
    const lengths = [32, 64, 80, 255, 4096].flatMap((limit) => ['a'.repeat(limit), 'a'.repeat(limit + 1)]);
    const links = [{ port_id: 'a' }, { port_id: 'a', switch_id: BOOT_MAC }, { port_id: 'a', switch_id: 'b' }];
    const values = [...lengths, ...links, '', 'a b', 'yes', 'states', 'detail', uuid, 5, {}];
    for (const [{ inputs }, path] of [
      [NODE_FIELDS, `/v1/nodes/${uuid}`],
      [PORT_FIELDS, `/v1/ports/${port.uuid}`],
    ]) {
      // Whether a driver exists is checked later, by the code that checks a PATCH.
      for (const [field, input] of Object.entries(inputs).filter(([name]) => !/^driver$|_interface$/.test(name))) {
        const patches = values.map((value) => call('PATCH', path, [{ op: 'add', path: `/${field}`, value }]));
        const taken = (await Promise.all(patches)).map(({ status }) => status === 200);
        expect(
          values.map((value) => input.safeParse(value).success),
          field,
        ).toEqual(taken);
      }
    }
  });

  test('a regular expression that would never end is stopped', async () => {
    const { rule, inspect } = await inspectionBench();
    await rule({ conditions: [op('matches', '{inventory[hostname]}', '(a+)+')], actions });
    expect((await inspect(agentReport({ hostname: `${'a'.repeat(60)}!` }))).last_error).toMatch(/was stopped after/);
  });

  test.each([
    ['always', ['******', '******']],
    ['sensitive', ['******', 'hunter2']],
    ['never', ['hunter2', 'hunter2']],
  ])('mask_secrets = %s', async (masking, seen) => {
    const { rule, inspect, journal } = await inspectionBench({ 'inspection_rules.mask_secrets': masking });
    const secret = '{node.driver_info[ipmi_password]}';
    for (const sensitive of [false, true])
      await rule({ sensitive, actions: [op('extend-attribute', '/extra/seen', secret), op('log', secret)] });
    expect((await inspect(agentReport(), { driver_info: { ipmi_password: 'hunter2' } })).extra).toEqual({ seen });
    expect((await journal('n')).join()).not.toContain('hunter2');
  });
});

describe('api-call', () => {
  /** Answers with each status in turn, and then with silence. */
  async function hook(...statuses) {
    const requests = [];
    const server = createServer(({ url, headers }, response) => {
      requests.push([url, headers['x-token']]);
      if (statuses.length > 0) response.writeHead(statuses.shift(), { location: '/elsewhere' }).end();
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return { url: `http://127.0.0.1:${server.address().port}`, requests };
  }
  const get = (url, more = {}) => ({ op: 'api-call', args: { url, backoff_factor: 0, ...more } });

  test("tries again after a 503, and keeps the machine's text as one value", async () => {
    const [{ rule, inspect }, { url, requests }] = [await inspectionBench(), await hook(503, 204)];
    await rule({ actions: [get(`${url}/seen?host={inventory[hostname]}`, { headers: { 'X-Token': 't' } })] });
    expect((await inspect(agentReport({ hostname: 'a&b=c' }))).provision_state).toBe('manageable');
    expect(requests).toEqual(Array(2).fill(['/seen?host=a%26b%3Dc', 't']));
  });

  test.each([
    [[302], { headers: { 'X-Token': 't' } }, /\/hook answered 302/],
    [[404], {}, /\/hook answered 404/],
    [[], { timeout: 0.05, retries: 0 }, /\/hook did not answer \(silent/],
  ])('fails the inspection: %j', async (statuses, more, cause) => {
    const [{ rule, inspect }, { url }] = [await inspectionBench(), await hook(...statuses)];
    await rule({ actions: [...actions, get(`${url}/hook?token=hunter2`, more)] });
    const { last_error, extra } = await inspect();
    expect([last_error, extra]).toEqual([expect.stringMatching(cause), {}]);
    expect(last_error).not.toContain('hunter2');
  });

  test('is not made when a later rule fails', async () => {
    const [{ rule, inspect }, { url, requests }] = [await inspectionBench(), await hook(200)];
    await rule({ actions: [get(url)] });
    await rule({ actions: [op('fail', 'no')] });
    expect([(await inspect()).provision_state, requests]).toEqual(['inspect failed', []]);
  });
});

describe('built-in rules', () => {
  const withFile = (content) => {
    const path = join(scratch(), 'rules.yaml');
    writeFileSync(path, content);
    return inspectionBench({ 'inspection_rules.built_in_rules': path });
  };

  test("run around the API's, from a file as Windows saves it, and are not listed", async () => {
    const entry = (priority) =>
      `- priority: ${priority}\r\n  actions:\r\n  - {op: extend-attribute, args: [extra.order, "é ${priority}"]}\r\n`;
    const { rule, inspect, ok } = await withFile(Buffer.from(`\uFEFF${entry(-1)}${entry(10_000)}`, 'utf16le'));
    await rule({ actions: [op('extend-attribute', 'extra.order', 'api')] });
    expect((await inspect()).extra.order).toEqual(['é 10000', 'api', 'é -1']);
    expect((await ok('GET', RULES)).inspection_rules).toHaveLength(1);
  });

  test.each([
    ['- actions:\n  - op: "hunter2\n', /rules.yaml line 3 is not valid YAML \(missing char\)\.$/],
    ['actions: []', /must hold a list of rules/],
    ['', /must hold a list of rules/],
    ['&a [*a]', /has an alias/],
    ['- actions: [{op: fial, args: [x]}]', /rule 1.actions.0 is not valid: .*Did you mean fail\?/],
  ])('a file that has gone bad fails the inspection before the machine boots: %j', async (content, cause) => {
    const { enrol, move, journal, given } = await withFile('[]');
    writeFileSync(given['inspection_rules.built_in_rules'], content);
    await enrol({ name: 'n', inspect_interface: 'agent' });
    expect((await move('n', 'manage', 'inspect')).last_error).toMatch(cause);
    expect(await journal('n')).not.toContain('Powered on');
  });
});
