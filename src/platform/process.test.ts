import { expect, test } from 'vitest';
import { runProgram } from './process.ts';

test('a program that prints without end is stopped at the limit, even behind a shell', async () => {
  await expect(runProgram('sh', ['-c', 'yes; true'])).rejects.toThrow('sh printed more than the limit of 64 MiB.');
});
