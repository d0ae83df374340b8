import { styleText } from 'node:util';
import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';

/** Plain where the stream is not a terminal, or NO_COLOR is set. */
export function paint(
  style: Parameters<typeof styleText>[0],
  text: string,
  stream: NodeJS.WriteStream = process.stdout,
): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text) : text;
}

export const printJson = (value: unknown): void => console.log(JSON.stringify(value, null, 2));

/** A command's result: as JSON if that was asked for, and otherwise in words. */
export function printResult({ json }: { readonly json?: boolean }, result: unknown, text: string): void {
  if (json) printJson(result);
  else console.log(text);
}

const DOUBLE_WIDTH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;

const widthOf = (text: string): number => [...text.replace(/\p{Mn}/gu, '').replace(DOUBLE_WIDTH, '..')].length;

/**
 * Aligned columns with no frame, so that `grep` and `awk` work on them. Cells may be anyone's text.
 * Not cli-table3: its time grows with the square of the rows, to seconds at 2,000.
 */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell)));
  const widths: number[] = [];
  for (const row of cells)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  const padded = (cell: string, at: number): string => cell + ' '.repeat((widths[at] ?? 0) - widthOf(cell));
  return cells.map((row) => row.map(padded).join('  ').trimEnd()).join('\n');
}

const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Throws unless the operator agrees, now or with `--yes`. */
export async function confirm(question: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!canAsk()) throw invalid(`${question} There is no terminal to ask on: add --yes to go ahead.`);
  const prompts = await import('@clack/prompts');
  if ((await prompts.confirm({ message: question, initialValue: false, output: process.stderr })) !== true)
    throw invalid('Nothing was changed.');
}

/** `undefined` without a terminal. */
export async function askSecret(question: string): Promise<string | undefined> {
  if (!canAsk()) return undefined;
  const prompts = await import('@clack/prompts');
  const answer = await prompts.password({ message: question, output: process.stderr });
  if (prompts.isCancel(answer)) throw invalid('Nothing was changed.');
  return answer;
}
