import * as z from 'zod';
import type { BootFile } from '../../artifacts/boot-files.ts';
import { BOOT_FILES, missingBootFiles } from '../../artifacts/boot-files.ts';
import { kernelParams } from '../../model/kernel-params.ts';
import type { Node, NodeInfo } from '../../model/node.ts';
import { httpUrl, parse } from '../../model/parse.ts';
import { problemsOf } from '../../model/problem.ts';
import { MASK } from '../../model/secrets.ts';
import { STATES } from '../../model/states.ts';
import type { Settings } from '../../platform/settings.ts';
import type { Call } from '../interfaces.ts';

/** Boot scripts are served to anyone on the provisioning network. */
const publicUrl = httpUrl.refine((url) => !url.includes(MASK), 'must not hold a password');
const sources = z.object({ deploy_kernel: publicUrl.nullish(), deploy_ramdisk: publicUrl.nullish() });
const params = z.object({ kernel_append_params: kernelParams.nullish() });

/** What a node boots as its agent. */
export interface AgentBoot {
  /** URLs, where the node has a kernel and ramdisk of its own. */
  readonly kernel: string | undefined;
  readonly ramdisk: string | undefined;
  readonly params: readonly string[];
  /** It is to post an inventory. */
  readonly inspects: boolean;
}

/** The node's own extra kernel parameters, if it has any. Checks both places where they may stand. */
export function ownKernelParams(info: NodeInfo): string[] | undefined {
  const [instance, driver] = (['instance_info', 'driver_info'] as const).map(
    (field) => parse(params, info[field], field).kernel_append_params,
  );
  return instance ?? driver ?? undefined;
}

export function agentBootOf(node: Node, settings: Settings): AgentBoot {
  const { deploy_kernel, deploy_ramdisk } = parse(sources, node.driver_info, 'driver_info');
  const standard = settings.pxe.kernel_append_params;
  const own = ownKernelParams(node)?.flatMap((word) => (word === '%default%' ? standard : word));
  const inspects = STATES[node.provision_state].activity === 'inspect';
  return {
    kernel: deploy_kernel ?? undefined,
    ramdisk: deploy_ramdisk ?? undefined,
    params: [...(own ?? standard), ...((inspects && settings.inspector.extra_kernel_params) || [])],
    inspects,
  };
}

const NO_LISTENER = 'The server does not serve any machines yet. Start it with --interface NAME.';

/** In a cluster, a process without the role cannot tell. */
export const listenerProblems = ({ DEFAULT, netboot }: Settings): string[] =>
  DEFAULT.roles.includes('netboot') && netboot.interfaces.length === 0 ? [NO_LISTENER] : [];

/** What would keep the node's kernel and ramdisk from booting. `loaders` must be in the boot folder too. */
export function agentBootProblems(
  { kit: { settings, folder }, node }: Call,
  loaders: readonly BootFile[] = [],
): string[] {
  const { deploy_kernel, deploy_ramdisk } = node.driver_info;
  const needed = [...(deploy_kernel ? [] : [BOOT_FILES.kernel]), ...(deploy_ramdisk ? [] : [BOOT_FILES.ramdisk])];
  const missing = settings.DEFAULT.roles.includes('netboot')
    ? missingBootFiles(folder.boot, [...needed, ...loaders])
    : [];
  return [...missing, ...problemsOf(() => agentBootOf(node, settings))];
}
