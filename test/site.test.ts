import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { readSiteFiles } from '../src/client/site/files.ts';
import { formatSheet } from '../src/client/site/sheets.ts';
import { expandRanges } from '../src/model/ranges.ts';
import { nodes } from '../src/store/tables.ts';
import { fileWith } from './support/networking.ts';
import { attempt, CHECKOUT, RACKWAKE } from './support/programs.ts';
import { testServer } from './support/server.ts';

const EXAMPLE = `${CHECKOUT}docs/examples/site.yaml`;
const SHEET = `${CHECKOUT}test/fixtures/site/rack.csv`;
const SECRETS = { BMC_PASSWORD: 'pass[1-2]word', SNMP_COMMUNITY: 'lurking' };

const read = (...paths) => readSiteFiles(paths, SECRETS);
const siteIn = async (name, content) => (await read(fileWith(name, content))).site;
const mistakesIn = (name, content) =>
  siteIn(name, content).then(
    () => [],
    ({ message }) => message.replaceAll(/\S*\//g, '').split('\n').slice(0, -1),
  );

async function bench() {
  const server = await testServer({ 'discovery.round_seconds': 0, 'conductor.automated_clean': false });
  const plan = (site, licence = {}) => server.ok('POST', '/api/site/plan', { site, ...licence });
  const lines = (findings) => findings.map(({ subject, summary, message }) => `${subject}: ${summary ?? message}`);
  return {
    ...server,
    plan,
    changes: async (...args) => lines((await plan(...args)).changes),
    problems: async (...args) => lines((await plan(...args)).problems),
    async apply(site, licence = {}) {
      const { digest } = await plan(site, licence);
      return server.ok('POST', '/api/site/apply', { site, ...licence, digest });
    },
    names: async () => (await server.ok('GET', '/v1/nodes')).nodes.map(({ name }) => name),
    secretsOf: async (name) =>
      server.services.vault.reveal(await nodes.find(server.services.store.read, { name })).driver_info,
  };
}

const fake = (name, fields = {}) => ({ name, driver: 'fake-hardware', ...fields });

test.each([
  ['n[08-10]', ['n08', 'n09', 'n10']],
  ['r[1-2]-n[1,3-4]', ['r1-n1', 'r1-n3', 'r1-n4', 'r2-n1', 'r2-n3', 'r2-n4']],
  ['https://[fd00::1]', ['https://[fd00::1]']],
])('%s stands for %j', (text, names) => expect(expandRanges(text)).toEqual(names));

test.each([
  ['n[3-1]', 'runs backwards'],
  ['n[1-999999999]', 'more than 100000'],
  ['n[1-1000][1-1000]', 'more than 100000'],
])('%s is refused', (text, why) => expect(() => expandRanges(text)).toThrow(why));

describe("the manual's example", () => {
  test('makes the whole site, shows no secret, and leaves nothing to do', async () => {
    const server = await bench();
    const { site } = await read(EXAMPLE);
    const plan = await server.plan(site);
    expect([plan.problems, plan.warnings]).toEqual([[], []]);
    expect(JSON.stringify(plan)).not.toMatch(/pass\[|lurking/);
    await server.apply(site);

    expect(await server.names()).toHaveLength(41);
    expect(await server.node('r1-n40')).toMatchObject({
      driver: 'redfish',
      resource_class: 'general',
      traits: ['CUSTOM_SSD'],
    });
    expect(await server.secretsOf('r1-n40')).toEqual({
      redfish_address: 'https://198.51.100.140',
      redfish_username: 'admin',
      redfish_password: 'pass[1-2]word',
    });
    expect((await server.ok('GET', '/api/nodes/r1-n07/hardware')).profiles).toMatchObject([{ name: 'quiet-boot' }]);
    expect((await server.ok('GET', '/api/switches/leaf2')).address).toBe('192.0.2.12');
    expect((await server.ok('GET', '/api/networking')).networks.storage.zones.east.vlan).toBe(120);
    expect((await server.node('db1')).instance_info.image_source).toBe('https://images.example.org/debian.qcow2');
    expect(await server.changes(site)).toEqual([]);
  });

  test('is exported as a file that changes nothing here, and gives the same elsewhere once it has its secrets', async () => {
    const [here, there] = [await bench(), await bench()];
    await here.apply((await read(EXAMPLE, SHEET)).site);
    const exported = await here.ok('GET', '/api/site');
    expect(exported.nodes[6]).toMatchObject({
      name: 'r1-n07',
      switch: 'leaf1',
      switch_port: 'swp7',
      profiles: ['quiet-boot'],
    });
    const text = stringify(exported);
    expect(text).not.toMatch(/pass\[|lurking|calvin/);
    const site = await siteIn('site.yaml', text);
    expect(await here.plan(site, { prune: true })).toMatchObject({ changes: [], problems: [] });
    expect(await here.changes(await siteIn('site.csv', formatSheet(exported.nodes)))).toEqual([]);

    expect(await there.problems(site)).toContain(
      'db1: It has ****** where a secret was, and none is stored. Give the secret, or from_env or from_file.',
    );
    await there.apply(await siteIn('site.yaml', text.replaceAll('"******"', '{ from_env: BMC_PASSWORD }')));
    expect(await there.ok('GET', '/api/site')).toEqual(exported);
  });
});

test("Ironic's `baremetal create` file, with chassis, portgroups and a node that has no name", async () => {
  const server = await bench();
  const bond = {
    address: '52:54:00:00:01:00',
    ports: [{ address: '52:54:00:00:01:01' }, { address: '52:54:00:00:01:02' }],
  };
  const site = await siteIn('create.json', {
    chassis: [
      { description: 'Enclosure 3', nodes: [fake('blade', { portgroups: [bond], traits: ['HW_CPU_X86_AVX'] })] },
    ],
    nodes: [
      { driver: 'fake-hardware', ports: [{ address: '52:54:00:00:02:01', pxe_enabled: false }] },
      fake('dpu', { parent_node: 'blade' }),
    ],
  });
  await server.apply(site);
  const [{ uuid: chassis_uuid }] = (await server.ok('GET', '/v1/chassis')).chassis;
  const blade = await server.node('blade');
  expect([blade.chassis_uuid, (await server.node('dpu')).parent_node]).toEqual([chassis_uuid, blade.uuid]);
  const [{ uuid }] = (await server.ok('GET', '/v1/portgroups')).portgroups;
  expect((await server.ok('GET', `/v1/portgroups/${uuid}/ports`)).ports).toHaveLength(2);
  expect(await server.changes(site)).toEqual([]);
  const exported = await server.ok('GET', '/api/site');
  expect(await server.changes(exported)).toEqual([]);
  const other = await bench();
  await other.apply(exported);
  expect(await other.ok('GET', '/api/site')).toEqual(exported);
});

describe('a second apply', () => {
  test('changes only what the file says, and names a new password without showing it', async () => {
    const server = await bench();
    await server.apply({
      nodes: [fake('a', { driver_info: { ipmi_password: 'old', keep: 1, drop: 1 }, traits: ['CUSTOM_A'], owner: 'x' })],
    });
    const site = { nodes: [{ name: 'a', driver_info: { ipmi_password: 'new', drop: null }, traits: ['CUSTOM_B'] }] };
    expect(await server.changes(site)).toEqual(['a: change driver_info.ipmi_password, driver_info.drop, traits']);
    await server.apply(site);
    expect(await server.secretsOf('a')).toEqual({ ipmi_password: 'new', keep: 1 });
    expect(await server.node('a')).toMatchObject({ traits: ['CUSTOM_A', 'CUSTOM_B'], owner: 'x' });
  });

  test('removes nothing unless asked, and never a deployed node', async () => {
    const server = await bench();
    const macs = ['52:54:00:00:00:01', '52:54:00:00:00:02'];
    await server.apply({
      switches: [{ name: 'a' }, { name: 'b', parent: 'a', parent_port: 1 }],
      nodes: [fake('a', { ports: macs }), fake('b'), fake('c')],
    });
    await server.move('c', 'manage', 'provide', 'deploy');
    const site = { switches: [], nodes: [fake('a', { ports: [macs[0]] })] };
    expect(await server.changes(site)).toEqual([]);
    expect(await server.changes({ profiles: [] }, { prune: true })).toEqual([]);
    expect(await server.problems(site, { prune: true })).toEqual([
      expect.stringMatching(/^c: It is not in the file, and is in the state "active"/),
    ]);
    site.nodes.push({ name: 'c' });
    expect(await server.changes(site, { prune: true })).toEqual([
      'b: remove',
      'a: remove',
      'b: remove from the inventory',
      `a: remove the port ${macs[1]}`,
    ]);
    await server.apply(site, { prune: true });
    expect(await server.names()).toEqual(['a', 'c']);
  });

  test('deploys and redeploys only if asked, and leaves the record of a running image true', async () => {
    const server = await bench();
    const wanting = (url) => ({ nodes: ['a', 'b'].map((name) => fake(name, { image: { url } })) });
    await server.apply(wanting('http://127.0.0.1/1'));
    await server.move('a', 'manage', 'provide', 'deploy');
    const site = wanting('http://127.0.0.1/2');
    await server.apply(site);
    expect((await server.node('a')).instance_info.image_source).toBe('http://127.0.0.1/1');
    expect(await server.plan(site)).toMatchObject({ changes: [], warnings: [{ subject: 'a', kind: 'other image' }] });
    expect((await server.plan(site, { deploy: 'new' })).changes).toMatchObject([
      { subject: 'b', kind: 'deploy', destroys_data: true },
    ]);
    expect(await server.changes(site, { deploy: 'all' })).toEqual([
      'a: replace its OS with http://127.0.0.1/2',
      'b: deploy http://127.0.0.1/2',
    ]);
  });

  test('wipes no node that is allocated, retired or in maintenance, whatever image the file wants', async () => {
    const server = await bench();
    const instance_uuid = '6e1f0c52-7d0b-4c1e-9a55-0b1c2d3e4f50';
    await server.apply({ nodes: [fake('tenant', { instance_uuid }), fake('repair', { maintenance: true })] });
    await server.move('tenant', 'manage', 'provide', 'deploy');
    const image = { url: 'http://127.0.0.1/2' };
    const site = {
      nodes: [fake('tenant', { image }), fake('repair', { image }), fake('old', { image, retired: true })],
    };
    const { changes, warnings } = await server.plan(site, { deploy: 'all' });
    expect(changes.filter(({ destroys_data }) => destroys_data)).toEqual([]);
    expect(warnings.map(({ message }) => message)).toEqual([
      'It is allocated to an instance.',
      'It is in maintenance.',
      'It is retired.',
    ]);
  });

  test("prunes no node for a file that lists none, nor a deployed node's port, and names the traits that go", async () => {
    const server = await bench();
    const ports = ['52:54:00:00:00:01', '52:54:00:00:00:02'];
    await server.apply({ nodes: [fake('a', { ports, traits: ['CUSTOM_A'] })] });
    const prune = { prune: true };
    expect(await server.changes(await siteIn('s.yaml', 'nodes:\n'), prune)).toEqual([]);
    const chassis = await siteIn('s.yaml', 'chassis: [{description: Top}]');
    expect(await server.changes(chassis, prune)).toEqual(['Top: add the chassis']);
    expect(await server.changes(await siteIn('s.yaml', 'nodes: []'), prune)).toEqual(['a: remove from the inventory']);
    expect(await server.changes({ nodes: [{ name: 'a', traits: [] }] }, prune)).toEqual([
      'a: change traits (removing CUSTOM_A)',
    ]);
    await server.move('a', 'manage', 'provide', 'deploy');
    expect(await server.problems({ nodes: [{ name: 'a', ports: [ports[0]] }] }, prune)).toEqual([
      expect.stringContaining(`The port ${ports[1]} is not in the file`),
    ]);
  });

  test('refuses two entries that turn out to be one node', async () => {
    const server = await bench();
    const { uuid } = await server.enrol({ name: 'a' });
    expect(await server.problems({ nodes: [{ name: 'a' }, { uuid }] })).toEqual([`a: It is the same node as ${uuid}.`]);
  });

  test('is refused if its plan is no longer the same', async () => {
    const server = await bench();
    const site = { nodes: [fake('a'), fake('b')] };
    const { digest } = await server.plan(site);
    await server.enrol({ name: 'b' });
    expect((await server.call('POST', '/api/site/apply', { site, digest })).status).toBe(409);
    expect(await server.names()).toEqual(['b']);
  });
});

test('every problem with the inventory is named at once', async () => {
  const server = await bench();
  await server.apply({ nodes: [{ name: 'old', bmc_address: '127.0.0.1:6230', ports: ['52:54:00:00:00:09'] }] });
  const ports = ['52:54:00:00:00:01'];
  const site = {
    nodes: [
      ...[
        fake('twice'),
        fake('twice'),
        fake('a', { ports }),
        fake('b', { ports }),
        fake('thief', { ports: ['52:54:00:00:00:09'] }),
      ],
      ...[
        { name: 'twin', bmc_address: '127.0.0.1:6230' },
        { name: 'odd', driver: 'impi' },
        fake('lost', { profiles: ['none'] }),
        { driver: 'ipmi' },
      ],
    ],
  };
  expect(await server.problems(site)).toEqual([
    'twice: It is defined twice.',
    'a: Node b has the MAC 52:54:00:00:00:01 too.',
    'b: Node a has the MAC 52:54:00:00:00:01 too.',
    expect.stringContaining('A node: It needs a name'),
    'thief: The MAC 52:54:00:00:00:09 belongs to the node old.',
    expect.stringMatching(/^odd: No hardware type "impi".*ipmi/),
    expect.stringMatching(/^lost: .*none/),
    'twin: Node old has the BMC at 127.0.0.1:6230 too.',
  ]);
});

test('what only the database can refuse undoes all that came before it', async () => {
  const server = await bench();
  const named = (number) => ({ ports: [{ name: 'eth0', address: `52:54:00:00:00:0${number}` }] });
  const site = {
    switches: [{ name: 'leaf' }],
    profiles: [{ name: 'p' }],
    nodes: [fake('a', named(1)), fake('b', named(2))],
  };
  await expect(server.apply(site)).rejects.toThrow('b: A port with name eth0 already exists. Nothing was changed.');
  expect(await server.ok('GET', '/api/site')).toEqual({});
});

describe('a file', () => {
  test('has all its mistakes named, each with its line', async () => {
    const text = `nodez: []
defaults:
  traits: [ssd]
nodes:
  - name: a
    ports:
      - 52:54:00:00:00:01
      - 52:54:00:00:00
    colour: red
  - name: b[1-3]
    bmc_address: 192.0.2.[1-2]
  - name: c
    bmc_password: { from_env: UNSET }
`;
    expect(await mistakesIn('s.yaml', text)).toEqual([
      expect.stringMatching(/^s.yaml line 1: There is no section "nodez". Did you mean "?nodes/),
      expect.stringMatching(/^s.yaml line 3: traits.0 must be a standard trait/),
      expect.stringMatching(/^s.yaml line 8: ports.1.address must be a MAC address/),
      's.yaml line 9: The entry has no place for "colour".',
      's.yaml line 10: bmc_address stands for 2 values, and the name for 3.',
      's.yaml line 12: The environment variable UNSET is not set.',
    ]);
    expect(await mistakesIn('s.json', { nodes: [{ name: 'a' }, { name: 'a b' }] })).toEqual([
      expect.stringMatching(/^s.json line 7: name must be/),
    ]);
  });

  test('that is broken does not have its text quoted', async () => {
    expect(await mistakesIn('s.yaml', 'nodes:\n  - name: a\n    bmc_password: "hunter2\n')).toEqual([
      expect.stringMatching(/^s.yaml line \d: Missing closing "quote.$/),
    ]);
  });

  test.each(['!hunter2', '*hunter2', '&hunter2', '!vault hunter2'])(
    'with the bare password %s is refused, and does not show it',
    async (password) => {
      const text = `nodes:\n  - name: a\n    driver_info:\n      ipmi_password: ${password}\n`;
      expect(await mistakesIn('s.yaml', text)).toEqual([
        expect.stringMatching(/^s.yaml line 4: YAML takes a value that starts with . for an? \w+. Put it in quotes.$/),
      ]);
    },
  );

  test.each([
    ['s.yaml', 'nodes:\n  - name:\u00a0a\n    owner: x\n', 's.yaml line 2: It has a no-break space'],
    ['s.json', '// Rack 2\n{"nodes":[]}', 's.json line 1: Neither JSON nor YAML has such comments'],
  ])('%s is told of a slip that the parser would blame on something else', async (name, text, words) => {
    expect(await mistakesIn(name, text)).toEqual([expect.stringContaining(words)]);
  });

  test('may share fields through an anchor', async () => {
    const { nodes } = await siteIn('s.yaml', 'nodes:\n- &a {name: a, owner: x}\n- {<<: *a, name: b}');
    expect(nodes[1]).toEqual({ name: 'b', owner: 'x' });
  });

  test('keeps what only looks like a number, and reads a secret from beside itself', async () => {
    const path = fileWith(
      's.yaml',
      'nodes:\n- {name: 007, serial: 1e5, ports: [5254001e3456], bmc_password: {from_file: pw}}',
    );
    writeFileSync(join(dirname(path), 'pw'), '\ufeff s3cret\r\n');
    expect([...(await read(path)).nodes.values()]).toEqual([
      { name: '007', serial: '1e5', ports: [{ address: '52:54:00:1e:34:56' }], bmc_password: ' s3cret' },
    ]);
  });
});

describe("a vendor's sheet", () => {
  const clean = readFileSync(SHEET, 'utf8');
  const machinesIn = async (path) => [...(await read(path)).nodes.values()];
  const separated = (separator) => clean.replaceAll(/,(?! left)/g, separator);

  test('is read by its headings', async () => {
    expect((await machinesIn(SHEET))[0]).toEqual({
      ...{ name: 'r2-n01', serial: '7XK2P01', description: 'Top, left', traits: ['CUSTOM_GPU'] },
      ...{ bmc_address: '198.51.100.31', bmc_username: 'root', bmc_password: 'Zoë-calvin' },
      ports: [{ address: '52:54:00:aa:00:01' }, { address: '52:54:00:aa:01:01' }],
    });
  });

  test.each([
    ['a byte-order mark and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['UTF-16 and tabs', Buffer.from(`\ufeff${separated('\t')}`, 'utf16le')],
    ['Windows-1252 and semicolons', Buffer.from(separated(';'), 'latin1')],
    ['a title and empty rows', `Order 4711: rack 2,,\n\n${clean.replace('\n', '\n,,,,\n\n')}`],
    [
      'other headings',
      clean.replace(
        /.*/,
        ' HOST NAME ,Service Tag,iDRAC IP Address,Username,Default password,MAC1,mac_2,TRAITS,Description',
      ),
    ],
    [
      'other notations',
      clean
        .replace('52:54:00:aa:00:01', '5254.00AA.0001')
        .replace('52:54:00:aa:01:01', '52 54 00 AA 01 01')
        .replace('52:54:00:aa:00:02', '525400AA0002'),
    ],
  ])('gives the same with %s', async (_, content) => {
    expect(await machinesIn(fileWith('rack.csv', content))).toEqual(await machinesIn(SHEET));
  });

  test('gives the same as a workbook with a cover sheet and a title', async () => {
    expect(await machinesIn(SHEET.replace('.csv', '.xlsx'))).toEqual(await machinesIn(SHEET));
  });

  test('has the lines named on which a spreadsheet has done damage', async () => {
    expect(await mistakesIn('r.csv', 'name,mac,port\na,5.254E+11,1\n\nb,,1-Oct\nc,nonsense,')).toEqual([
      expect.stringMatching(/^r.csv line 2: A spreadsheet has taken its mac1/),
      expect.stringMatching(/^r.csv line 4: A spreadsheet has taken its switch_port/),
      expect.stringMatching(/^r.csv line 5: ports.0.address must be a MAC/),
    ]);
  });

  test('has every line named whose cells cannot be told apart', async () => {
    expect(await mistakesIn('r.csv', 'name,owner\na,x,y\nb,x\nc,x,y')).toEqual([
      expect.stringMatching(/^Line 2 of r.csv has more cells/),
      expect.stringMatching(/^Line 4 of r.csv has more cells/),
    ]);
    expect(await mistakesIn('r.csv', 'name,owner\na,x\nb,"x\nc,x\n')).toEqual([
      'Line 3 of r.csv has a quotation mark that is never closed.',
    ]);
  });

  test.each(['=HYPERLINK("http://x","y")', '+1', '-1', '@SUM(A1)', "'=1", 'a;=1'])(
    'is written so that %s stays text, and reads back the same',
    async (description) => {
      const text = formatSheet([{ name: 'a', description }]);
      expect(text).not.toMatch(/(^|,)"?[=+@-]/m);
      expect((await siteIn('s.csv', text)).nodes).toEqual([{ name: 'a', description }]);
    },
  );
});

test('the schema for editors takes the example and an export, and no misspelt field', async () => {
  const { stdout } = await attempt([...RACKWAKE, 'export', '--schema']);
  const validate = new Ajv2020({ strict: false, allErrors: true }).compile(JSON.parse(stdout));
  const errorsIn = (site) => (validate(site) ? [] : validate.errors);
  const example = readFileSync(EXAMPLE, 'utf8');
  expect(errorsIn(parse(example))).toEqual([]);
  const server = await bench();
  await server.apply((await read(EXAMPLE)).site);
  expect(errorsIn(await server.ok('GET', '/api/site'))).toEqual([]);
  for (const field of ['switch_port', 'resource_class', 'snmp', 'checksum', 'defaults'])
    expect(errorsIn(parse(example.replace(`${field}:`, `${field}x:`)))).toContainEqual(
      expect.objectContaining({ params: { additionalProperty: `${field}x` } }),
    );
});
