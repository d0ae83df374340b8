import { invalid } from '../model/problem.ts';

interface IniEntry {
  readonly section: string;
  readonly key: string;
  readonly value: string;
  readonly line: number;
}

/** Without its quotes, or a comment after it. */
const bare = (value: string): string =>
  /^(["'])(.*?)\1(\s+#.*)?$/s.exec(value)?.[2] ?? value.replace(/(^|\s)#(\s.*)?$/s, '').trimEnd();

/**
 * Reads the dialect of OpenStack's configuration files. Keys may repeat, and a line indented deeper than its key
 * continues the value. A `#` in a value starts a comment only as a word of its own, outside quotes.
 */
export function parseIni(text: string, file: string): IniEntry[] {
  const entries: IniEntry[] = [];
  let section: string | undefined;
  let keyIndent = Number.POSITIVE_INFINITY;

  for (const [index, raw] of text.split('\n').entries()) {
    const content = raw.trim();
    if (content === '') keyIndent = Number.POSITIVE_INFINITY;
    if (content === '' || /^[#;]/.test(content)) continue;

    const indent = raw.length - raw.trimStart().length;
    const header = /^\[([^\]]+)\]\s*([#;].*)?$/s.exec(content)?.[1];
    const separator = content.search(/[=:]/);
    // A key that was indented by mistake is still a key: folding it into the value above would lose it silently.
    const last = indent > keyIndent && !header && !/^\w+\s+=/.test(content) ? entries.pop() : undefined;
    if (last) {
      const more = bare(content).trim();
      entries.push({ ...last, value: last.value && more ? `${last.value} ${more}` : last.value || more });
    } else if (header) {
      section = header.trim();
      keyIndent = Number.POSITIVE_INFINITY;
    } else if (separator < 1) {
      // The line is not quoted: it may be a password.
      throw invalid(`${file} line ${index + 1}: expected "key = value" or "[section]".`);
    } else if (section === undefined) {
      throw invalid(
        `${file} line ${index + 1}: this setting comes before any section. Put [DEFAULT] or another above it.`,
      );
    } else {
      const value = bare(content.slice(separator + 1).trim());
      entries.push({ section, key: content.slice(0, separator).trim(), value, line: index + 1 });
      keyIndent = indent;
    }
  }
  return entries;
}
