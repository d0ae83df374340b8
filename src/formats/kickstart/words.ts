interface Words {
  readonly words: string[];
  /** Why the line cannot be split to its end. The words before the fault are kept. */
  readonly fault?: string;
}

/** Blanks, a comment, a quoted run, an escape, or plain text. What none of these matches is a fault. */
const PIECE = /([ \t\r\n]+)|(#)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^ \t\r\n#'"\\]+)/sy;

/**
 * Splits one line as Anaconda does. That is a POSIX shell's way, except that nothing is expanded, that `#` starts a
 * comment even inside a word, and that a backslash keeps the line's ending as text instead of joining two lines.
 */
export function splitWords(line: string, { comments = true } = {}): Words {
  const words: string[] = [];
  let word: string | undefined;
  for (let at = 0; at < line.length; at = PIECE.lastIndex) {
    PIECE.lastIndex = at;
    const piece = PIECE.exec(line);
    if (!piece) return { words: word === undefined ? words : [...words, word], fault: faultAt(line.charAt(at)) };
    const [, blank, hash, single, double, escaped, plain] = piece;
    if (hash && comments) break;
    if (!blank) word = (word ?? '') + (plain ?? single ?? escaped ?? hash ?? double?.replace(/\\(["\\])/g, '$1'));
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return { words: word === undefined ? words : [...words, word] };
}

export const NO_CONTINUATION =
  'A backslash does not continue a line in a kickstart. Put the whole command on one line.';

const faultAt = (character: string): string =>
  character === '\\'
    ? NO_CONTINUATION
    : `The quote ${character} is never closed. Close it on this line, or write \\${character} for the character itself.`;
