import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { pipeline } from 'node:stream';
import { codeOf, upstream } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';

const MAX_OUTPUT = 64 * MiB;

export interface RunOptions {
  readonly cwd?: string;
  /** If a stream fails, the program sees its input end, and the run fails with the stream's error. */
  readonly input?: string | AsyncIterable<Buffer>;
}

/** Runs a program with no shell and returns what it printed. A failure quotes the end of its error output. */
export function runProgram(program: string, args: readonly string[], options: RunOptions = {}): Promise<string> {
  // Debian leaves sbin off the PATH of ordinary users, and we parse messages that a locale would translate.
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin`, LC_ALL: 'C' };
  const child = spawn(program, args, { cwd: options.cwd, env });
  let output = '';
  let errors = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => {
    output += text;
    if (output.length <= MAX_OUTPUT) return;
    child.stdout.destroy();
    child.kill('SIGKILL');
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    errors = (errors + text).slice(-1000);
  });
  // A program that exits without reading its input is judged by its status.
  child.stdin.on('error', () => {});
  let inputFailure: unknown;
  async function* fed(): AsyncGenerator<Buffer | string> {
    const { input = '' } = options;
    try {
      yield* typeof input === 'string' ? [input] : input;
    } catch (error) {
      if (!child.stdin.destroyed) inputFailure = error;
    }
  }
  pipeline(fed, child.stdin, () => {});

  return new Promise((resolve, reject) => {
    child.on('error', (error) => {
      reject(codeOf(error) === 'ENOENT' ? upstream(`The program ${program} is not installed.`) : error);
    });
    child.on('close', (status, signal) => {
      if (inputFailure) reject(inputFailure);
      else if (output.length > MAX_OUTPUT)
        reject(upstream(`${basename(program)} printed more than the limit of ${formatSize(MAX_OUTPUT)}.`));
      else if (status === 0) resolve(output);
      else reject(upstream(`${basename(program)} failed (${signal ?? `status ${status}`}): ${errors.trim()}`));
    });
  });
}
