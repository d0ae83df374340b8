/** When a call must be over, with its turn in a queue, its login and its retries, and how it is called off before that. */
export interface Deadline {
  /** By `performance.now()`. */
  readonly at: number;
  /** How long it had in all. */
  readonly ms: number;
  readonly signal: AbortSignal | undefined;
}

export const deadlineIn = (ms: number, signal?: AbortSignal): Deadline => ({ at: performance.now() + ms, ms, signal });

export const timeLeft = ({ at }: Deadline): number => Math.max(0, at - performance.now());

/** An earlier deadline, so that a first attempt leaves time for a second. */
export const shareOf = (deadline: Deadline, fraction: number): Deadline =>
  deadlineIn(timeLeft(deadline) * fraction, deadline.signal);
