/** What each part of a site's document becomes: changes to show, and the work that makes them. */
import { isDeepStrictEqual } from 'node:util';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Change, Draft, Finding } from '../../model/plan.ts';
import { Problem } from '../../model/problem.ts';
import type { Job } from '../../provisioning/services.ts';

export type Unit = Omit<Job, 'node'>;

export class Section {
  readonly changes: Change[] = [];
  readonly problems: Finding[] = [];
  readonly warnings: Finding[] = [];
  readonly #work: [subject: string, work: (unit: Unit) => Promise<unknown>][] = [];

  /** Runs a check whose refusal is one problem among others. */
  attempt<T>(subject: string, check: () => T): T | undefined {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.problems.push({ subject, kind: 'bad definition', message: error.message });
      return undefined;
    }
  }

  /** Work is done in the order in which it was added. */
  add(subject: string, changes: readonly Change[], work: (unit: Unit) => Promise<unknown>): void {
    for (const change of changes) this.changes.push(change);
    this.#work.push([subject, work]);
  }

  report({ problems, warnings }: Omit<Draft, 'changes'>): void {
    for (const problem of problems) this.problems.push(problem);
    for (const warning of warnings) this.warnings.push(warning);
  }

  async perform(unit: Unit): Promise<void> {
    for (const [subject, work] of this.#work) {
      await work(unit).catch((error: unknown) => {
        // The error keeps its class, by which a locked node is waited for.
        if (error instanceof Problem) error.message = `${subject}: ${error.message} Nothing was changed.`;
        throw error;
      });
    }
  }
}

/** The fields of `wanted` that `stored` has another value for. */
export function differing<T extends object>(stored: object, wanted: T): Partial<T> {
  const isNew = ([key, value]: [string, unknown]): boolean =>
    value !== undefined && !isDeepStrictEqual((stored as JsonObject)[key], value);
  return Object.fromEntries(Object.entries(wanted).filter(isNew)) as Partial<T>;
}

export const partOf = (record: object, keys: readonly string[]): JsonObject =>
  Object.fromEntries(keys.map((key) => [key, (record as Record<string, Json>)[key] ?? null]));
