import type { Command } from 'commander';
import { collect, withClientOptions } from './options.ts';

export function addPlanCommand(group: Command): void {
  const plan = group
    .command('plan <node> [file|url]')
    .description(
      "Draw a kickstart's storage on a node's disks, and list those that it would destroy. With no file, the node's own. Nothing is changed",
    )
    .option('--ks-var <key=value>', 'a value that the template has as ks_vars.KEY (repeatable)', collect)
    .option('--root-hint <key=value>', "choose the disk, in place of the node's root_device (repeatable)", collect)
    .option('--config-drive', 'leave room for a config drive');
  withClientOptions(plan).action(async (node, file, options) =>
    (await import('./storage-actions.ts')).plan(node, file, options),
  );
}
