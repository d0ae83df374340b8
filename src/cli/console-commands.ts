import type { Command } from 'commander';
import { Option } from 'commander';
import { withClientOptions, YES } from './options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for it. */
const actions = (): Promise<typeof import('./console-actions.ts')> => import('./console-actions.ts');

/** The commands of the `node` group that look at a machine through its BMC. */
export function addConsoleCommands(program: Command): void {
  const group = program.commands.find((each) => each.name() === 'node') ?? program.command('node');
  const command = (usage: string, description: string): Command =>
    withClientOptions(group.command(usage).description(description));

  command(
    'console <node>',
    "Open a machine's serial console, enabling it if need be. Leave with Ctrl-], or with Enter and then `~.`",
  )
    .addOption(new Option('--log', 'print its recent output and leave').conflicts(['enable', 'disable']))
    .addOption(new Option('--enable', 'only start it, so that its output is kept from now on').conflicts('disable'))
    .option('--disable', 'stop it, and let go of the serial port')
    .action(async (node, options) => (await actions()).serialConsole(node, options));

  command('sensors <node>', "Read a machine's temperatures, fans, voltages and power").action(async (node, options) =>
    (await actions()).sensors(node, options),
  );

  command('events <node>', "Read the BMC's event log")
    .option('--limit <count>', 'how many of the latest entries', '100')
    .option('--clear', 'empty the log instead')
    .option(...YES)
    .action(async (node, options) => (await actions()).events(node, options));

  command('reset-bmc <node>', 'Restart the BMC. The machine keeps running').action(async (node, options) =>
    (await actions()).resetBmc(node, options),
  );
}
