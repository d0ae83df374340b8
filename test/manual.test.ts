/** Every example of the manual goes through the reader of its kind. test/lab/manual.test.ts also runs the commands. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parsePolicyFile } from '../src/auth/policy/file.ts';
import { createPolicy, doubtsAbout } from '../src/auth/policy/policy.ts';
import { readContent } from '../src/cli/hardware/files.ts';
import { loadSettings } from '../src/cli/local/serve-settings.ts';
import { createProgram } from '../src/cli/program.ts';
import { parseStructured } from '../src/client/networking-files.ts';
import { readSiteFiles } from '../src/client/site/files.ts';
import { variablesFor } from '../src/drivers/anaconda/template.ts';
import { readLayout } from '../src/formats/kickstart/storage.ts';
import { validateKickstart } from '../src/formats/kickstart/validate.ts';
import { renderTemplate } from '../src/formats/template.ts';
import { SETTINGS } from '../src/platform/settings.ts';
import { builtInRules } from '../src/provisioning/inspection/rules.ts';
import { EXAMPLES, PAGES } from './support/manual/pages.ts';
import { parseCall, rackwakeCallsIn, statementsIn, statementsOf } from './support/manual/shell.ts';
import { fileWith, planOf } from './support/networking.ts';
import { CHECKOUT } from './support/programs.ts';
import { aNode } from './support/records.ts';
import { settingsOf, testServer } from './support/server.ts';

/** Examples that no reader of ours takes, by their first words, and what checks each instead. */
const WITHOUT_READER = {
  'architecture: flowchart LR': 'Nothing: it is a drawing',
  'booting: interface eth1': 'radvd, in the lab',
  'booting: dhcp-userclass': 'dnsmasq, in the lab',
  'disks: Erased /dev/sda': 'Nothing: it is a journal line for a drive that no test has',
  'kickstart: {"file"': "The command's own output, in the lab",
  'storage: Disk /dev/sda': "The planner's own drawing, in test/storage.test.ts",
};

const NO_DISCOVERY = { 'discovery.round_seconds': 0 };

/** What a reader would fill in: the rest of a digest, and a login that the OpenStack page gives once for all services. */
const filledIn = (text) =>
  text
    .replace(/(?<=sha256: )(\w+)\.\.\./g, (_, start) => start.padEnd(64, '0'))
    .replace(/^# The same four keys, as in (.*)/m, (_, sections) => {
      const [login] = /^auth_url(.+\n){4}/m.exec(text);
      return ['', ...sections.match(/\[\w+\]/g)].map((section) => `${section}\n${login}`).join('');
    });

async function readSettings(text) {
  expect((await loadSettings({ config: fileWith('example.conf', text) }, {})).unused).toEqual([]);
}

async function readCommands(_, example) {
  const statements = statementsOf(example);
  expect(statements).not.toEqual([]);
  for (const command of statements.flatMap(rackwakeCallsIn).map((words) => parseCall(words)))
    if (['serve', 'doctor'].includes(command.name())) await loadSettings({ ...command.opts(), config: [] }, {});
  for (const { input, files } of statements) if (input && files[0]?.endsWith('.conf')) await readSettings(input);
}

const READERS = {
  shell: readCommands,
  session: readCommands,
  settings: readSettings,
  layout: (text) => expect(readLayout(text).problems).toEqual([]),
  rules: async (text) => expect(await builtInRules(fileWith('rules.yaml', text))).not.toEqual([]),
  async template(text) {
    const given = [...text.matchAll(/ks_vars\.(\w+)/g)].map(([, name]) => [name, 'value']);
    const variables = variablesFor(aNode({ name: 'web1' }), [], {}, Object.fromEntries(given));
    const rendered = await renderTemplate(text, variables, 'The example');
    expect(validateKickstart(rendered, 'RHEL9')).toMatchObject({ errors: [], warnings: [] });
  },
  policy(text) {
    const overrides = parsePolicyFile(text, 'policy.yaml');
    createPolicy(settingsOf({}), overrides);
    expect(doubtsAbout(overrides)).toEqual([]);
  },
  async networks(text) {
    const task = { kind: 'describe', description: parseStructured(text, 'zones.yaml') };
    expect((await planOf(await testServer(NO_DISCOVERY), task)).problems).toEqual([]);
  },
  async site(text) {
    const secrets = [...text.matchAll(/from_env: (\w+)/g)].map(([, name]) => [name, 'secret']);
    const { site, remarks } = await readSiteFiles([fileWith('site.yaml', text)], Object.fromEntries(secrets));
    const { problems } = await (await testServer(NO_DISCOVERY)).ok('POST', '/api/site/plan', { site });
    expect([...remarks, ...problems]).toEqual([]);
  },
  async hardware(text) {
    const content = await readContent(fileWith('example.yaml', text));
    const { fault } = await (await testServer(NO_DISCOVERY)).call('POST', '/api/hardware/content', content);
    expect(fault).toBeUndefined();
  },
};

