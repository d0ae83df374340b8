import type { Symptom } from './explanation.ts';

export type ProblemKind =
  | 'invalid'
  | 'unauthenticated'
  | 'forbidden'
  | 'not-found'
  | 'wrong-method'
  | 'wrong-version'
  | 'conflict'
  | 'too-large'
  | 'too-many'
  /** A BMC, an agent or another outside party failed us. */
  | 'upstream'
  | 'unavailable';

type Particulars = Partial<Pick<Problem, 'retryAfterSeconds' | 'symptom' | 'challenge'>>;

/** A failure that we expect and can explain. Its message gives the cause and, where there is one, the next action. */
export class Problem extends Error {
  readonly kind: ProblemKind;
  /** When it is worth trying again, if we know. */
  readonly retryAfterSeconds: number | undefined;
  /** What `explain` knows this failure as. */
  readonly symptom: Symptom | undefined;
  /** How to log in, if not with HTTP basic. */
  readonly challenge: string | undefined;

  constructor(kind: ProblemKind, message: string, { retryAfterSeconds, symptom, challenge }: Particulars = {}) {
    super(message);
    this.kind = kind;
    this.retryAfterSeconds = retryAfterSeconds;
    this.symptom = symptom;
    this.challenge = challenge;
  }
}

export const invalid = (message: string): Problem => new Problem('invalid', message);
export const conflict = (message: string): Problem => new Problem('conflict', message);
export const notFound = (message: string): Problem => new Problem('not-found', message);
export const unauthenticated = (message: string): Problem => new Problem('unauthenticated', message);
export const unavailable = (message: string, retryAfterSeconds: number): Problem =>
  new Problem('unavailable', message, { retryAfterSeconds });
export const upstream = (message: string): Problem => new Problem('upstream', message);

/** Nothing is wrong with what was asked: it could not be done just now. */
export const isOutage = (error: unknown): boolean => error instanceof Problem && error.kind === 'unavailable';

export const symptomOf = (error: unknown): Symptom | undefined =>
  error instanceof Problem ? error.symptom : undefined;

export function messageOf(error: unknown): string {
  // Node reports a host whose every address failed as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or library error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** What `check` objects to, so that several checks can report together. */
export function problemsOf(check: () => unknown): string[] {
  try {
    check();
    return [];
  } catch (error) {
    if (error instanceof Problem) return [error.message];
    throw error;
  }
}
