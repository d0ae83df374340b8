import type { Command } from 'commander';
import { Option } from 'commander';

export function addBmcCommands(program: Command): void {
  program
    .command('bmc')
    .description('Talk to a BMC from this host, with no server')
    .command('probe <address>')
    .description("Say what a BMC is and can do, and print its node's definition. Nothing is changed")
    .option('--username <name>', "the BMC's user", 'admin')
    .option(
      '--password-file <file>',
      "a file with the BMC's password; or set RACKWAKE_BMC_PASSWORD, or type it when asked",
    )
    .addOption(new Option('--ca-file <path>', "the CA of the BMC's certificate").conflicts(['fingerprint', 'insecure']))
    .addOption(new Option('--fingerprint <sha256>', 'trust just this certificate').conflicts('insecure'))
    .option('--insecure', 'trust any certificate')
    .option('--ipmi-port <port>', "IPMI's UDP port", '623')
    .option('--no-ipmi', 'try only Redfish')
    .option('--timeout <seconds>', 'how long to wait for each answer', '30')
    .option(
      '--capture <file>',
      'save every Redfish resource, without secrets, as JSON (gzipped if the name ends in .gz)',
    )
    .option('--json', 'print JSON')
    .action(async (address, options) => (await import('./bmc-probe.ts')).probe(address, options));
}
