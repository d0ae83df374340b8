import { spawn } from 'node:child_process';
import { pipeline } from 'node:stream';
import { upstream } from '../model/problem.ts';

/** What a program prints while it reads `input`. It is ended if the caller stops reading, or the input fails. */
export async function* pipeThrough(
  program: string,
  args: readonly string[],
  input: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, LC_ALL: 'C' } });
  let errors = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    errors = (errors + text).slice(-1000);
  });
  const failure = new Promise<unknown>((resolve) => {
    child.on('error', resolve).on('close', (status, signal) => {
      resolve(status === 0 ? undefined : upstream(errors.trim() || `${program} failed (${signal ?? status})`));
    });
  });
  const fed = new Promise((resolve) => pipeline(input, child.stdin, resolve));
  try {
    yield* child.stdout;
    // The program's own account comes first: a pipe that it broke says less.
    const error = (await failure) ?? (await fed);
    if (error) throw error;
  } finally {
    child.kill();
  }
}
