import { expect, test } from 'vitest';
import { fitToKeep, hiddenStrings } from './agent-logs.ts';

const kept = (text, secrets = []) => fitToKeep([{ name: 'log', text }], secrets, 10_000)[0].text;

test.each([
  ['ro ipa-agent-token=abc123 quiet', 'ro ipa-agent-token=****** quiet'],
  ["{'rescue_password': 'a b', 'hashed': True}", "{'rescue_password': ******, 'hashed': True}"],
  ['{\\"image_password\\": \\"a b\\"}', '{\\"image_password\\": ******}'],
  ['Authorization: Basic bWU6eA==', 'Authorization: ******'],
  [
    'from https://me:pw@images.test/a?X-Amz-Signature=f00',
    'from https://me:******@images.test/a?X-Amz-Signature=******',
  ],
  ['useradd -p $6$salt$abcdefghijklmnopqrstuvwxyz rescue', 'useradd -p ****** rescue'],
  [`a drive ${'H4sI'.repeat(500)}== follows`, 'a drive ****** follows'],
  ['-----BEGIN EC PRIVATE KEY-----\nMHcC\nAQEE\n-----END EC PRIVATE KEY-----\nnext', '******\nnext'],
])('hides the secret in line %#', (line, hidden) => {
  expect([kept(line), kept(hidden)]).toEqual([hidden, hidden]);
});

test('leaves checksums and tabs as they are', () => {
  const line = `sha512\t${'ab'.repeat(64)} Token invalid.`;
  expect(kept(line)).toBe(line);
});

test("hides a node's own secrets wherever they stand", () => {
  const secrets = hiddenStrings(
    { a: { password: 'hunter2', user: 'root' } },
    { a: { password: '******', user: 'root' } },
  );
  expect(kept('root tried hunter2', secrets)).toBe('root tried ******');
});

test('short files stay whole, long ones keep their last lines, and no two have one name', () => {
  const files = [
    { name: '/a/b', text: 'short\n' },
    { name: 'a b', text: 'one line\nanother line\nthe last\n' },
  ];
  expect(fitToKeep(files, [], 20)).toEqual([
    { name: 'a_b', text: 'short\n' },
    { name: 'a_b_', text: '[Earlier lines were left out.]\nthe last\n' },
  ]);
});
