import type { Command } from 'commander';
import { withClientOptions, YES } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./node-actions.ts')> => import('./node-actions.ts');

/** Those under `node` that come between defining a node and deploying it. */
export function addNodeInspectionCommands(group: Command): void {
  withClientOptions(group.command('manage <nodes...>'))
    .description('Check the BMCs of nodes in enroll, and take charge of them. Power and disks are not touched')
    .action(async (terms, options) => (await actions()).manage(terms, options));

  withClientOptions(group.command('inspect <nodes...>'))
    .description('Take the inventory of machines that are not deployed. It may restart them, and writes to no disk')
    .option('--agent', 'boot the agent for it, as a storage layout needs. The node remembers this')
    .option(...YES)
    .action(async (terms, options) => (await actions()).inspect(terms, options));
}
