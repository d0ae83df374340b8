import { printable } from '../../model/json.ts';
import { formatSize, KiB, MiB } from '../../model/size.ts';
import { offer, probablyMeant } from '../../model/spelling.ts';
import { SECTIONS } from './syntax.ts';
import { splitWords } from './words.ts';

/** Lines count from 1. */
export interface Finding {
  readonly line: number;
  readonly message: string;
}

/** One line outside any section. */
export interface Command {
  /** As written, so it may be an alias, such as `partition`. */
  readonly name: string;
  /** What follows the name, without quotes or comment. */
  readonly words: readonly string[];
  readonly line: number;
  /** The whole line, without its ending. */
  readonly text: string;
}

/** Its name keeps the `%`, and its words and line are its header's. */
export interface Section extends Command {
  /** The lines between the header and `%end`, without their endings. The first is on `line + 1`. */
  readonly body: readonly string[];
  /** The line of its `%end`, if it has one. */
  readonly end?: number;
}

export interface Kickstart {
  readonly commands: readonly Command[];
  readonly sections: readonly Section[];
  /** `%include` and `%ksappend`, wherever they stand. They are not followed: `%pre` may yet write the file. */
  readonly includes: readonly Command[];
  /** Faults of form, which are faults in every version. The lines that have them are left out of the above. */
  readonly errors: readonly Finding[];
}

/** Scripts may carry whole files. Commands cost far more to check, and a server checks them between its requests. */
export const LIMITS = { bytes: 16 * MiB, lines: 250_000, commandBytes: 256 * KiB } as const;

export const TOO_LARGE = `The file is larger than ${formatSize(LIMITS.bytes)}. Let a %post script download what is bulky.`;
const TOO_MANY_COMMANDS = `The commands come to more than ${formatSize(LIMITS.commandBytes)}. Move what is bulky into a %post script.`;

const HEADERS = Object.keys(SECTIONS);
/** In a section, only these mean anything. Any other line is the section's own, with a % or without. */
const KEYWORDS = new Set([...HEADERS, '%end', '%include']);

/** Anaconda ends a line wherever Python does, which is at more than CR and LF. */
const ENDINGS = '\\n\\r\\v\\f\\x1c-\\x1e\\x85\\u2028\\u2029';
const LINE = new RegExp(`(?!$)([^${ENDINGS}]*)(?:\\r\\n|[${ENDINGS}]|$)`, 'g');

const refused = (line: number, message: string): Kickstart => ({
  commands: [],
  sections: [],
  includes: [],
  errors: [{ line, message }],
});

/** Finds the commands and sections, whatever the version. It reads on after a fault, so that all are reported. */
export function parseKickstart(source: string): Kickstart {
  if (Buffer.byteLength(source) > LIMITS.bytes) return refused(1, TOO_LARGE);
  if (source.includes('\0')) return refused(1, 'This is not a text file. Name the kickstart itself, unpacked.');
  const commands: Command[] = [];
  const sections: Section[] = [];
  const includes: Command[] = [];
  const errors: Finding[] = [];
  let open: (Command & { body: string[]; end?: number }) | undefined;
  let line = 0;
  let commandBytes = 0;
  const fail = (message: string): void => void errors.push({ line, message });
  const failIfOpen = (where: string): void => {
    if (open && HEADERS.includes(open.name))
      fail(`The ${open.name} section from line ${open.line} has no %end. Add one ${where}.`);
  };

  for (const [whole, text = ''] of source.matchAll(LINE)) {
    line += 1;
    if (line > LIMITS.lines) return refused(line, `The file has more than ${LIMITS.lines} lines. Shorten it.`);
    if (open && !KEYWORDS.has(/[^ \t]+/.exec(text)?.[0] ?? '')) {
      open.body.push(text);
      continue;
    }
    if (/^\s*(#|$)/.test(text)) continue;
    commandBytes += Buffer.byteLength(text);
    if (commandBytes > LIMITS.commandBytes) return refused(line, TOO_MANY_COMMANDS);

    const { words: all, fault } = splitWords(whole, { comments: !open });
    const [name = '', ...words] = all;
    const command = { name, words, line, text };
    if (fault) fail(fault);
    if (name === '%include' || name === '%ksappend') {
      open?.body.push(text);
      if (words[0]) includes.push(command);
      else if (name === '%include' && !fault) fail('%include names no file. Add a path or a URL.');
    } else if (name === '%end') {
      if (open) open.end = line;
      else fail('This %end closes no section. Remove it, or add the header that is missing above.');
      open = undefined;
    } else if (HEADERS.includes(name)) {
      failIfOpen('above this line');
      open = { ...command, body: [] };
      if (!fault) sections.push(open);
    } else if (name.startsWith('%')) {
      const known = [...HEADERS, '%include'];
      fail(`There is no section ${printable(name, 60)}. ${offer(name, known)}`);
      // What follows a misspelt header is its body, and would only give errors that mislead.
      if (probablyMeant(name, known) !== '%include') open = { ...command, body: [] };
    } else if (!fault) commands.push(command);
  }
  failIfOpen('after this line');
  return { commands, sections, includes, errors };
}
