import type { Command } from 'commander';
import { Option } from 'commander';
import { EPHEMERAL_FORMATS } from '../model/ephemeral.ts';
import { withAnacondaOptions } from './anaconda-options.ts';
import { withBmcOptions } from './bmc-options.ts';
import { addNodeDiscoveryCommands } from './discovery-commands.ts';
import { addNodeInspectionCommands } from './inspection-commands.ts';
import { collect, withClientOptions, YES } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./node-actions.ts')> => import('./node-actions.ts');

const SELECTING = `
Nodes are names, UUIDs, ranges such as 'r1-n[01-40]', patterns such as 'r1-*', or all.
Narrow them with state=, trait=, power=, maintenance=, driver=, owner=, resource_class=, conductor_group= or shard=.`;

export function addNodeCommands(program: Command): void {
  const group = program.command('node').description('Add, deploy and control machines');
  const command = (usage: string, description: string): Command =>
    withClientOptions(group.command(usage).description(description));
  const destructive = (usage: string, description: string): Command => command(usage, description).option(...YES);

  withBmcOptions(command('add <name>', 'Enrol a machine and check its BMC. Its power and disks are not touched'))
    .requiredOption('--bmc <address>', 'the BMC: https://HOST for Redfish, or HOST[:PORT] for IPMI')
    .option('--system <id>', "the machine's Id, UUID or serial number, if its Redfish BMC has several")
    .option(
      '--mac <mac>',
      'a NIC that may boot (repeatable); without one, the machine is recognised by its system UUID',
      collect,
    )
    .option('--ip <address>', 'reserve this address for the first --mac')
    .addOption(new Option('--boot-mode <mode>', "the firmware's mode").choices(['uefi', 'bios']))
    .option(
      '--root-disk <serial>',
      'the serial number of the disk to install on; by default the smallest of 4 GiB or more',
    )
    .action(async (name, options) => (await actions()).add(name, options));

  addNodeDiscoveryCommands(group);
  addNodeInspectionCommands(group);

  command('list [nodes...]', 'List the nodes').action(async (terms, options) => (await actions()).list(terms, options));

  command('show <node>', 'Show a node and what last happened to it').action(async (node, options) =>
    (await actions()).show(node, options),
  );

  const deploy = destructive('deploy <nodes...>', 'Wipe machines and install an image on them')
    .requiredOption(
      '--image <url>',
      'a raw or qcow2 image, compressed or not; with --kickstart a root as tar or squashfs; for Anaconda also a repository. In Glance: a UUID or glance://NAME',
    )
    .option(
      '--checksum <digest|url|file>',
      "the image's SHA-256 or SHA-512, or a checksum file; by default the image is downloaded here once and hashed",
    )
    .option('--rebuild', 'replace the OS of a machine that is already deployed')
    .option('--root-hint <key=value>', "choose the disk, as in serial=S3Z9NB0K or 'size=>= 100' (repeatable)", collect)
    .optionsGroup('For cloud-init, on a config drive:')
    .option('--ssh-key <file>', 'let in the holders of the public keys in this file (repeatable)', collect)
    .option('--hostname <name>', "the host name; by default the node's name")
    .option('--user-data <file>', 'a cloud-config or a script, passed on byte for byte')
    .optionsGroup('For an image that is one file system:')
    .option('--root-gb <GiB>', 'the size of the root partition')
    .option('--swap-mb <MiB>', 'add a swap partition')
    .option('--ephemeral-gb <GiB>', 'add a data partition, which a rebuild can keep')
    .addOption(new Option('--ephemeral-format <type>', "the data partition's file system").choices(EPHEMERAL_FORMATS))
    .addOption(new Option('--disk-label <type>', 'the partition table').choices(['gpt', 'msdos']))
    .option('--preserve-ephemeral', 'with --rebuild: keep the data partition, and by default all sizes')
    .optionsGroup('For a kickstart. The agent carries out its storage commands, or Anaconda all of it:')
    .option('--anaconda', 'install with Anaconda, as --installer implies. The node remembers this')
    .option('--no-anaconda', 'go back to writing the image with the agent');
  withAnacondaOptions(deploy).action(async (terms, options) => (await actions()).deploy(terms, options));

  destructive('retry <nodes...>', 'Take failed work up again, at the step that failed')
    .option('--from-start', 'repeat the steps that had finished too')
    .action(async (terms, options) => (await actions()).retry(terms, options));

  destructive('undeploy <nodes...>', 'Power machines off and erase their disks').action(async (terms, options) =>
    (await actions()).undeploy(terms, options),
  );

  destructive('power <nodes...>', "Change machines' power. It asks first if there are several")
    .usage('[options] <nodes...> on|off|reboot')
    .option('--soft', 'ask the OS to shut down instead of cutting the power')
    .action(async (words, options) => (await actions()).power(words, options));

  destructive('delete <nodes...>', 'Remove nodes from the inventory. Deployed ones need --force')
    .option('--force', 'forget them in any state, even deployed; only their ports in Neutron are unbound')
    .action(async (terms, options) => (await actions()).remove(terms, options));

  const explain = withClientOptions(program.command('explain <nodes...>'))
    .description('Say why a node or an allocation is stuck or has failed, and what to do next')
    .action(async (terms, options) => (await import('./explain.ts')).explain(terms, options));

  for (const each of [...group.commands, explain])
    if (each.registeredArguments[0]?.name() === 'nodes') each.addHelpText('after', SELECTING);
}
