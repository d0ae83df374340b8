/** A table as a spreadsheet saves it in CSV, with any of the usual separators, and any title above its header. */
import { parse } from 'csv-parse/sync';
import { invalid, Problem } from '../model/problem.ts';

export interface Sheet<Column extends string> {
  /** Empty cells are left out. */
  readonly rows: readonly { readonly line: number; readonly cells: Partial<Record<Column, string>> }[];
  /** The headings that mean nothing here. */
  readonly ignored: readonly string[];
}

const SEPARATORS = [',', ';', '\t', '|'];
const HEADER_WITHIN = 30;
const NAMED_LINES = 50;
const MAX_ROWS = 100_000;
/** A spreadsheet may save all the rows that it has, however empty. */
const MAX_LINES = 2 ** 20;
/** A spreadsheet would run a cell that starts like this, so it is written behind an apostrophe. */
const FORMULA = /^(?='*[=+\-@\t\r\n])/;
const GUARDED = /^'(?='*[=+\-@\t\r\n])/;

type Row = { readonly record: string[]; readonly info: { readonly lines: number } };

const rowsOf = (text: string, delimiter: string, options = {}): Row[] =>
  parse(text, { delimiter, info: true, relax_column_count: true, relax_quotes: true, ...options }) as unknown as Row[];

function filledRows(text: string, file: string, separator: string): Row[] {
  const rows: Row[] = [];
  let sound = 0;
  function keep({ record, info: { lines } }: Row): undefined {
    sound = lines;
    if (record.some((cell) => cell.trim())) rows.push({ record, info: { lines } });
    if (rows.length > MAX_ROWS || lines > MAX_LINES)
      throw invalid(`${file} has more than ${MAX_ROWS} rows, or ${MAX_LINES} with the empty ones. Split it.`);
  }
  try {
    rowsOf(text, separator, { on_record: keep });
  } catch (error) {
    if (error instanceof Problem) throw error;
    // The library's own message quotes the text, which may hold a password.
    throw invalid(`Line ${sound + 1} of ${file} has a quotation mark that is never closed.`);
  }
  return rows;
}

/** A heading is tested against each pattern in lower case, with all but its letters and digits dropped. */
export function parseSheet<Column extends string>(
  text: string,
  file: string,
  headings: Readonly<Record<Column, RegExp>>,
): Sheet<Column> | undefined {
  const columnOf = (heading: string): Column | undefined =>
    (Object.keys(headings) as Column[]).find((column) =>
      headings[column].test(heading.toLowerCase().replace(/[^a-z0-9]/g, '')),
    );
  const [best] = SEPARATORS.flatMap((separator) =>
    rowsOf(text, separator, { to_line: HEADER_WITHIN, skip_records_with_error: true }).map((header) => {
      return { separator, header, known: header.record.filter(columnOf).length };
    }),
  ).sort((a, b) => b.known - a.known);
  if (!best || best.known === 0) return undefined;

  const { record: titles, info } = best.header;
  const columns = titles.map(columnOf);
  const twice = columns.findIndex((column, at) => column && columns.indexOf(column) < at);
  if (twice >= 0)
    throw invalid(
      `${file} has the columns "${titles[columns.indexOf(columns[twice])]}" and "${titles[twice]}". Keep one.`,
    );
  const all = filledRows(text, file, best.separator);
  const header = titles.join();
  const below = all.filter((row) => row.info.lines > info.lines && row.record.join() !== header);
  const known = columns.flatMap((column, at) => (column ? [{ column, at }] : []));
  const overlong = below
    .filter(({ record }) => record.slice(titles.length).some((cell) => cell.trim()))
    .slice(0, NAMED_LINES)
    .map(
      (row) =>
        `Line ${row.info.lines} of ${file} has more cells than the header. Put a value that holds the separator in quotes.`,
    );
  if (overlong.length > 0) throw invalid(overlong.join('\n'));
  const rows = below
    .map(({ record, info: { lines: line } }) => {
      const filled = known.flatMap(({ column, at }) =>
        record[at]?.trim() ? [[column, record[at].trim().replace(GUARDED, '')]] : [],
      );
      return { line, cells: Object.fromEntries(filled) as Partial<Record<Column, string>> };
    })
    .filter(({ cells }) => Object.keys(cells).length > 0);
  return { rows, ignored: titles.filter((title, at) => title.trim() && !columns[at]) };
}

export function formatCsv(rows: readonly (readonly string[])[]): string {
  const quoted = (cell: string): string => (/[\s",;|]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return rows.map((row) => `${row.map((cell) => quoted(cell.replace(FORMULA, "'"))).join(',')}\r\n`).join('');
}
