import type { Command } from 'commander';
import { collect, durationInSeconds, withClientOptions } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./token-actions.ts')> => import('./token-actions.ts');

export function addTokenCommands(program: Command): void {
  const group = program.command('token').description('Make, list and revoke API tokens');
  const command = (usage: string, description: string): Command =>
    withClientOptions(group.command(usage).description(description));

  command('create <name>', 'Make a token and print its secret, this once')
    .requiredOption('--role <role>', 'admin, manager, member, reader or service (repeatable)', collect)
    .option('--project <id>', 'limit it to the nodes that this project owns or leases')
    .option('--expires <duration>', 'such as 12h or 90d; by default it lasts until it is revoked', durationInSeconds)
    .action(async (name, options) => (await actions()).create(name, options));

  command('list', 'List the tokens').action(async (options) => (await actions()).list(options));

  command('revoke <token>', 'Make a token stop working at once').action(async (token, options) =>
    (await actions()).revoke(token, options),
  );

  withClientOptions(program.command('whoami').description('Show your name, roles and project')).action(
    async (options) => (await actions()).whoami(options),
  );
}
