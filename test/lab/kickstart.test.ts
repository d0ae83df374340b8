/**
 * Compares the validator with what pykickstart 3.74 answered. Those answers are not ours to ship:
 * RACKWAKE_KICKSTART_VERDICTS names their folder.
 * pykickstart itself is not packaged for Debian, but the two parts of Python that it reads lines with are.
 */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dialectOf } from '../../src/formats/kickstart/dialect.ts';
import { readStatement } from '../../src/formats/kickstart/statement.ts';
import { VERSIONS } from '../../src/formats/kickstart/versions.ts';
import { splitWords } from '../../src/formats/kickstart/words.ts';
import { attempt, CHECKOUT, RACKWAKE } from '../support/programs.ts';

const FOLDER = process.env.RACKWAKE_KICKSTART_VERDICTS ?? '';
if (!existsSync(join(FOLDER, 'verdicts.jsonl')))
  throw new Error('Set RACKWAKE_KICKSTART_VERDICTS to the folder with verdicts.jsonl.');

const jsonLines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const VERDICTS = jsonLines(readFileSync(join(FOLDER, 'verdicts.jsonl'), 'utf8'));
const TABLES = JSON.parse(readFileSync(join(FOLDER, 'syntax.json'), 'utf8'));

test('the command agrees on each verdict, first line and number of warnings', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'rackwake-verdicts-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [index, { text }] of VERDICTS.entries()) writeFileSync(join(cwd, String(index)), text);
  const ours = [];
  for (const version of new Set(VERDICTS.map((each) => each.version))) {
    const files = VERDICTS.flatMap((each, index) => (each.version === version ? [String(index)] : []));
    const command = [...RACKWAKE, 'kickstart', 'validate', '--ks-version', version, '--json', ...files];
    for (const { file, valid, errors, warnings } of jsonLines((await attempt(command, { cwd })).stdout)) {
      // pykickstart stops at its first error.
      const line = errors[0]?.line ?? null;
      const before = warnings.filter((warning) => line === null || warning.line <= line);
      ours[Number(file)] = { version, text: VERDICTS[file].text, valid, warnings: before.length, line };
    }
  }
  expect(ours).toEqual(VERDICTS);
});

/** RFC 7386. */
function mergePatch(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch))
    if (value === null) delete result[key];
    else result[key] = mergePatch(result[key], value);
  return result;
}

function tableOf(version) {
  if (version === TABLES.baseVersion) return TABLES.base;
  return mergePatch(tableOf(TABLES.versions[version].from), TABLES.versions[version].patch);
}

const underEachName = (entries, view) =>
  Object.fromEntries(
    Object.entries(entries ?? {})
      .filter(([, entry]) => !entry.removed)
      .flatMap(([name, entry]) => [name, ...(entry.aliases ?? [])].map((spelling) => [spelling, view(entry, name)])),
  );

const mapped = (map, view) => Object.fromEntries([...map].map(([name, value]) => [name, view(value)]));

const TAKES = { flag: 'nothing', optionalValue: 'maybe-text', int: 'integer', commaList: 'list', boolean: 'boolean' };

test.each(VERSIONS)("%s has pykickstart's commands, options, types and deprecations", (version) => {
  const { commands, sections } = tableOf(version);
  const { syntaxes } = dialectOf(version);
  const theirs = underEachName({ ...commands, ...sections }, (entry, name) => ({
    deprecated: Boolean(entry.deprecated),
    notAfter: (entry.conflictsWith ?? []).toSorted(),
    maxWords: entry.unknownOptionsAccepted && name !== 'volgroup' ? 'many' : entry.positionals?.max,
    options: underEachName(entry.options, (option) => ({
      takes: TAKES[option.kind] ?? TAKES[option.type] ?? 'text',
      choices: option.choices?.toSorted(),
      anyCase: Boolean(option.ignoreCase),
      required: Boolean(option.required),
      deprecated: Boolean(option.deprecated),
    })),
  }));
  const ours = mapped(syntaxes, ({ name, warning, notAfter, ignored, unchecked, words, options }) => ({
    deprecated: Boolean(warning),
    notAfter: notAfter.toSorted(),
    maxWords: commands[name]?.positionals && (unchecked || words.max === Infinity ? 'many' : words.max),
    options: mapped(ignored ? [] : options, ({ takes, choices, anyCase, required, warning }) => ({
      takes,
      choices: choices?.toSorted(),
      anyCase,
      required,
      deprecated: Boolean(warning),
    })),
  }));
  expect(ours).toEqual(theirs);
});

describe('generated lines are read as Python reads them', () => {
  const SAMPLES = { numRuns: 5000, seed: 1 };
  const python = (request) =>
    JSON.parse(
      String(
        execFileSync('/usr/bin/python3', [join(CHECKOUT, 'test/lab/support/python-words.py')], {
          input: JSON.stringify(request),
        }),
      ),
    );

  test('by shlex', () => {
    const text = fc.string({ unit: fc.constantFrom(...` \t\\"'#ab=$\u00a0`), maxLength: 12, size: 'max' });
    const lines = fc.sample(fc.tuple(text, fc.constantFrom('', '\n', '\r\n')), SAMPLES).map((parts) => parts.join(''));
    const ours = lines.map((line) => splitWords(line)).map(({ words, fault }) => (fault ? null : words));
    expect(ours.map((words, at) => [lines[at], words])).toEqual(
      python({ lines }).map((words, at) => [lines[at], words]),
    );
  });

  test.each([
    ['part', [1]],
    ['mount', [1, 1]],
    ['rootpw', ['?']],
    ['sshpw', ['+']],
    ['firewall', []],
    ['bootloader', []],
  ])('by argparse, for %s', (name, nargs) => {
    const { options } = tableOf('DEVEL').commands[name];
    const syntax = dialectOf('DEVEL').syntaxes.get(name);
    const value = fc.constantFrom('a', '7', '-7', '1.5', '', '-', '-a', '-a b', '--a=b c', 'a=b', 'mbr');
    const option = fc
      .tuple(fc.constantFrom(...syntax.options.keys()), fc.nat(5), fc.option(value, { freq: 2 }))
      .map(
        ([whole, cut, text]) =>
          whole.slice(0, Math.max(3, whole.length - Math.max(0, cut - 2))) + (text === null ? '' : `=${text}`),
      );
    const word = fc.oneof(
      { arbitrary: option, weight: 8 },
      { arbitrary: value, weight: 8 },
      { arbitrary: fc.constant('--'), weight: 1 },
    );
    const cases = fc
      .sample(fc.array(word, { maxLength: 4 }), SAMPLES)
      .filter((words) => words.indexOf('--') === words.lastIndexOf('--'));
    const theirs = python({ options, nargs, cases });
    const differences = cases.flatMap((words, at) => {
      const { errors, statement } = readStatement({ name, words, line: 1, text: '' }, syntax);
      const ours = errors.length > 0 ? null : Object.fromEntries(statement.options);
      return isDeepStrictEqual(ours, theirs[at]) ? [] : [{ words, ours, theirs: theirs[at] }];
    });
    expect(differences).toEqual([]);
    expect(theirs.filter(Boolean).length).toBeGreaterThan(20);
  });
});
