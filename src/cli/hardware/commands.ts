import type { Command } from 'commander';
import { withClientOptions, withPlanOptions, YES } from '../options.ts';

/** Loaded when a command runs, so that `serve` and `--help` do not pay for them. */
const content = (): Promise<typeof import('./content.ts')> => import('./content.ts');
const fleet = (): Promise<typeof import('./fleet.ts')> => import('./fleet.ts');

const SELECTOR = `
A selector is names, UUIDs, ranges such as 'r1-n[01-40]', patterns such as 'r1-*', or all.
Narrow it with state=, trait=, power=, maintenance=, driver=, owner=, resource_class=, conductor_group=, shard=,
rack=, profile=, vendor= or model=.`;

const withPipeline = (command: Command): Command =>
  command
    .option('--pipeline <name>', 'discover, hardware, baseline, rebuild or maintenance', 'hardware')
    .option('--reboot-deployed', 'also make the changes that reboot a deployed machine')
    .addHelpText('after', SELECTOR);

export function addHardwareCommands(program: Command): void {
  const group = program
    .command('hardware')
    .description('Declare BMC, BIOS, RAID and firmware settings, and converge a fleet');
  const command = (usage: string, description: string): Command =>
    withClientOptions(group.command(usage).description(description));

  command(
    'import <path>',
    'Add or replace the profiles, tasks, parameters and releases of a YAML file, or a pack from its folder',
  ).action(async (path, options) => (await content()).importPath(path, options));
  command('list', 'List the profiles, tasks, parameters and releases').action(async (options) =>
    (await content()).list(options),
  );
  command('show <kind> <name>', 'Print a profile, task, param or release as YAML, with its secrets masked').action(
    async (kind, name, options) => (await content()).show(kind, name, options),
  );
  command('delete <kind> <name>', 'Delete a profile, task, param, release or pack')
    .option(...YES)
    .action(async (kind, name, options) => (await content()).remove(kind, name, options));

  command('params <node> [names...]', "Show a node's effective parameters, and where each comes from")
    .option('--defaults', 'include those that nothing sets')
    .option('--secrets', 'show secrets in the clear')
    .action(async (node, names, options) => (await content()).params(node, names, options));
  command(
    'set <node> <assignments...>',
    "Set a node's own parameters: NAME=VALUE in YAML, NAME=@FILE, or NAME= to remove",
  ).action(async (node, assignments, options) => (await content()).set(node, assignments, options));
  for (const verb of ['attach', 'detach'] as const) {
    command(`${verb} <profile> <selector...>`, verb === 'attach' ? 'Give nodes a profile' : 'Take a profile from nodes')
      .addHelpText('after', SELECTOR)
      .action(async (profile, terms, options) => (await content()).link(verb, profile, terms, options));
  }
  command('logs <node>', "Print what a node's latest custom tasks printed").action(async (node, options) =>
    (await content()).logs(node, options),
  );

  command('baseline <node> <profile>', 'Make a profile from a good machine').action(async (node, profile, options) =>
    (await fleet()).baseline(node, profile, options),
  );
  withPipeline(command('plan <selector...>', 'Show what would change. Exits with 2 if anything would')).action(
    async (terms, options) => (await fleet()).apply(terms, { ...options, dryRun: true }),
  );
  withPipeline(
    withPlanOptions(group.command('apply <selector...>').description('Show what would change, ask, and roll it out')),
  )
    .option('--canary <count>', 'how many must succeed before any other starts; by default 1')
    .option('--parallel <count>', 'how many at once; by default 32')
    .option('--per-rack <count>', 'how many at once in one rack; by default 4')
    .option('--max-failures <count>', 'pause when more than this have failed; by default 0')
    .action(async (terms, options) => (await fleet()).apply(terms, options));
  command('rollouts', 'List the latest rollouts').action(async (options) => (await fleet()).rollouts(options));
  const steering = {
    pause: ['paused', 'Start no more machines of a rollout'],
    resume: ['running', 'Go on with a rollout, and follow it'],
    cancel: ['cancelled', 'End a rollout once the machines that have started are done'],
  } as const;
  for (const [verb, [state, description]] of Object.entries(steering))
    command(verb, description)
      .argument('[rollout]', 'the start of its id; by default the one that is running or paused')
      .action(async (id, options) => (await fleet()).steer(id, state, options));
  command('drift [selector...]', 'Show how machines differ from their profiles. Exits with 2 if any does')
    .option('--now', 'ask every BMC, and do not go by the periodic check')
    .addHelpText('after', SELECTOR)
    .action(async (terms, options) => (await fleet()).drift(terms, options));
}
