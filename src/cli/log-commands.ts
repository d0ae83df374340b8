import type { Command } from 'commander';
import { Option } from 'commander';
import { withClientOptions } from './options.ts';

export function addLogCommands(program: Command): void {
  const group = program.commands.find((each) => each.name() === 'node') ?? program.command('node');
  withClientOptions(group.command('logs <node> [file]'))
    .description("Print the logs that were fetched from a machine's agent, or one file of them")
    .option('--id <id>', 'which set of logs, as --list numbers them', 'latest')
    .addOption(new Option('--list', 'list the sets and their files instead').conflicts('id'))
    // Loaded now, so that `serve` and `--help` do not pay for it.
    .action(async (node, file, options) => (await import('./log-actions.ts')).logs(node, file, options));
}
