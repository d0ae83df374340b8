import { printable } from '../model/json.ts';
import { paint } from './terminal.ts';

const COLOURS: Readonly<Record<string, 'green' | 'red'>> = { active: 'green', done: 'green', failed: 'red' };
const STATE_WIDTH = 'wait call-back'.length;

/** One line for each node. A terminal sees the lines change in place, and a pipe gets a line for each change of state. */
export class Board {
  readonly #lines: Map<string, { state: string; detail: string }>;
  readonly #stream: NodeJS.WriteStream;
  readonly #began = performance.now();
  readonly #live: boolean;
  readonly #width: number;
  #drawn = false;

  /** From each node's name to its state. */
  constructor(states: ReadonlyMap<string, string>, stream: NodeJS.WriteStream) {
    this.#lines = new Map([...states].map(([name, state]) => [name, { state, detail: '' }]));
    this.#stream = stream;
    this.#live = stream.isTTY && states.size < stream.rows;
    this.#width = [...states.keys()].reduce((widest, name) => Math.max(widest, name.length), 0);
  }

  show(name: string, change: { state?: string; detail: string }): void {
    const line = { state: change.state ?? this.#lines.get(name)?.state ?? '', detail: printable(change.detail) };
    this.#lines.set(name, line);
    if (this.#live) this.#redraw();
    else if (change.state) {
      const seconds = ((performance.now() - this.#began) / 1000).toFixed(1).padStart(5);
      this.#stream.write(
        `${`${seconds} s  ${name.padEnd(this.#width)}  ${line.state.padEnd(10)}  ${line.detail}`.trimEnd()}\n`,
      );
    }
  }

  #redraw(): void {
    const stream = this.#stream;
    const room = Math.max(0, stream.columns - this.#width - STATE_WIDTH - 7);
    const rows = [...this.#lines].map(
      ([name, { state, detail }]) =>
        `\x1b[2K  ${name.padEnd(this.#width)}  ${paint(COLOURS[state] ?? 'cyan', state.padEnd(STATE_WIDTH), stream)}  ${paint('dim', detail.slice(0, room), stream)}\n`,
    );
    stream.write((this.#drawn ? `\x1b[${rows.length}A` : '') + rows.join(''));
    this.#drawn = true;
  }
}
