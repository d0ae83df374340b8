import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { attempt, RACKWAKE } from './support/programs.ts';

const cwd = mkdtempSync(join(tmpdir(), 'rackwake-kickstart-'));
afterAll(() => rmSync(cwd, { recursive: true }));

const OLD = 'lang en_US\nauth --useshadow\n';
const FILES = {
  'old.ks': OLD,
  'notepad.ks': `\uFEFF${OLD.replaceAll('\n', '\r\n')}`,
  'powershell.ks': Buffer.from(`\uFEFF${OLD}`, 'utf16le'),
  'bad.ks': 'rootpw a#b\nrebot\n',
  'image.raw': '',
};
for (const [name, content] of Object.entries(FILES)) writeFileSync(join(cwd, name), content);
truncateSync(join(cwd, 'image.raw'), 2 ** 30);

const validate = (args) => attempt([...RACKWAKE, 'kickstart', 'validate', ...args.split(' ')], { cwd });

test('prints a line of JSON for each file, however it was saved and even if it cannot be read', async () => {
  const { status, stdout } = await validate(`--ks-version RHEL9 --json missing.ks ${Object.keys(FILES).join(' ')}`);
  const old = (file) => ({
    file,
    valid: true,
    errors: [],
    warnings: [{ line: 2, message: expect.stringContaining('authselect') }],
  });
  const bad = (file, line, message) => ({
    file,
    valid: false,
    errors: [{ line, message: expect.stringContaining(message) }],
    warnings: [],
  });
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    bad('missing.ks', 1, 'no such file'),
    ...['old.ks', 'notepad.ks', 'powershell.ks'].map(old),
    bad('bad.ks', 2, 'Did you mean reboot?'),
    bad('image.raw', 1, 'larger than 16 MiB'),
  ]);
  expect(status).toBe(1);
});

test('passes a file with warnings, unless it is strict', async () => {
  const args = '--os-distro rocky --os-version 9.4 old.ks';
  const [lenient, strict] = await Promise.all([validate(args), validate(`--strict ${args}`)]);
  expect(lenient.stdout).toMatch(/^old.ks:2: warning: RHEL9 deprecates .*\nold.ks is valid for RHEL9.\n$/);
  expect([lenient.status, strict.status]).toEqual([0, 1]);
});

test('does not guess the dialect of a distribution that it does not know', async () => {
  const { status, stderr } = await validate('--os-distro ubuntu --os-version 24.04 old.ks');
  expect([status, stderr]).toEqual([1, expect.stringContaining('Name the dialect with --ks-version')]);
});
