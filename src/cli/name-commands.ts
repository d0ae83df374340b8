import type { Command } from 'commander';
import { collect, withClientOptions } from './options.ts';

export function addNameCommands(program: Command): void {
  // Loaded late, so that `serve` and `--help` do not pay for it.
  const actions = (): Promise<typeof import('./name-actions.ts')> => import('./name-actions.ts');

  withClientOptions(program.command('dns').description("Export the fleet's names").command('hosts'))
    .description('Print a hosts file of the nodes and switches')
    .action(async (options) => (await actions()).printHosts(options));

  withClientOptions(
    program.command('dhcp').description('Export settings for a DHCP server of your own').command('export'),
  )
    .description('Print a dhcpd.conf with the subnets, the table of clients and the reservations')
    .option('--server <address>', 'where machines reach Rackwake, one for each interface (repeatable)', collect)
    .action(async (options) => (await actions()).printDhcpd(options));
}
