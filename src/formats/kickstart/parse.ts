import { printable } from '../../model/json.ts';
import { offer } from '../../model/spelling.ts';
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
}

/** Its name keeps the `%`, and its words and line are its header's. */
export interface Section extends Command {
  /** The lines between the header and `%end`, without their endings. The first is on `line + 1`. */
  readonly body: readonly string[];
}

export interface Kickstart {
  readonly commands: readonly Command[];
  readonly sections: readonly Section[];
  /** `%include` and `%ksappend`, wherever they stand. They are not followed: `%pre` may yet write the file. */
  readonly includes: readonly Command[];
  /** Faults of form, which are faults in every version. The lines that have them are left out of the above. */
  readonly errors: readonly Finding[];
}

export const SECTIONS: readonly string[] = [
  '%pre',
  '%pre-install',
  '%post',
  '%onerror',
  '%traceback',
  '%packages',
  '%certificate',
  '%addon',
  '%anaconda',
];

/** Anaconda ends a line wherever Python does, which is at more than CR and LF. */
const ENDINGS = '\\n\\r\\v\\f\\x1c-\\x1e\\x85\\u2028\\u2029';
const LINE = new RegExp(`(?!$)([^${ENDINGS}]*)(?:\\r\\n|[${ENDINGS}]|$)`, 'g');

/** Finds the commands and sections, whatever the version. It reads on after a fault, so that all are reported. */
export function parseKickstart(text: string): Kickstart {
  const commands: Command[] = [];
  const sections: Section[] = [];
  const includes: Command[] = [];
  const errors: Finding[] = [];
  let open: (Command & { body: string[] }) | undefined;
  let line = 0;
  const fail = (message: string): void => void errors.push({ line, message });
  const failIfOpen = (where: string): void => {
    if (open && SECTIONS.includes(open.name))
      fail(`The ${open.name} section from line ${open.line} has no %end. Add one ${where}.`);
  };

  for (const [whole, content = ''] of text.matchAll(LINE)) {
    line += 1;
    const first = /\S+/.exec(content)?.[0];
    // In a script, only these few words mean anything. Any other line is the script's own, with a % or without.
    if (open && !(first === '%end' || first === '%include' || SECTIONS.includes(first ?? ''))) {
      open.body.push(content);
      continue;
    }
    if (first === undefined || first.startsWith('#')) continue;

    const { words: all, fault } = splitWords(whole, { comments: !open });
    const [name = '', ...words] = all;
    if (fault) fail(fault);
    if (name === '%include' || name === '%ksappend') {
      open?.body.push(content);
      if (words[0]) includes.push({ name, words, line });
      else if (name === '%include' && !fault) fail('%include names no file. Add a path or a URL.');
    } else if (name === '%end') {
      if (!open) fail('This %end closes no section. Remove it, or add the header that is missing above.');
      open = undefined;
    } else if (name.startsWith('%')) {
      failIfOpen('above this line');
      open = { name, words, line, body: [] };
      if (!SECTIONS.includes(name))
        fail(`There is no section ${printable(name, 60)}. ${offer(name, [...SECTIONS, '%include'])}`);
      else if (!fault) sections.push(open);
    } else if (!fault) commands.push({ name, words, line });
  }
  failIfOpen('after this line');
  return { commands, sections, includes, errors };
}
