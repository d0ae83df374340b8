import type { Command } from 'commander';
import { withBmcOptions } from '../bmc-options.ts';

export function addBmcCommands(program: Command): void {
  const group = program.command('bmc').description('Talk to a BMC from this host, with no server');
  withBmcOptions(group.command('probe <address>'))
    .description("Say what a BMC is and can do, and print its node's definition. Nothing is changed")
    .option('--ipmi-port <port>', "IPMI's UDP port", '623')
    .option('--no-ipmi', 'try only Redfish')
    .option('--timeout <seconds>', 'how long to wait for each answer', '30')
    .option(
      '--capture <file>',
      'save every Redfish resource, without secrets, as JSON (gzipped if the name ends in .gz)',
    )
    .option('--json', 'print the result as JSON')
    .action(async (address, options) => (await import('./bmc-probe.ts')).probe(address, options));
}
