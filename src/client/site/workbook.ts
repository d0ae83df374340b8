/**
 * Reads an XLSX file in a process of its own, since only so can its memory be capped. A few KiB can unpack to GiB, and
 * the library fills in every cell above and to the left of the last.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { formatCsv } from '../../formats/sheet.ts';
import { printable } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import { libraryPath } from '../../platform/installation.ts';
import { readUpTo } from '../../platform/streams.ts';

const MAX_MEMORY = 384 * MiB;
const MAX_CELLS_BYTES = 32 * MiB;

/** Unpacked bytes lie outside the heap, where V8's cap does not see them. */
const PROGRAM = `
setInterval(() => process.memoryUsage.rss() > ${MAX_MEMORY} && process.kill(process.pid, 'SIGKILL'), 10).unref();
const library = require(process.argv[1]);
const cell = (value) => (value instanceof Date ? '#DATE!' : String(value ?? '').replace(/[\\r\\n]+/g, ' '));
(library.default ?? library)(require('node:fs').readFileSync(0), { parseNumber: (text) => text })
  .then((sheets) => ({ sheets: sheets.map(({ sheet, data }) => [sheet, data.map((row) => row.map(cell))]) }))
  .catch((error) => ({ fault: error.message }))
  .then((answer) => process.stdout.write(JSON.stringify(answer)));`;

interface Answer {
  readonly sheets?: readonly [name: string, rows: string[][]][];
  readonly fault?: string;
}

/** Each sheet as CSV whose lines are its rows. */
export async function sheetsOf(bytes: Buffer, file: string): Promise<{ name: string; text: string }[]> {
  const flags = [`--max-old-space-size=${(MAX_MEMORY / MiB) * (2 / 3)}`, '-e', PROGRAM];
  const child = spawn(process.execPath, [...flags, libraryPath('read-excel-file/node')], {
    env: {},
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const tooLarge = (what: string): Error => invalid(`${file} ${what}. Save the sheet of machines alone, as CSV.`);
  child.stdin.on('error', () => {}).end(bytes);
  const [output, [, signal]] = await Promise.all([
    readUpTo(child.stdout, MAX_CELLS_BYTES, () => tooLarge(`has more than ${formatSize(MAX_CELLS_BYTES)} of cells`)),
    once(child, 'close'),
  ]).finally(() => child.kill());
  if (signal) throw tooLarge(`takes more than ${formatSize(MAX_MEMORY)} of memory to read`);
  const { sheets, fault = 'it is damaged' }: Answer = JSON.parse(String(output) || '{}');
  if (!sheets)
    throw invalid(`${file} is no XLSX workbook that can be read (${printable(fault, 200)}). Save it as XLSX or CSV.`);
  return sheets.map(([name, rows]) => ({ name, text: formatCsv(rows).replaceAll('\r', '') }));
}
