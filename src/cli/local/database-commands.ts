/** The commands that work on a whole database. Each loads its code only when it runs. */
import type { Command } from 'commander';
import { collect, YES } from '../options.ts';

export function addDatabaseCommands(program: Command): void {
  const command = (usage: string, description: string): Command =>
    program
      .command(usage)
      .description(description)
      .option('--data <folder>', "the server's data folder")
      .option('--database <url>', 'a postgres:// URL; by default SQLite in the data folder')
      .option('--config <file>', "the server's settings (repeatable; the last wins)", collect)
      .option('--json', 'print the result as JSON');

  command('backup <file>', 'Copy the database into one file, while the server runs')
    .option('--with-key', 'put the secrets key in too, so that whoever has the file has every BMC password')
    .action(async (file, options) => (await import('./backup.ts')).backupCommand(file, options));

  command('restore <file>', 'Fill an empty database of either kind from a backup. It starts paused')
    .option('--key <file>', 'the secrets key, if the backup does not hold it and it is not in place')
    .option('--check', 'only read the file through, and say what it holds')
    .action(async (file, options) => (await import('./backup.ts')).restoreCommand(file, options));

  command('resume', 'Show what a restored database would go on with, and end its pause')
    .option('--url <url>', 'go through this server, and not to the database; or set RACKWAKE_URL or OS_CLOUD')
    .option('--abandon <node>', "give up a node's run: it ends failed and in maintenance (repeatable)", collect)
    .option('--abandon-all', 'give up every run and every pending allocation')
    .option('--forget-power', 'take machines as they are, and do not put them back in their recorded power state')
    .option('--dry-run', 'only show what would go on')
    .option(...YES)
    .action(async (options) => (await import('./resume.ts')).resumeCommand(options));

  command('rotate-key', 'Encrypt every secret with a new key').action(async (options) =>
    (await import('./rotate-key.ts')).rotateKeyCommand(options),
  );
}
