/** Each escape in turn, so that an escaped backslash is not taken for the start of one. */
const ESCAPE = /\\(?:(u0000|ud[89a-f]..)|.)/g;

/**
 * The text for a `doc` column, with U+FFFD for NUL and for half a surrogate pair. BMCs pad their strings with NUL.
 * PostgreSQL would store either, and then fail every query that looks into the documents of that table.
 */
export function documentOf(record: object): string {
  const text = JSON.stringify(record);
  return text.includes('\\u') ? text.replace(ESCAPE, (whole, unreadable) => (unreadable ? '\ufffd' : whole)) : text;
}
