/** A request takes two or three turns of the event loop, and should be answered within a tenth of a second. */
const LONG_TURN_MS = 20;
const MOST_PER_TURN = 16;

/** How many may start in the next turn of the event loop. Never none, so that work goes on under any load. */
const nextAllowance = (allowance: number, turnMs: number): number =>
  turnMs > LONG_TURN_MS ? Math.ceil(allowance / 2) : Math.min(MOST_PER_TURN, allowance + 1);

/**
 * Lets work start only as fast as the process keeps up with it. A thousand machines that call back together would
 * otherwise all be served in one turn of the event loop, and every request would wait for the last of them.
 */
export class Throttle {
  readonly #waiting: (() => void)[] = [];
  #allowance = MOST_PER_TURN;
  #started = 0;

  /** Resolves in the order of asking, and at once unless there is a crowd. */
  admit(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#release();
    });
  }

  #release(): void {
    const admitted = this.#waiting.splice(0, this.#allowance - this.#started);
    if (admitted.length > 0 && this.#started === 0) setImmediate((began) => this.#endTurn(began), performance.now());
    this.#started += admitted.length;
    for (const start of admitted) start();
  }

  #endTurn(began: number): void {
    this.#allowance = nextAllowance(this.#allowance, performance.now() - began);
    this.#started = 0;
    this.#release();
  }
}
