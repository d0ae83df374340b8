/** Reads the manual's command lines without carrying them out. It knows only as much of the shell as they use. */
import { createProgram } from '../../../src/cli/program.ts';

const TOKEN = new RegExp(
  [
    /(?<blank>[ \t]+|\\\n|#[^\n]*)/,
    /<<(?<mark>\w+)\n(?<input>[\s\S]*?)\n\k<mark>(?=\n)/,
    /(?<end>\n)/,
    /(?<joint>&&|\|\||<\(|[|&;)])/,
    /(?<arrow>>>|[<>])/,
    /(?<word>(?:'[^']*'|"[^"]*"|\$\([^)]*\)|\\[^\n]|[^\s'"|&;<>()\\])+)/,
    /(?<stray>[\s\S])/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

const unquoted = (word) => word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, (_, a, b, c) => a ?? b ?? c);

/** Each has its `text`, the words of each of its `commands`, the `files` that it redirects, and a here-document's `input`. */
export function statementsIn(script) {
  const statements = [];
  let now = { start: 0, commands: [[]], files: [], input: undefined };
  let isFile = false;
  for (const { groups, index } of `${script}\n`.matchAll(TOKEN)) {
    const { input, end, joint, arrow, word, stray } = groups;
    if (stray) throw new Error(`Cannot read the shell's syntax at: ${script.slice(index, index + 40)}`);
    const words = now.commands.at(-1);
    const isAssignment = words.length === 0 && /^\w+=/.test(word ?? '');
    if (word && !isAssignment) (isFile ? now.files : words).push(unquoted(word));
    if (word || arrow) isFile = Boolean(arrow);
    if (joint) now.commands.push([]);
    now.input ??= input;
    if (!end) continue;
    const text = script.slice(now.start, index).trim();
    if (/^[^#]/.test(text))
      statements.push({ ...now, text, commands: now.commands.filter(({ length }) => length > 0) });
    now = { start: index, commands: [[]], files: [], input: undefined };
  }
  return statements;
}

/** Of a session, only what is typed. */
export const statementsOf = ({ kind, text }) =>
  statementsIn(kind === 'session' ? [...text.matchAll(/^\$ (.*)/gm)].map(([, line]) => line).join('\n') : text);

/** The arguments of each `rackwake` in a statement. The container's image has that name too, and takes the same. */
export const rackwakeCallsIn = ({ commands }) =>
  commands.flatMap((words) => {
    const at = words.indexOf('rackwake');
    return at === 0 || (at > 0 && words.slice(0, 2).join(' ') === 'podman run') ? [words.slice(at + 1)] : [];
  });

const withInner = (command) => [command, ...command.commands.flatMap(withInner)];

/**
 * Has the real program parse the words, and returns the command that it was about to run. With `partial`, as for a
 * mention in a sentence, what is required may be left out.
 */
export function parseCall(words, { partial = false } = {}) {
  const program = createProgram();
  for (const command of withInner(program)) {
    command.exitOverride().configureOutput({ writeOut() {}, writeErr() {} });
    if (!partial) continue;
    for (const option of command.options) option.makeOptionMandatory(false);
    for (const argument of command.registeredArguments) argument.argOptional();
  }
  program.hook('preAction', (_, command) => {
    throw { reached: command };
  });
  try {
    program.parse(words, { from: 'user' });
  } catch (error) {
    const { reached, code, message } = error;
    if (reached?.commands.length === 0) return reached;
    const isCutShort = reached ? reached.args.length === 0 : /^commander\.(help|optionMissingArgument)/.test(code);
    if (partial && isCutShort) return undefined;
    throw new Error(`rackwake ${words.join(' ')}: ${message ?? 'no such command'}`);
  }
}
