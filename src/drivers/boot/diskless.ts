/** Instances that run from memory: what the `ramdisk` deploy interface boots. */

import * as z from 'zod';
import { kernelParams } from '../../model/kernel-params.ts';
import type { Node } from '../../model/node.ts';
import { httpUrl, parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { STATES } from '../../model/states.ts';
import type { Settings } from '../../platform/settings.ts';
import { resolvedInfo } from '../glance/resolved.ts';
import type { Call } from '../interfaces.ts';
import { kernelParamsOf, publicUrl } from './agent-boot.ts';

const instanceInfo = z.object({
  kernel: publicUrl.nullish(),
  ramdisk: publicUrl.nullish(),
  boot_iso: httpUrl.nullish(),
  ramdisk_kernel_arguments: kernelParams.nullish(),
});

type Diskless =
  { readonly kernel: string; readonly ramdisk: string; readonly params: readonly string[] } | { readonly iso: string };

/** Ironic begins with these, and ramdisks that were made for it may rely on them. */
const RAMDISK_PARAMS = ['root=/dev/ram0', 'text'];

/** An ISO wins over a kernel, as in Ironic. A password in its URL is masked unless the node has been revealed. */
export function disklessOf(node: Node, settings: Settings): Diskless {
  const { kernel, ramdisk, boot_iso, ramdisk_kernel_arguments } = parse(
    instanceInfo,
    resolvedInfo(node),
    'instance_info',
  );
  if (boot_iso) return { iso: boot_iso };
  if (!kernel || !ramdisk)
    throw invalid('The ramdisk deploy interface needs the URLs kernel and ramdisk, or boot_iso, in instance_info.');
  const params = [...RAMDISK_PARAMS, ...kernelParamsOf(node, settings), ...(ramdisk_kernel_arguments ?? [])];
  return { kernel, ramdisk, params };
}

/** From the deploy, or an adoption, until the undeploy. A rescue interrupts it. */
export function runsDiskless({ kit, node }: Call): boolean {
  const state = node.provision_state;
  const hasInstance = state === 'active' || (STATES[state].target === 'active' && state !== 'deploy failed');
  return hasInstance && kit.interfacesOf(node).deploy.diskless === true;
}
