import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseYaml, readContent } from '../src/cli/hardware/files.ts';
import { BUILT_IN } from '../src/hardware/tasks/built-in.ts';
import { Library } from '../src/model/hardware/library.ts';
import { ALIASES, PARAMETERS } from '../src/model/hardware/parameters.ts';
import { withItems } from '../src/model/hardware/revision.ts';
import { BUILT_IN_TASKS } from '../src/model/hardware/stages.ts';
import { scratch } from './support/scratch.ts';

test('docs/parameters.md lists every parameter', async () => {
  const rows = Object.entries(PARAMETERS).map(([name, { fallback, help, secret, own }]) => {
    const also = Object.keys(ALIASES).filter((alias) => ALIASES[alias] === name);
    const notes = [help, secret && 'Secret.', own && 'Only on a node.', ...also.map((alias) => `Also \`${alias}\`.`)];
    return `| \`${name}\` | ${fallback === undefined ? '' : `\`${JSON.stringify(fallback)}\``} | ${notes.filter(Boolean).join(' ')} |`;
  });
  const head =
    '# Parameters\n\nWhat the built-in tasks of [pipelines](pipelines.md) read and set. [Profiles](profiles.md) says how to give them values.\n';
  await expect(`${head}\n| Name | Default | Meaning |\n|---|---|---|\n${rows.join('\n')}\n`).toMatchFileSnapshot(
    '../docs/parameters.md',
  );
});

test('every task that a stage names has its code', () => {
  expect(Object.keys(BUILT_IN).sort()).toEqual(BUILT_IN_TASKS.toSorted());
});

test('a pack is read as Windows saves it, with its versions as they were written', async () => {
  const pack = join(scratch(), 'site');
  for (const folder of ['tasks', 'profiles', '.git']) mkdirSync(join(pack, folder), { recursive: true });
  const windows = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  writeFileSync(join(pack, 'tasks/hello.YML'), windows('script: |\n  echo é\n  true\n'));
  writeFileSync(join(pack, 'profiles/p.yaml'), '---\nName: old\nParams: {a: 2.10, b: 007, c: 16, d: On}\n---\n');
  writeFileSync(join(pack, '.git/config.yaml'), '[');
  expect(await readContent(pack)).toEqual({
    pack: 'site',
    items: [
      { kind: 'profile', Name: 'old', Params: { a: '2.10', b: '007', c: 16, d: 'On' } },
      { kind: 'task', name: 'hello', script: 'echo é\ntrue\n' },
    ],
  });
  writeFileSync(join(pack, 'profiles/p.yaml'), 'params:\n  a: 1\n  a: 2\n');
  await expect(readContent(pack)).rejects.toThrow(/p\.yaml is not valid YAML: Map keys must be unique at line 3/);
});

test.each(['!vault |\n    $ANSIBLE_VAULT;1.1', '!Hunter two'])(
  'the password %j is not taken without its tag',
  (value) => {
    expect(() => parseYaml(`params:\n  ipmi/configure/password: ${value}\n`, 'p.yaml')).toThrow(
      /^p.yaml has a YAML tag on line 2. Put a value that starts with ! in quotes.$/,
    );
  },
);

test("a profile is taken with the fields that Digital Rebar's server adds", () => {
  const added = { Available: true, Validated: true, Errors: [], ReadOnly: false, Bundle: '', Endpoint: '', Meta: {} };
  const exported = {
    kind: 'profile',
    ...added,
    Name: 'p',
    Description: '',
    Profiles: [],
    Params: { 'skip-flash': true },
  };
  expect(withItems(new Library([]), [exported], null)).toMatchObject([{ item: { params: { 'skip-flash': true } } }]);
});
