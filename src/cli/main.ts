import { Command } from 'commander';
import { codeOf, messageOf, Problem } from '../model/problem.ts';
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

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => codeOf(error) === 'EPIPE' || console.error(error));

const program = new Command('rackwake')
  .description("Takes a cabled rack to running operating systems, through OpenStack Ironic's API.")
  .version(VERSION)
  .showHelpAfterError('Add --help to see the usage.');
addLocalCommands(program);
addSiteCommands(program);
addMigrateCommands(program);
addNodeCommands(program);
addSwitchCommands(program);
addDiscoveryCommands(program);
addConsoleCommands(program);
addLogCommands(program);
addBmcCommands(program);
addKickstartCommands(program);
addNetworkingCommands(program);
addNameCommands(program);
addHardwareCommands(program);
addTokenCommands(program);
addDatabaseCommands(program);
addCompletionCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  // A system error names its own cause and path. Anything else is our fault, and its stack helps to find it.
  const explained = error instanceof Problem || (error instanceof Error && 'syscall' in error);
  console.error(explained ? `rackwake: ${messageOf(error)}` : error);
  process.exitCode = 1;
}
