import { isOutage, Problem } from '../../model/problem.ts';

/** Gathers what several checks object to, so that one attempt to deploy shows all of it. */
export class Findings {
  readonly problems: string[] = [];
  readonly warnings: string[] = [];

  /** `undefined` if the check found a problem. */
  async attempt<T>(check: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      this.problems.push(error.message);
      return undefined;
    }
  }
}
