import { paint } from '../terminal.ts';

/** One line for each node. A terminal sees the lines change in place, and a pipe gets a line for each change of state. */
export class Board {
  readonly #lines: Map<string, { state: string; detail: string }>;
  readonly #began = performance.now();
  readonly #live: boolean;
  #drawn = false;

  constructor(names: readonly string[]) {
    this.#lines = new Map(names.map((name) => [name, { state: 'enroll', detail: '' }]));
    this.#live = process.stdout.isTTY && names.length < process.stdout.rows;
  }

  show(name: string, change: { state?: string; detail: string }): void {
    const line = { state: this.#lines.get(name)?.state ?? '', ...change };
    this.#lines.set(name, line);
    if (this.#live) this.#redraw();
    else if (change.state)
      console.log(
        `${((performance.now() - this.#began) / 1000).toFixed(1).padStart(5)} s  ${name}  ${line.state.padEnd(10)}  ${line.detail}`.trimEnd(),
      );
  }

  #redraw(): void {
    const colours: Record<string, 'green' | 'red'> = { active: 'green', failed: 'red' };
    const rows = [...this.#lines].map(([name, { state, detail }]) => {
      const room = Math.max(0, process.stdout.columns - name.length - 18);
      return `\x1b[2K  ${name}  ${paint(colours[state] ?? 'cyan', state.padEnd(10))}  ${paint('dim', detail.slice(0, room))}\n`;
    });
    process.stdout.write((this.#drawn ? `\x1b[${rows.length}A` : '') + rows.join(''));
    this.#drawn = true;
  }
}
