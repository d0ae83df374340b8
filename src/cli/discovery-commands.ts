import type { Command } from 'commander';
import { collect, withClientOptions, withPlanOptions } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./discovery-actions.ts')> => import('./discovery-actions.ts');

const withLogin = (command: Command): Command =>
  command
    .option('--username <name>', "the BMC's user")
    .option('--password-file <file>', "a file with the BMC's password");

/** Those that go under `node`. */
export function addNodeDiscoveryCommands(group: Command): void {
  const planned = (usage: string, description: string): Command =>
    withLogin(withPlanOptions(group.command(usage).description(description)));
  const driver = ['--driver <type>', 'the hardware type of a new node; by default redfish'] as const;

  planned('expect <name>', 'Define a node by its cable or serial number, before its machine is on')
    .option('--switch <name>', 'the switch that it boots through')
    .option('--port <port>', "that switch's port")
    .option('--ip <address>', 'reserve this address for the NIC on that port')
    .option('--serial <serial>', "the machine's serial number, to know its BMC by")
    .option('--bmc-switch <name>', 'the switch that its BMC is on; by default the same')
    .option('--bmc-port <port>', 'the port that its BMC is on')
    .option('--bmc-mac <mac>', "its BMC's MAC, to know the BMC by")
    .option(...driver)
    .action(async (name, options) => (await actions()).expectNode(name, options));

  planned('import <sheet>', "Define many nodes by their cables or serial numbers, from a vendor's or your own CSV file")
    .option(...driver)
    .action(async (file, options) => (await actions()).importSheet(file, options));

  planned('replace <node>', 'After a board swap: take the new MACs, serial number and BMC, and keep all else')
    .option('--mac <[old=]new>', 'a MAC that has changed, unless discovery has found it (repeatable)', collect)
    .option('--bmc <address>', "the new BMC's address, unless it is the same or discovery has found it")
    .option('--fingerprint <sha256>', "the fingerprint of the new BMC's certificate")
    .action(async (node, options) => (await actions()).replace(node, options));
}

export function addDiscoveryCommands(program: Command): void {
  const group = program.command('discovery').description('See which devices are not matched');
  withClientOptions(group.command('list').description('List the devices that are not matched, and why')).action(
    async (options) => (await actions()).list(options),
  );
  withClientOptions(
    group.command('forget <mac>').description('Drop an unmatched device from the list until it shows up again'),
  ).action(async (mac, options) => (await actions()).forget(mac, options));
  withClientOptions(program.command('cabling').description('Compare the planned cables with what the switches see'))
    .option('--all', 'also list the cables that are right')
    .action(async (options) => (await actions()).cabling(options));
}
