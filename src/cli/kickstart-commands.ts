import type { Command } from 'commander';
import { Option } from 'commander';
import { addRenderCommand } from './anaconda-options.ts';
import { addPlanCommand } from './storage-commands.ts';

export function addKickstartCommands(program: Command): void {
  const group = program.command('kickstart').description('Check kickstart files, and see what they would do');
  addRenderCommand(group);
  addPlanCommand(group);
  group
    .command('validate <file...>')
    .description('Report every error and deprecation in kickstart files, with no server. "-" is standard input')
    .addOption(
      new Option('--ks-version <version>', 'the dialect, such as RHEL9 or F41; by default DEVEL').conflicts([
        'osDistro',
        'osVersion',
      ]),
    )
    .option('--os-distro <name>', "choose the dialect by an image's os_distro, such as rocky")
    .option('--os-version <version>', "that image's os_version, such as 9.4")
    .option('--strict', 'exit with 1 after a warning too, as ksvalidator does')
    .option('--json', 'print one line of JSON for each file')
    .action(async (files, options) => (await import('./local/kickstart-validate.ts')).validate(files, options));
}
