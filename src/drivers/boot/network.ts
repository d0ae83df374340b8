/** The four boot interfaces that use the network: either kind of loader, fetched by PXE or by UEFI's HTTP boot. */
import type { BootFile } from '../../artifacts/boot-files.ts';
import { discLoaders, FILES_FOR, PXELINUX, PXELINUX_MODULES } from '../../artifacts/boot-files.ts';
import { parse } from '../../model/parse.ts';
import { problemsOf } from '../../model/problem.ts';
import type { BootInterface, Call, LoaderKind } from '../interfaces.ts';
import { agentBootProblems, architectureOf, listenerProblems, publicUrl } from './agent-boot.ts';
import { knownBootMode, secureBootProblems } from './secure-boot.ts';
import type { NetworkDevice } from './steps.ts';
import { networkSteps } from './steps.ts';

export const KERNEL_PROPERTIES: Readonly<Record<string, string>> = {
  deploy_kernel: "The URL of the agent's kernel. Optional; by default the one from `rackwake setup`.",
  deploy_ramdisk: "The URL of the agent's ramdisk. Optional; by default the one from `rackwake setup`.",
  rescue_kernel: "The URL of the kernel for a rescue. Optional; by default the agent's.",
  rescue_ramdisk: "The URL of the ramdisk for a rescue. Optional; by default the agent's.",
  kernel_append_params: 'Replaces the configured kernel parameters, for which `%default%` stands. Optional.',
};

/** PXE with iPXE needs none for certain: many NICs carry an iPXE of their own. */
function loadersFor({ kit, node }: Call, loader: LoaderKind, device: NetworkDevice): BootFile[] {
  const architecture = architectureOf(kit, node);
  const files = FILES_FOR[architecture];
  if (device === 'uefihttp') return loader === 'ipxe' ? [files.ipxe] : discLoaders(architecture);
  if (loader === 'ipxe') return [];
  const isBios = architecture === 'x86_64' && (knownBootMode(node) ?? kit.settings.deploy.default_boot_mode) === 'bios';
  return isBios ? [PXELINUX, ...PXELINUX_MODULES] : [files.shim, files.grub];
}

function networkBoot(loader: LoaderKind, device: NetworkDevice): BootInterface {
  const { toAgent, toInstaller, toDisk, toDiskless } = networkSteps(device);

  const modeProblems = ({ node }: Call): string[] =>
    device === 'uefihttp' && knownBootMode(node) === 'bios'
      ? [`The boot interface ${node.boot_interface} needs UEFI, and the node has the boot mode bios. Use ipxe or pxe.`]
      : [];

  function isoProblems({ node }: Call): string[] {
    const { boot_iso } = node.instance_info;
    if (!boot_iso) return [];
    if (loader === 'native' && device === 'pxe')
      return ['The boot interface pxe cannot start instance_info.boot_iso. Use ipxe, http or virtual media.'];
    return problemsOf(() => parse(publicUrl, boot_iso, 'instance_info.boot_iso'));
  }

  return {
    properties: {
      ...KERNEL_PROPERTIES,
      provisioning_vlan: 'A VLAN that the agent tags its traffic with. Optional; by default the configured one.',
    },
    validate: (call) => [
      ...listenerProblems(call.kit.settings),
      ...agentBootProblems(call, loadersFor(call, loader, device)),
      ...modeProblems(call),
      ...secureBootProblems(call, loader === 'native' || call.kit.settings.netboot.signed_ipxe),
    ],
    loader,
    toAgent,
    toInstaller,
    toDisk,
    diskless: { validate: isoProblems, steps: toDiskless },
  };
}

export const ipxe: BootInterface = networkBoot('ipxe', 'pxe');
export const pxe: BootInterface = networkBoot('native', 'pxe');

export const NETWORK_INTERFACES: Readonly<Record<string, BootInterface>> = {
  ipxe,
  pxe,
  'http-ipxe': networkBoot('ipxe', 'uefihttp'),
  http: networkBoot('native', 'uefihttp'),
};
