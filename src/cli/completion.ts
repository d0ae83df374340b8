/** Shell completion. The shell's part is a few lines that ask this program, so it never falls behind the commands. */
import type { Command, Option } from 'commander';
import { Argument } from 'commander';

const SCRIPTS = {
  bash: `_rackwake() { mapfile -t COMPREPLY < <(rackwake complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); }
complete -o default -F _rackwake rackwake`,
  zsh: `_rackwake() {
  local -a found=(\${(f)"$(rackwake complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _rackwake rackwake`,
  fish: `complete -c rackwake -a '(rackwake complete -- (commandline -opc)[2..] "$(commandline -ct)" 2>/dev/null)'`,
} as const;

/** A shell must not hang on a server that does not answer. */
const PATIENCE_MS = 2000;

interface Place {
  readonly command: Command;
  /** The option whose value comes next. */
  readonly awaiting: Option | undefined;
  readonly positionals: number;
  readonly values: Readonly<Record<string, string>>;
}

function placeAfter(program: Command, words: readonly string[]): Place {
  let place: Place = { command: program, awaiting: undefined, positionals: 0, values: {} };
  for (const word of words) {
    const { command, awaiting, positionals, values } = place;
    const option = command.options.find(({ long, short }) => word === long || word === short);
    const inner = command.commands.find((each) => each.name() === word || each.aliases().includes(word));
    if (awaiting) place = { ...place, awaiting: undefined, values: { ...values, [awaiting.attributeName()]: word } };
    else if (word.startsWith('-')) place = { ...place, awaiting: option?.required ? option : undefined };
    else place = inner ? { ...place, command: inner } : { ...place, positionals: positionals + 1 };
  }
  return place;
}

async function nodeNames(values: Place['values']): Promise<string[]> {
  setTimeout(() => process.exit(), PATIENCE_MS).unref();
  const { connect } = await import('./remote.ts');
  const nodes = await connect(values)
    .then((client) => client.nodes(['uuid', 'name']))
    .catch(() => []);
  return nodes.map(({ name, uuid }) => name ?? uuid);
}

async function candidates(
  { command, awaiting, positionals, values }: Place,
  begun: string,
): Promise<readonly string[]> {
  if (awaiting) return awaiting.argChoices ?? [];
  const help = command.createHelp();
  if (begun.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length > 0) return help.visibleCommands(command).map((each) => each.name());
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[positionals] ?? (last?.variadic ? last : undefined);
  if (!/^nodes?$/.test(argument?.name() ?? '')) return argument?.argChoices ?? [];
  const closing = positionals > 0 ? (/ (\w+(?:\|\w+)+)$/.exec(command.usage())?.[1]?.split('|') ?? []) : [];
  return [...closing, ...(await nodeNames(values))];
}

export function addCompletionCommands(program: Command): void {
  program
    .command('completion')
    .description('Print the script that makes a shell complete commands, options and node names')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => console.log(SCRIPTS[shell]));

  program.command('complete [words...]', { hidden: true }).action(async (words: string[]) => {
    const begun = words.at(-1) ?? '';
    const all = await candidates(placeAfter(program, words.slice(0, -1)), begun);
    for (const word of all) if (word.startsWith(begun)) console.log(word);
  });
}
