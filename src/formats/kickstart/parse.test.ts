import { describe, expect, test } from 'vitest';
import { LIMITS, parseKickstart } from './parse.ts';
import { parseVersion, versionFor } from './versions.ts';
import { splitWords } from './words.ts';

test.each([
  ['a  b\tc\r\n', ['a', 'b', 'c']],
  [`--x="a b"'c d'e ""`, ['--x=a bc de', '']],
  [String.raw`"\"\\\$" '\' a\ b`, ['"\\\\$', '\\', 'a b']],
  ['$HOME `id` *', ['$HOME', '`id`', '*']],
  ['pass#word more', ['pass']],
  [`"pass#word" \\# # don't`, ['pass#word', '#']],
  ['a \\\n', ['a', '\n']],
])('splits %j', (line, words) => {
  expect(splitWords(line)).toEqual({ words });
});

describe('parseKickstart', () => {
  const FILE = ['# web', 'lang "en US"', '', '%post --nochroot', "%s don't", '%include /a', ' %end x', 'reboot'];

  test.each(['\n', '\r\n', '\r'])('finds commands, sections and includes in lines that end in %j', (end) => {
    expect(parseKickstart(FILE.join(end))).toMatchObject({
      commands: [
        { name: 'lang', words: ['en US'], line: 2 },
        { name: 'reboot', words: [], line: 8 },
      ],
      sections: [{ name: '%post', words: ['--nochroot'], line: 4, body: ["%s don't", '%include /a'], end: 7 }],
      includes: [{ words: ['/a'], line: 6 }],
      errors: [],
    });
  });

  test.each([
    ['%pre\ntrue\n%post\n%end\n', 3, 'The %pre section from line 1 has no %end. Add one above'],
    ['%pre\ntrue\n\n', 3, 'Add one after this line'],
    ['text\n%end\n', 2, 'closes no section'],
    ['%trackback\nnot "a command\n%end\n', 1, 'Did you mean %traceback?'],
    ['%error\n%end\n', 1, 'Did you mean %onerror?'],
    ['%include ""\n', 1, 'names no file'],
    ["text\nrootpw it's\ntext\n", 2, "The quote ' is never closed"],
    ['part / \\', 1, 'does not continue a line'],
    ['\x1f\x8b\x08\0', 1, 'not a text file'],
  ])('reports %j once', (text, line, message) => {
    expect(parseKickstart(text).errors).toEqual([{ line, message: expect.stringContaining(message) }]);
  });

  test.each([
    ['larger than 16 MiB', () => '#'.repeat(LIMITS.bytes + 1)],
    ['more than 250000 lines', () => '\n'.repeat(LIMITS.lines + 1)],
    ['more than 256 KiB', () => `rootpw ${'x'.repeat(LIMITS.commandBytes)}`],
  ])('refuses what is %s', (message, text) => {
    expect(parseKickstart(text()).errors).toMatchObject([{ message: expect.stringContaining(message) }]);
  });

  test('ends a line where Python does', () => {
    expect(parseKickstart('# a\u2028reboot\n#\fhalt').commands).toMatchObject([
      { name: 'reboot', line: 2 },
      { name: 'halt', line: 4 },
    ]);
  });

  test("does not limit a script's line", () => {
    expect(parseKickstart(`%post\n${'x'.repeat(2 * LIMITS.commandBytes)}\n%end`).errors).toEqual([]);
  });
});

describe('versions', () => {
  test.each([
    ['RHEL', '7', 'RHEL7'],
    ['centos', '9-stream', 'RHEL9'],
    ['Rocky Linux', '8.10', 'RHEL8'],
    ['almalinux', 10, 'RHEL10'],
    ['rhel', '11', 'RHEL10'],
    ['Fedora', '41', 'F41'],
    ['fedora', '99', 'F45'],
    ['fedora', 'rawhide', 'DEVEL'],
    ['rhel', undefined, 'DEVEL'],
    ['debian', '12', 'DEVEL'],
    [undefined, undefined, 'DEVEL'],
  ])('%s %s is %s', (distro, release, version) => {
    expect(versionFor(distro, release)).toBe(version);
  });

  test('reads a name as people write it', () => {
    expect(['rhel9', 'RHEL-8.6', 'Fedora 41', 'devel'].map(parseVersion)).toEqual(['RHEL9', 'RHEL8', 'F41', 'DEVEL']);
  });

  test('refuses what is too old or unknown, and says what there is', () => {
    expect(() => versionFor('centos', '6.10')).toThrow('RHEL7 to RHEL10, F31 to F45 and DEVEL');
    for (const name of ['F30', 'RHEL11', '9', '']) expect(() => parseVersion(name)).toThrow('no kickstart version');
  });
});
