/** Picks a kickstart's storage commands out of it. The rest may hold passwords, and is of no use to the agent. */
import { dialectOf } from './dialect.ts';
import type { Finding } from './parse.ts';
import { parseKickstart } from './parse.ts';
import { unknownCommand } from './validate.ts';

const STORAGE_COMMANDS: readonly string[] = [
  ...['zerombr', 'clearpart', 'ignoredisk', 'reqpart', 'part', 'partition'],
  ...['raid', 'volgroup', 'logvol', 'autopart', 'bootloader'],
];

/** Passing over one of these would give other disks or volumes than the file describes. */
const OTHER_STORAGE = /^(btrfs|mount|snapshot|iscsi|iscsiname|fcoe|zfcp|multipath|dmraid|nvdimm)$/;
/** What every file for Anaconda has, and that leaves no mark on the OS. */
const OF_THE_INSTALLER =
  /^(text|cmdline|graphical|install|liveimg|reboot|poweroff|shutdown|halt|eula|%onerror|%traceback)$/;

const MAX_COMMANDS = 500;

interface StorageLines {
  /** Each on the line that it had. */
  readonly text: string;
  readonly errors: readonly Finding[];
  /** The commands and sections that will have no effect. */
  readonly passedOver: readonly string[];
}

export function storageLinesIn(kickstart: string): StorageLines {
  const { commands, sections, includes, errors: faults } = parseKickstart(kickstart);
  const dialect = dialectOf('DEVEL');
  const { syntaxes, absent } = dialect;
  const errors = [...faults];
  const lines: string[] = [];
  const passedOver = new Set<string>();

  for (const [count, command] of commands.entries()) {
    const { name, line, text } = command;
    if (count === MAX_COMMANDS) {
      errors.push({ line, message: `The file has more than the limit of ${MAX_COMMANDS} commands.` });
      break;
    }
    if (STORAGE_COMMANDS.includes(name)) lines[line - 1] = text;
    else if (OTHER_STORAGE.test(name)) errors.push({ line, message: `The agent does not support ${name}.` });
    else if (syntaxes.has(name) || absent.has(name)) passedOver.add(name);
    // It could be a misspelt ignoredisk.
    else errors.push({ line, message: unknownCommand(command, dialect) });
  }
  const isInSection = (at: number): boolean => sections.some(({ line, body }) => at > line && at <= line + body.length);
  for (const { name, line } of includes.slice(0, MAX_COMMANDS).filter(({ line }) => !isInSection(line)))
    errors.push({ line, message: `${name} could bring storage commands, and is not followed. Put them in this file.` });
  for (const { name } of sections) passedOver.add(name);

  return {
    text: `${lines.join('\n')}\n`,
    errors,
    passedOver: [...passedOver].filter((name) => !OF_THE_INSTALLER.test(name)),
  };
}
