/** The commands that work on this host rather than through the API. Each loads its code only when it runs. */
import type { Command } from 'commander';
import { collect } from '../options.ts';

const DATA = [
  '--data <folder>',
  'where the database, key and boot files live; by default RACKWAKE_DATA, else ~/.local/share/rackwake, or /var/lib/rackwake for root',
] as const;

const withRecipe = (command: Command): Command =>
  command
    .option(
      '--add <path>',
      'put a program, a CA certificate, a .deb or a folder tree in the ramdisk (repeatable)',
      collect,
    )
    .option('--package <name>', 'put a Debian package and its dependencies in the ramdisk (repeatable)', collect)
    .option('--slim', 'keep only the drivers of virtual machines')
    .option('--sources <file>', "apt sources to take the packages from, in place of this host's")
    .option('--arch <name>', "the machines' architecture, x86_64 or arm64; by default this host's")
    .option('--node <path>', "the agent's Node: a release's archive, a folder or a program");

const withSettings = (command: Command): Command =>
  command
    .option(...DATA)
    .option('--listen <host:port>', 'where the API listens; by default 127.0.0.1:6385')
    .option('--interface <name>', 'serve boot files, TFTP and DHCP to machines on this interface (repeatable)', collect)
    .option(
      '--dhcp-range <first-last>',
      'lease these addresses (repeatable); without a range or a configured subnet there is no DHCP',
      collect,
    )
    .option('--dhcp-router <address>', 'the gateway, one for each range in the same order (repeatable)', collect)
    .option('--dhcp-dns <addresses>', 'name servers for every range, separated by commas')
    .option('--proxy-dhcp', "offer boot files beside the site's own DHCP server, on networks with no range")
    .option('--database <url>', 'a postgres:// URL; by default SQLite in the data folder')
    .option('--role <role>', 'api, conductor or netboot (repeatable); by default all three', collect)
    .option('--config <file>', 'settings, in the form of ironic.conf (repeatable; the last wins)', collect)
    .option('--no-auth', 'ask for no credentials; on loopback only');

export function addLocalCommands(program: Command): void {
  program
    .command('demo')
    .description('Take a simulated rack from its cables to running systems. Needs no hardware and no root')
    .option('--nodes <count>', 'how many machines to simulate', '8')
    .option('--exit', 'mend the planted fault and stop, with status 0 only if every disk holds the image')
    .action(async (options) => (await import('./demo/demo.ts')).demo(options));

  withRecipe(
    program
      .command('setup')
      .description("Put the boot loaders and the agent's kernel and ramdisk in place")
      .option(...DATA),
  )
    .option('--bundle <file>', 'take them from a bundle made by `rackwake ramdisk build --bundle`')
    .option('--kernel <file>', 'your own agent kernel')
    .option('--ramdisk <file>', 'your own agent ramdisk')
    .option('--bios-loader <file>', 'your own iPXE for BIOS machines')
    .option('--uefi-loader <file>', 'your own iPXE for UEFI machines')
    .action(async (options) => (await import('./setup.ts')).setup(options));

  withSettings(program.command('doctor'))
    .description('Check this host for what would keep machines from booting. Give it the options that `serve` gets')
    .option('--dhcp', 'also broadcast a DHCP request on each interface, to find other servers')
    .option('--json', 'print the findings as JSON')
    .action(async (options) => (await import('./doctor/doctor.ts')).doctor(options));

  withSettings(program.command('serve'))
    .description('Run the server in the foreground')
    .option('--reset-admin', "replace the administrator's password and write clouds.yaml again")
    .action(async (options) => (await import('./serve.ts')).serve(options));

  withRecipe(
    program.command('ramdisk').description("Build the agent's ramdisk for use on another host").command('build'),
  )
    .description("Build the agent's kernel and ramdisk from Debian packages")
    .option('--output <folder>', 'where to put them; by default the current folder')
    .option('--bundle <file>', 'pack them with the boot loaders into one file, for `rackwake setup --bundle`')
    .action(async (options) => (await import('./setup.ts')).buildRamdisk(options));
}
