import type { Command } from 'commander';
import { collect, withClientOptions } from './options.ts';

/** What `node deploy` and `kickstart render` share. */
export const withAnacondaOptions = (command: Command): Command =>
  command
    .option('--kickstart <file|url>', 'a kickstart template, from a file here or a URL that the server reads')
    .option('--ks-var <key=value>', 'a value that the template has as ks_vars.KEY (repeatable)', collect)
    .option('--os-distro <name>', 'the distribution that the kickstart is checked for, such as rocky')
    .option('--os-version <version>', "that distribution's release, such as 9.4")
    .option('--installer <url>', "an installation tree or Anaconda's second stage; a repository has its own")
    .option('--installer-kernel <url>', "the installer's kernel; by default the tree's")
    .option('--installer-ramdisk <url>', "the installer's ramdisk; by default the tree's");

export function addRenderCommand(group: Command): void {
  const render = group
    .command('render [node]')
    .description("Check a node's Anaconda deploy and print its kickstart. With no node: sample values, and no server")
    .option('--image <url>', "an image or a repository, in place of the node's image_source");
  withClientOptions(withAnacondaOptions(render)).action(async (node, options) =>
    node === undefined
      ? (await import('./local/kickstart-sample.ts')).renderSample(options)
      : (await import('./anaconda-actions.ts')).render(node, options),
  );
}
