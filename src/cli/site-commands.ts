import type { Command } from 'commander';
import { Option } from 'commander';
import { collect, withClientOptions, withPlanOptions } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./site-actions.ts')> => import('./site-actions.ts');

export function addSiteCommands(program: Command): void {
  withPlanOptions(program.command('apply'))
    .description('Make the inventory match a file: switches, networks, profiles, nodes and their images')
    .requiredOption(
      '-f, --file <file>',
      "YAML, JSON, a `baremetal create` file, or a vendor's CSV or XLSX; - for standard input (repeatable)",
      collect,
    )
    .option(
      '--prune',
      "also remove the nodes and switches that the files leave out, and a node's ports, traits and profiles",
    )
    .option('--deploy', 'also wipe and deploy the nodes that have an image and are not deployed')
    .option('--redeploy', 'as --deploy, and also replace the OS of those that run another image')
    .action(async (options) => (await actions()).apply(options));

  withClientOptions(program.command('export'))
    .description('Print the inventory as a file for `apply`, with its secrets masked')
    .addOption(
      new Option('--format <format>', 'the form to print it in; csv has only the nodes')
        .choices(['yaml', 'json', 'csv'])
        .default('yaml'),
    )
    .option('--schema', 'print the JSON Schema of such files instead, for an editor')
    .action(async (options) => (await actions()).exportSite(options));
}
