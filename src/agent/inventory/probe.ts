/** Asking a machine about itself. Whatever it will not tell is empty, and never an error. */
import { readdir, readFile, readlink } from 'node:fs/promises';
import { basename } from 'node:path';
import { printable } from '../../model/json.ts';
import type { System } from '../system.ts';
import { runWithin } from '../system.ts';

const SECONDS = 20;

export class Probe {
  readonly system: System;

  constructor(system: System) {
    this.system = system;
  }

  text(path: string): Promise<string> {
    return readFile(this.system.path(path), 'utf8').catch(() => '');
  }

  /** A one-line attribute. */
  async word(path: string): Promise<string | null> {
    return printable(await this.text(path), 255).trim() || null;
  }

  async names(folder: string): Promise<string[]> {
    return (await readdir(this.system.path(folder)).catch(() => [])).sort();
  }

  /** The last part of what a link points to. */
  target(link: string): Promise<string | null> {
    return readlink(this.system.path(link)).then(
      (path) => basename(path),
      () => null,
    );
  }

  output(program: string, ...args: readonly string[]): Promise<string> {
    return runWithin(this.system, SECONDS, program, ...args).catch(() => '');
  }
}

/** The value of the first line such as `Name : value`. */
export function field(text: string, name: string): string | null {
  const line = text.split('\n').find((each) => each.split(':')[0]?.trim() === name);
  return printable(line?.slice(line.indexOf(':') + 1) ?? '', 4000).trim() || null;
}

export const positive = (text: string | null | undefined): number | null => (Number(text) > 0 ? Number(text) : null);
