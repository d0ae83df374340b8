import { styleText } from 'node:util';
import Table from 'cli-table3';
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

const NO_BORDERS = Object.fromEntries(
  ['top', 'bottom', 'left', 'right', 'mid'].flatMap((side) =>
    ['', '-mid', '-left', '-right'].map((part) => [side + part, '']),
  ),
);

/** Aligned columns with no frame, so that `grep` and `awk` work on them. Cells may be anyone's text. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const table = new Table({
    chars: { ...NO_BORDERS, middle: '  ' },
    style: { 'padding-left': 0, 'padding-right': 0, head: [], border: [], compact: true },
  });
  for (const row of rows) table.push(row.map((cell) => printable(cell)));
  return table.toString().replace(/ +$/gm, '');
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
