import type * as z from 'zod';
import { printable } from '../model/json.ts';
import type { Operation } from '../model/networks/backend.ts';
import { parse } from '../model/parse.ts';
import type { Finding } from '../model/plan.ts';
import { Problem } from '../model/problem.ts';

/** Gathers all that a planner decides and finds, so that it can go on past a problem and report every one. */
export class Findings {
  readonly operations: Operation[] = [];
  readonly problems: Finding[] = [];
  readonly warnings: Finding[] = [];

  problem(subject: string, kind: string, message: string): undefined {
    this.problems.push({ subject: printable(subject, 200), kind, message: printable(message) });
  }

  warn(subject: string, kind: string, message: string): undefined {
    this.warnings.push({ subject: printable(subject, 200), kind, message: printable(message) });
  }

  /** `undefined`, and a problem, if the value at `path` of a document does not fit. */
  read<T>(schema: z.ZodType<T>, value: unknown, path: string): T | undefined {
    try {
      return parse(schema, value, path);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return this.problem('The file', 'bad value', error.message);
    }
  }
}
