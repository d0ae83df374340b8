import type { Command } from 'commander';
import { Option } from 'commander';
import { withPlanOptions } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./migrate-actions.ts')> => import('./migrate-actions.ts');

const LOGIN = '\nThe login to Ironic is IRONIC_TOKEN, or IRONIC_USERNAME and IRONIC_PASSWORD.';

export function addMigrateCommands(program: Command): void {
  const migrate = program.command('migrate').description('Move a live fleet from OpenStack Ironic, or back');
  const command = (name: string, description: string): Command =>
    withPlanOptions(migrate.command(name))
      .description(description)
      .argument('[nodes...]', 'names, ranges, patterns, or terms such as conductor_group=east; by default all')
      .addOption(new Option('--ironic <url>', "Ironic's API").env('IRONIC_URL'))
      .addOption(new Option('--ironic-cacert <file>', 'the CA of its certificate').env('IRONIC_CACERT'))
      .addHelpText('after', LOGIN);
  const database = (): Option =>
    new Option(
      '--ironic-database <url>',
      "Ironic's database, for the secrets: [database] connection of ironic.conf, or a SQLite file",
    ).env('IRONIC_DATABASE');

  command(
    'from-ironic',
    "Copy Ironic's records with their UUIDs and states. No machine is touched: the nodes are paused",
  )
    .addOption(database())
    .action(async (terms, options) => (await actions()).copy(terms, options));

  command('resume', 'Check the copies, put the nodes in maintenance in Ironic, and take control of them')
    .addOption(database())
    .option('--ironic-stopped', 'Ironic no longer runs, so resume the nodes without asking it')
    .action(async (terms, options) => (await actions()).resume(terms, options));

  command('back', 'Pause nodes here and give them back to Ironic, if its records of them are still true').action(
    async (terms, options) => (await actions()).back(terms, options),
  );
}
