import { offer } from '../../model/spelling.ts';
import { nameIn, shown } from './arguments.ts';
import type { Rule } from './rule.ts';
import { splitWords } from './words.ts';

const FLAG = '--no-password';
const OPTIONS = [
  FLAG,
  '--one-time-password',
  '--computer-ou',
  '--client-software',
  '--server-software',
  '--membership-software',
];

/** Anaconda reads this line again from its text, with getopt: a comment counts as words, and options come first. */
export const realmJoin: Rule = ({ command }) => {
  if (!command.text.startsWith('realm')) return 'Anaconda misreads an indented realm. Start it in the first column.';
  const { words, fault } = splitWords(command.text, { comments: false });
  const [, action, ...rest] = words;
  if (fault) return fault;
  if (action !== 'join') return 'realm can only join. Write realm join [OPTIONS] DOMAIN.';
  while (/^-./.test(rest[0] ?? '')) {
    const word = rest.shift() ?? '';
    if (word === '--') break;
    const name = nameIn(word);
    const [option, rival] = OPTIONS.filter((known) => known.startsWith(name));
    if (!option || rival) return `realm join has no option ${shown(name)}. ${offer(name, OPTIONS)}`;
    if (option === FLAG && word !== name) return `${FLAG} takes no value. Write ${FLAG} alone.`;
    if (option !== FLAG && word === name) rest.shift();
  }
  return rest.length !== 1 && 'realm join takes one domain. Write it last, with no option or comment after it.';
};