describe('examples', () => {
  const others = EXAMPLES.filter(({ kind }) => kind === 'other');

  for (const example of EXAMPLES.filter((each) => !others.includes(each)))
    test(`${example.place}: ${example.kind}`, () => READERS[example.kind](filledIn(example.text), example));

  test(`${others.length} of ${EXAMPLES.length} have no reader, and each is explained`, () => {
    const known = Object.keys(WITHOUT_READER);
    const labels = others.map(
      ({ page, place, text }) => known.find((start) => `${page}: ${text}`.startsWith(start)) ?? place,
    );
    expect(labels.sort()).toEqual(known.sort());
  });

  test.each([
    ['rackwake node deplyo web1', 'unknown command'],
    ['rackwake networking shwo', 'no such command'],
    ['rackwake node deploy web1', 'required option'],
    ['rackwake node show a b', 'too many arguments'],
    ['x=1 rackwake node \\\n  show # web1', 'missing required argument'],
    ["echo 'a | b' | rackwake export --format xml > file", 'Allowed choices'],
    ['podman run -v rackwake:/data rackwake serve --port 1', 'unknown option'],
  ])('a mistake would be found: %j', async (text, why) => {
    await expect(readCommands(text, { kind: 'shell', text })).rejects.toThrow(why);
  });
});

/** What `faultIn` says of each thing that `pick` finds on any page. It must find some. */
function faults(pick, faultIn) {
  const found = PAGES.flatMap((page) => [...new Set(pick(page))].map((thing) => ({ page, thing })));
  expect(found).not.toEqual([]);
  return found.flatMap(({ page, thing }) => {
    try {
      return faultIn(thing, page) ? `${page.path}: ${thing}` : [];
    } catch (error) {
      return `${page.path}: ${error.message}`;
    }
  });
}

describe('sentences', () => {
  test('links lead to files and headings that exist', () => {
    const isBroken = (link, page) => {
      const [file, anchor] = link.split('#');
      const path = file ? normalize(join(dirname(page.path), file)) : page.path;
      const anchors = PAGES.find((each) => each.path === path)?.anchors ?? [];
      return !existsSync(join(CHECKOUT, path)) || (anchor !== undefined && !anchors.includes(anchor));
    };
    expect(faults(({ links }) => links.filter((link) => !/^https?:/.test(link)), isBroken)).toEqual([]);
  });

  test('the commands and flags that they name exist', () => {
    const groups = createProgram().commands.filter(({ commands }) => commands.length > 0);
    const mention = new RegExp(`^(rackwake|${groups.map((each) => each.name()).join('|')}) (?!bin/)[a-z-]`);
    // The reference is made from the program, and has usage lines in place of calls.
    const pick = ({ name, spans }) => (name === 'commands' ? [] : spans.filter((span) => mention.test(span)));
    const parse = (span) => {
      const [statement] = statementsIn(span.replace(/^(rackwake )?/, 'rackwake ').replace(/ \.\.\.$/, ''));
      for (const words of rackwakeCallsIn(statement)) parseCall(words, { partial: true });
    };
    expect(faults(pick, parse)).toEqual([]);
  });

  test('the settings that they name exist', () => {
    const known = Object.entries(SETTINGS).flatMap(([section, declared]) =>
      Object.entries(declared).flatMap(([key, { aliases = [] }]) => [`[${section}] ${key}`, ...aliases]),
    );
    const pick = ({ spans }) => spans.flatMap((span) => /^\[\w+\] \w+\*?/.exec(span) ?? []);
    const isUnknown = (name) =>
      !known.some((each) => (name.endsWith('*') ? each.startsWith(name.slice(0, -1)) : each === name));
    expect(faults(pick, isUnknown)).toEqual([]);
  });

  test('the routes of our own that they name exist', async () => {
    const { paths } = await (await testServer(NO_DISCOVERY)).ok('GET', '/api/openapi.json');
    const pick = ({ spans }) => spans.flatMap((span) => /^[A-Z]+ \/api\/[^\s?]+/.exec(span) ?? []);
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => new RegExp(`^${method} ${path.replace(/\{\w+\}/g, '[^/]+')}$`, 'i')),
    );
    const isUnknown = (name) => !routes.some((route) => route.test(name));
    expect(faults(pick, isUnknown)).toEqual([]);
  });

  test('the labs and benchmarks that they name exist', () => {
    const namesIn = (folder) => readdirSync(join(CHECKOUT, folder)).map((file) => file.split('.')[0]);
    const known = { 'test:lab': [...namesIn('test/lab'), 'postgres'], bench: namesIn('bench') };
    const pick = ({ spans }) => spans.filter((span) => /^npm run (test:lab|bench) -- [a-z]/.test(span));
    const isUnknown = (span) => {
      const [, , script, , ...names] = span.split(' ');
      return names.some((name) => /^[a-z]/.test(name) && !known[script].includes(name));
    };
    expect(faults(pick, isUnknown)).toEqual([]);
  });
});

describe('the README', () => {
  const [readme] = PAGES;

  test('leads to every page', () => {
    expect(PAGES.slice(1).flatMap(({ path }) => (readme.links.includes(path) ? [] : path))).toEqual([]);
  });

  test('has only figures that docs/performance.md has', () => {
    const figures = [...readme.text.matchAll(/\*\*(\d[^*]*)\*\*/g)].map(([, figure]) => figure);
    const measured = readFileSync(join(CHECKOUT, 'docs/performance.md'), 'utf8');
    expect(figures).not.toEqual([]);
    expect(figures.filter((figure) => !measured.includes(figure))).toEqual([]);
  });
});
