import { expect, test } from 'vitest';
import { escapeReader, plainText } from './console-text.ts';

test.each([
  [['~.'], ['leave']],
  [
    ['ls\r~', '.'],
    ['ls\r', 'leave'],
  ],
  [['cd ~.x'], ['cd ~.x']],
  [
    ['~', '/bin\r~~.'],
    ['~/bin\r', '~', '.'],
  ],
  [
    ['~Bh', '\u001d'],
    ['break', 'h', 'leave'],
  ],
])('typing %j means %j', (reads, meant) => {
  const read = escapeReader();
  expect(reads.flatMap((text) => read(Buffer.from(text))).map(String)).toEqual(meant);
});

test("a log keeps a machine's words and none of its control codes", () => {
  const output =
    '\u001bc\u001b[2J\u001b[1;1HBIOS\u001b[2;1H\u001b[1mPress F2\u001b[0m\r\n\r\n\u001b]0;title\u0007a\tb\u0008\u009b\r\r\n';
  expect(plainText(output)).toBe('BIOS\nPress F2\n\na\tb\n');
});
