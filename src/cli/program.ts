/** Every command, with its flags and help. docs/commands.md is made from this. */
import { Command } from 'commander';
import { VERSION } from '../platform/installation.ts';
import { addCompletionCommands } from './completion.ts';
import { addConsoleCommands } from './console-commands.ts';
import { addDiscoveryCommands } from './discovery-commands.ts';
import { addHardwareCommands } from './hardware/commands.ts';
import { addKickstartCommands } from './kickstart-commands.ts';
import { addBmcCommands } from './local/bmc-commands.ts';
import { addLocalCommands } from './local/commands.ts';
import { addDatabaseCommands } from './local/database-commands.ts';
import { addLogCommands } from './log-commands.ts';
import { addMigrateCommands } from './migrate-commands.ts';
import { addNameCommands } from './name-commands.ts';
import { addNetworkingCommands } from './networking-commands.ts';
import { addNodeCommands } from './node-commands.ts';
import { addSiteCommands } from './site-commands.ts';
import { addSwitchCommands } from './switch-commands.ts';
import { addTokenCommands } from './token-commands.ts';

const CONNECTING = `
Commands find the server by --url or RACKWAKE_URL, then OS_CLOUD, then the data folder's clouds.yaml.
They log in with RACKWAKE_TOKEN, or RACKWAKE_USERNAME and RACKWAKE_PASSWORD, or else as that file says.`;

export function createProgram(): Command {
  const program = new Command('rackwake')
    .description("Takes a cabled rack to running operating systems, through OpenStack Ironic's API.")
    .version(VERSION, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .addHelpText('after', CONNECTING)
    .showHelpAfterError('Add --help to see the usage.');

  program.commandsGroup('The server:');
  addLocalCommands(program);
  addDatabaseCommands(program);

  program.commandsGroup('The whole site:');
  addSiteCommands(program);
  addMigrateCommands(program);
  addTokenCommands(program);

  program.commandsGroup('Machines:');
  addNodeCommands(program);
  addConsoleCommands(program);
  addLogCommands(program);
  addHardwareCommands(program);
  addBmcCommands(program);
  addKickstartCommands(program);

  program.commandsGroup('Switches and networks:');
  addSwitchCommands(program);
  addDiscoveryCommands(program);
  addNetworkingCommands(program);
  addNameCommands(program);

  program.commandsGroup('Help:');
  addCompletionCommands(program);
  return program.helpCommand('help [command]', "Print a command's help");
}
