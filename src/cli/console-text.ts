/** What is typed at a console, and what it printed. */
import { stripVTControlCharacters } from 'node:util';

export type Keystrokes = Buffer | 'leave' | 'break' | 'help';

export const ESCAPE_HELP = 'After Enter: ~. leaves, ~B sends a break, ~~ sends ~. Ctrl-] leaves too.';

const [TILDE, CTRL_BRACKET] = [0x7e, 0x1d];
const ESCAPES: Readonly<Record<string, Keystrokes>> = { '.': 'leave', B: 'break', '?': 'help', '~': Buffer.of(TILDE) };

/** Picks out the escapes of `ssh` and `ipmitool`, which may be split between two reads. */
export function escapeReader(): (typed: Buffer) => Keystrokes[] {
  let state: 'line start' | 'tilde' | 'text' = 'line start';
  return (typed) => {
    const parts: (Keystrokes | number[])[] = [];
    const pass = (...bytes: number[]): void => {
      const last = parts.at(-1);
      if (Array.isArray(last)) last.push(...bytes);
      else parts.push(bytes);
      state = bytes.at(-1) === 0x0d || bytes.at(-1) === 0x0a ? 'line start' : 'text';
    };
    for (const byte of typed) {
      const escaped = state === 'tilde' ? ESCAPES[String.fromCharCode(byte)] : undefined;
      if (byte === CTRL_BRACKET) parts.push('leave');
      else if (escaped) {
        parts.push(escaped);
        state = byte === TILDE ? 'text' : 'line start';
      } else if (state === 'tilde') pass(TILDE, byte);
      else if (state === 'line start' && byte === TILDE) state = 'tilde';
      else pass(byte);
    }
    return parts.map((part) => (Array.isArray(part) ? Buffer.from(part) : part));
  };
}

const ESC = '\u001b';
/** Firmware starts a line by moving the cursor there. */
const CURSOR_MOVES = new RegExp(`(?:${ESC}\\[[\\d;]*[Hf])+`, 'g');

/** A machine's output as lines that are safe to print: replayed, its control codes would clear the screen, or worse. */
export function plainText(output: string): string {
  const lines = stripVTControlCharacters(output.replace(CURSOR_MOVES, '\r'))
    .split('\n')
    .flatMap((line) => (/[^\r]/.test(line) ? line.split('\r').filter(Boolean) : ['']));
  return lines.map((line) => line.replace(/[^\P{Cc}\t]/gu, '')).join('\n');
}
