import * as z from 'zod';
import type { BootFile } from '../../artifacts/boot-files.ts';
import { FILES_FOR, hasBootFile, mainArchitecture, missingBootFiles } from '../../artifacts/boot-files.ts';
import { isSetUp } from '../../integrations/openstack/login.ts';
import type { Architecture } from '../../model/architecture.ts';
import { parseArchitecture } from '../../model/architecture.ts';
import { referenceIn } from '../../model/glance.ts';
import { printable } from '../../model/json.ts';
import { kernelParams } from '../../model/kernel-params.ts';
import type { Node, NodeInfo } from '../../model/node.ts';
import { httpUrl, parse } from '../../model/parse.ts';
import { problemsOf } from '../../model/problem.ts';
import { MASK } from '../../model/secrets.ts';
import { STATES } from '../../model/states.ts';
import { vlanId } from '../../platform/settings/netboot.ts';
import type { Settings } from '../../platform/settings.ts';
import { bootFileUrl } from '../glance/resolved.ts';
import type { Call, Kit } from '../interfaces.ts';

/** Boot scripts are served to anyone on the provisioning network, and iPXE would expand a `${` in a URL's query. */
export const publicUrl: z.ZodType<string, string> = httpUrl
  .refine((url) => !url.includes(MASK), 'must not hold a password')
  .transform((url) => url.replace(/[{}\\]/g, encodeURIComponent));

const driverInfo = z
  .object({
    deploy_kernel: publicUrl.nullish(),
    deploy_ramdisk: publicUrl.nullish(),
    rescue_kernel: publicUrl.nullish(),
    rescue_ramdisk: publicUrl.nullish(),
    provisioning_vlan: vlanId.nullish(),
  })
  .refine(
    (info) => !info.rescue_kernel === !info.rescue_ramdisk,
    'must have rescue_kernel and rescue_ramdisk together',
  );
const params = z.object({ kernel_append_params: kernelParams.nullish() });

/** What a node boots as its agent. */
export interface AgentBoot {
  /** URLs, where the node has a kernel and ramdisk of its own. */
  readonly kernel: string | undefined;
  readonly ramdisk: string | undefined;
  readonly params: readonly string[];
  /** It is to post an inventory. */
  readonly inspects: boolean;
  /** The tag of the provisioning network, if it has one. */
  readonly vlan: number | undefined;
}

/** The node's own extra kernel parameters, if it has any. Checks both places where they may stand. */
export function ownKernelParams(info: NodeInfo): string[] | undefined {
  const [instance, driver] = (['instance_info', 'driver_info'] as const).map(
    (field) => parse(params, info[field], field).kernel_append_params,
  );
  return instance ?? driver ?? undefined;
}

/** The node's own extra kernel parameters, or else the configured ones. */
export function kernelParamsOf(node: Node, { pxe: { kernel_append_params: standard } }: Settings): readonly string[] {
  return ownKernelParams(node)?.flatMap((word) => (word === '%default%' ? standard : word)) ?? standard;
}

export const isBeingRescued = (node: Node): boolean => STATES[node.provision_state].activity === 'rescue';

const forInspection = ({ inspector }: Settings): readonly string[] => inspector.extra_kernel_params ?? [];

export const AGENT_FILES: readonly string[] = ['deploy_kernel', 'deploy_ramdisk', 'rescue_kernel', 'rescue_ramdisk'];

export function agentBootOf(node: Node, settings: Settings): AgentBoot {
  const inGlance = isSetUp(settings.glance) ? AGENT_FILES.filter((key) => referenceIn(node.driver_info[key])) : [];
  const urls = Object.fromEntries(inGlance.map((key) => [key, bootFileUrl(node, key)]));
  const info = parse(driverInfo, { ...node.driver_info, ...urls }, 'driver_info');
  const purpose = isBeingRescued(node) && info.rescue_kernel ? 'rescue' : 'deploy';
  const inspects = STATES[node.provision_state].activity === 'inspect';
  return {
    kernel: info[`${purpose}_kernel`] ?? undefined,
    ramdisk: info[`${purpose}_ramdisk`] ?? undefined,
    params: [...kernelParamsOf(node, settings), ...(inspects ? forInspection(settings) : [])],
    inspects,
    vlan: info.provisioning_vlan ?? settings.netboot.provisioning_vlan,
  };
}

/** What a machine boots that no node stands for yet. */
export const discoveryBoot = (settings: Settings): AgentBoot => ({
  kernel: undefined,
  ramdisk: undefined,
  params: [...settings.pxe.kernel_append_params, ...forInspection(settings)],
  inspects: true,
  vlan: settings.netboot.provisioning_vlan,
});

/** The node's `cpu_arch`, or else the architecture that the boot folder is for. A loader that says otherwise knows better. */
export const architectureOf = ({ folder }: Pick<Kit, 'folder'>, node: Node | undefined): Architecture =>
  parseArchitecture(node?.properties.cpu_arch) ?? mainArchitecture((name) => hasBootFile(folder.boot, name));

const NO_LISTENER = 'The server does not serve any machines yet. Start it with --interface NAME.';

/** In a cluster, a process without the role cannot tell. */
export const listenerProblems = ({ DEFAULT, netboot }: Settings): string[] =>
  DEFAULT.roles.includes('netboot') && netboot.interfaces.length === 0 ? [NO_LISTENER] : [];

/** The same goes for the files. */
export const bootFileProblems = ({ settings, folder }: Kit, wanted: readonly BootFile[]): string[] =>
  settings.DEFAULT.roles.includes('netboot') ? missingBootFiles(folder.boot, wanted) : [];

/** What would keep the node's kernel and ramdisk from booting. `loaders` must be in the boot folder too. */
export function agentBootProblems({ kit, node }: Call, loaders: readonly BootFile[] = []): string[] {
  const { deploy_kernel, deploy_ramdisk } = node.driver_info;
  const { cpu_arch } = node.properties;
  const { kernel, ramdisk } = FILES_FOR[architectureOf(kit, node)];
  const needed = [...(deploy_kernel ? [] : [kernel]), ...(deploy_ramdisk ? [] : [ramdisk])];
  const files =
    cpu_arch && !parseArchitecture(cpu_arch) && needed.length > 0
      ? [
          `There is no agent for the cpu_arch "${printable(String(cpu_arch), 40)}". Make it x86_64 or aarch64, or give deploy_kernel and deploy_ramdisk.`,
        ]
      : bootFileProblems(kit, [...needed, ...loaders]);
  return [...files, ...problemsOf(() => agentBootOf(node, kit.settings))];
}
