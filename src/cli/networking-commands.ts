import type { Command } from 'commander';
import { Option } from 'commander';
import { EXPORT_FORMATS } from '../model/networks/report.ts';
import { withClientOptions, withPlanOptions } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./networking-actions.ts')> => import('./networking-actions.ts');

const SERVER_LIST = ['--file <file>', 'more servers, one on each line'] as const;

export function addNetworkingCommands(program: Command): void {
  const group = program.command('networking').description('Give servers the VNICs and routes that their roles need');
  const reading = (usage: string, description: string): Command =>
    withClientOptions(group.command(usage).description(description));
  const changing = (usage: string, description: string): Command =>
    withPlanOptions(group.command(usage).description(description));

  reading('show', 'List the servers that have a role, and every mismatch').action(async (options) =>
    (await actions()).show(options),
  );

  changing('apply', 'Create and remove VNICs, tags, networks and routes to fit the roles')
    .alias('gz-nics')
    .option('--refresh', 'over SSH, also set up the VNICs that machines should have already')
    .action(async (options) => (await actions()).apply(options));

  reading('get', 'Print the description of zones, networks and roles').action(async (options) =>
    (await actions()).get(options),
  );

  changing('set <file>', 'Replace the description of zones, networks and roles, from YAML or JSON').action(
    async (file, options) => (await actions()).set(file, options),
  );

  changing('import <file>', 'Take zones, networks and roles from a manta-net.sh file').action(async (file, options) =>
    (await actions()).importFile(file, options),
  );

  changing('role <role> [servers...]', 'Give servers a role')
    .option(...SERVER_LIST)
    .option('--zone <zone>', 'also put them in this zone')
    .option('--remove', 'take the role away instead')
    .action(async (role, servers, options) => (await actions()).role(role, servers, options));

  changing('tag [tag] [server=nic...]', 'Put NIC tags on ports and aggregations')
    .option('--nic <nic>', 'the MAC or name of the NIC, for servers that are given without one')
    .option('--file <file>', 'lines of server, NIC and tag; or a manta-net.sh file, for its mappings')
    .option('--remove', 'take the tags off instead')
    .action(async (tag, pairs, options) => (await actions()).tag(tag, pairs, options));

  reading('export <node>', "Write a node's network configuration")
    .addOption(new Option('--format <format>', 'the form to write it in').choices(EXPORT_FORMATS).default('netplan'))
    .option('--to <folder>', 'write the files there, and do not print them')
    .action(async (node, options) => (await actions()).exportNode(node, options));

  changing('remove-legacy [servers...]', "Remove manta-net.sh's SMF services from Triton servers")
    .option(...SERVER_LIST)
    .action(async (servers, options) => (await actions()).removeLegacy(servers, options));

  // Left to itself, Commander takes a bare `networking` for a mistake.
  group
    .helpCommand(true)
    .allowExcessArguments()
    .action(() => (group.args[0] ? group.error(`error: unknown command '${group.args[0]}'`) : group.outputHelp()));
}
