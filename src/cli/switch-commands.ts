import type { Command } from 'commander';
import { Option } from 'commander';
import { SWITCH_SYSTEMS } from '../model/switch.ts';
import { collect, withClientOptions, withPlanOptions, YES } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./switch-actions.ts')> => import('./switch-actions.ts');

const withFields = (command: Command): Command =>
  command
    .option('--address <ip>', 'the management address that is planned for it')
    .option('--parent <switch>', 'the switch that its management port is plugged into')
    .option('--port <port>', "the parent's port, such as 10 or Gi1/0/10")
    .option('--uplink <port>', 'a port of its own on which nothing is looked for (repeatable)', collect)
    .option('--mac <mac>', "its management port's MAC, if it is to be known by that and not by its cable")
    .option('--serial <serial>', 'its serial number; a device with another waits for `switch approve`')
    .option('--description <text>', 'a note of your own')
    .option('--platform <name>', "ONIE's name for its hardware")
    .addOption(new Option('--system <name>', 'which commands it takes over SSH').choices(SWITCH_SYSTEMS))
    .option('--chain <script>', 'a script to run once it is configured (repeatable)', collect)
    .optionsGroup('SNMP:')
    .option(
      '--snmp-secret-file <file>',
      'a file with the community; with --snmp-user, with the password and on a second line the one for AES',
    )
    .option('--snmp-user <name>', 'use SNMPv3, as this user')
    .option('--snmp-auth <hash>', 'md5, sha, sha224, sha256, sha384 or sha512; by default sha')
    .option('--snmp-port <port>', 'its UDP port; by default 161')
    .optionsGroup('SSH:')
    .option('--ssh-user <name>', 'the user; by default root')
    .option('--ssh-password-file <file>', "a file with that user's password")
    .option('--ssh-key <file>', 'a private key with no passphrase')
    .option('--ssh-port <port>', 'its TCP port; by default 22')
    .option('--host-key <file>', 'its public host key, as ssh-keyscan prints it');

export function addSwitchCommands(program: Command): void {
  const group = program.command('switch').description('Define, discover and configure switches');
  const command = (usage: string, description: string): Command =>
    withClientOptions(group.command(usage).description(description));
  const planned = (usage: string, description: string): Command =>
    withPlanOptions(group.command(usage).description(description));

  withFields(command('add <name>', 'Define a switch')).action(async (name, options) =>
    (await actions()).add(name, options),
  );

  withFields(
    command('set <name>', 'Change a switch').option(
      '--clear <field>',
      'empty a field, such as host_key (repeatable)',
      collect,
    ),
  ).action(async (name, options) => (await actions()).set(name, options));

  command('list', 'List the switches').action(async (options) => (await actions()).list(options));

  command('show <name>', 'Show a switch and what has happened to it').action(async (name, options) =>
    (await actions()).show(name, options),
  );

  command('macs <name>', 'Show what a switch sees on each port, as discovery reads it').action(async (name, options) =>
    (await actions()).macs(name, options),
  );

  planned('import <file>', "Define switches from xCAT's lsdef, with or without -z").action(async (file, options) =>
    (await actions()).importStanzas(file, options),
  );

  command('export', "Print the switches for xCAT's mkdef -z, without credentials").action(async (options) =>
    (await actions()).exportStanzas(options),
  );

  command('approve <name>', "Let the device that waits in a switch's place replace it")
    .option('--mac <mac>', 'which device, if several wait')
    .option(...YES)
    .action(async (name, options) => (await actions()).approve(name, options));

  planned('configure <names...>', 'Bring switches back to their settings, over SSH').action(async (names, options) =>
    (await actions()).configure(names, options),
  );

  command('delete <name>', 'Forget a switch. Nothing is sent to it')
    .option(...YES)
    .action(async (name, options) => (await actions()).remove(name, options));
}
