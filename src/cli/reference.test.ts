import { expect, test } from 'vitest';
import { createProgram } from './program.ts';

const INTRODUCTION = `# Commands

<!-- Made from src/cli/program.ts. Update it with: npx vitest run reference --update -->

Every command and flag, as \`--help\` has them. [Command line](cli.md) has what they share: choosing nodes, questions,
output and exit status.
`;

const inside = (command) =>
  command
    .createHelp()
    .visibleCommands(command)
    .filter((each) => each.name() !== 'help');
const leavesOf = (command) => (inside(command).length > 0 ? inside(command).flatMap(leavesOf) : [command]);
const pathOf = (command) => (command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name());

/** Help is plain text, in which Markdown would take these for its own. */
const plain = (text) => text.replace(/`[^`]*`|[*<|]/g, (found) => (found.length > 1 ? found : `\\${found}`));
const sentence = (text) => plain(/[.`]$/.test(text) && !/\w`$/.test(text) ? text : `${text}.`);
const flagsOf = ({ flags }) => `\`${flags.replaceAll('|', '\\|')}\``;

function table(help, options, heading = 'Flag') {
  const rows = options.map(
    (option) =>
      `| ${flagsOf(option)} | ${option.mandatory ? '**Required:** ' : ''}${plain(help.optionDescription(option))} |`,
  );
  return rows.length > 0 ? [`| ${heading} | Meaning |`, '|---|---|', ...rows].join('\n') : '';
}

/** What `addHelpText` put after the flags, which Commander tells only by printing it. */
function notesOn(command) {
  let printed = '';
  command.configureOutput({ writeOut: (text) => (printed += text) }).outputHelp();
  return plain(printed.slice(command.helpInformation().length).trim());
}

const isSame = (one, other) => one.flags === other.flags && one.description === other.description;

const link = (command) => `[${pathOf(command).replace('rackwake ', '')}](#${pathOf(command).replaceAll(' ', '-')})`;

/** Notes that several commands share stand once. */
function notesOrLink(command, firstWith) {
  const notes = notesOn(command);
  if (notes && firstWith.has(notes)) return `The notes on ${link(firstWith.get(notes))} hold here too.`;
  firstWith.set(notes, command);
  return notes;
}

function entry(command, common, firstWith) {
  const help = command.createHelp();
  const callsServer = common.every((one) => command.options.some((other) => isSame(one, other)));
  const own = command.options.filter((one) => !callsServer || !common.some((other) => isSame(one, other)));
  const headings = [...new Set(own.map(({ helpGroupHeading }) => helpGroupHeading))];
  const choices = command.registeredArguments.filter(({ argChoices }) => argChoices);
  return [
    `### ${pathOf(command)}`,
    `\`${pathOf(command)} ${command.usage()}\``,
    [
      sentence(command.description()),
      ...command.aliases().map((alias) => `It is also called \`${alias}\`.`),
      ...choices.map((argument) => `\`${argument.name()}\` is one of ${argument.argChoices.join(', ')}.`),
      ...(callsServer ? ['It takes the [common flags](#common-flags).'] : []),
    ].join(' '),
    ...command.registeredArguments.map(
      (each) => each.description && `\`${each.name()}\`: ${sentence(each.description)}`,
    ),
    ...headings.flatMap((heading) => [
      heading,
      table(
        help,
        own.filter(({ helpGroupHeading }) => helpGroupHeading === heading),
      ),
    ]),
    notesOrLink(command, firstWith),
  ];
}

test('the reference page lists every command', async () => {
  const program = createProgram();
  const common = program.commands.find((each) => each.name() === 'whoami').options;
  const groups = [...new Set(inside(program).map((each) => each.helpGroup()))].map((heading) => ({
    title: heading.replace(/:$/, ''),
    commands: inside(program)
      .filter((each) => each.helpGroup() === heading)
      .flatMap(leavesOf),
  }));
  const firstWith = new Map();
  const parts = [
    [
      '| For | Commands |',
      '|---|---|',
      ...groups.map(({ title, commands }) => `| ${title} | ${commands.map(link).join(', ')} |`),
    ].join('\n'),
    '## Common flags',
    table(program.createHelp(), common),
    notesOn(program),
    ...groups.flatMap(({ title, commands }) => [
      `## ${title}`,
      ...commands.flatMap((each) => entry(each, common, firstWith)),
    ]),
  ];
  await expect(`${INTRODUCTION}\n${parts.filter(Boolean).join('\n\n')}\n`).toMatchFileSnapshot(
    '../../docs/commands.md',
  );
});

test('every command and flag has help, in one style', () => {
  const faults = leavesOf(createProgram()).flatMap((command) => {
    const repeats = ({ parseArg }) => parseArg?.name === 'collect';
    const odd = command.options.filter(
      (option) =>
        !option.description ||
        /^by default|\.$|\(default/.test(option.description) ||
        repeats(option) !== option.description.includes('(repeatable') ||
        (option.long === '--yes' && option.short !== '-y'),
    );
    const isDescribed = /^[A-Z].*[^.]$/.test(command.description());
    return [...(isDescribed ? [] : [pathOf(command)]), ...odd.map(({ long }) => `${pathOf(command)} ${long}`)];
  });
  expect(faults).toEqual([]);
});
