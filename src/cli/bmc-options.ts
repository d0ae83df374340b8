import type { Command } from 'commander';
import { Option } from 'commander';
import type { RedfishLogin } from '../client/redfish-access.ts';

export interface BmcOptions extends RedfishLogin {
  readonly passwordFile?: string;
}

/** Adds what every command that logs in to a BMC takes. */
export const withBmcOptions = (command: Command): Command =>
  command
    .option('--username <name>', "the BMC's user", 'admin')
    .option(
      '--password-file <file>',
      "a file with the BMC's password; or set RACKWAKE_BMC_PASSWORD, or type it when asked",
    )
    .addOption(new Option('--ca-file <path>', "the CA of the BMC's certificate").conflicts(['fingerprint', 'insecure']))
    .addOption(
      new Option('--fingerprint <sha256>', 'trust just the certificate with this fingerprint').conflicts('insecure'),
    )
    .option('--insecure', 'trust any certificate');
