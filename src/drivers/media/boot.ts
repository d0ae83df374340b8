import type { BootFile } from '../../artifacts/boot-files.ts';
import { discLoaders } from '../../artifacts/boot-files.ts';
import { plan } from '../../conductor/step.ts';
import { planNetwork } from '../../model/network-plan.ts';
import { problemsOf } from '../../model/problem.ts';
import { agentBootProblems, architectureOf, bootFileProblems, listenerProblems } from '../boot/agent-boot.ts';
import { KERNEL_PROPERTIES } from '../boot/network.ts';
import { secureBootProblems } from '../boot/secure-boot.ts';
import { PREPARE_DISK, START_DISK, startBoot } from '../boot/steps.ts';
import type { BootInterface, Call } from '../interfaces.ts';
import { lacks } from '../interfaces.ts';
import { ownIso } from './disc.ts';
import { EJECT, insertMedia, prepareMedia, releaseMedia } from './steps.ts';

const loadersOf = ({ kit, node }: Call): BootFile[] => discLoaders(architectureOf(kit, node));

const discProblems = (call: Call): string[] => [
  ...agentBootProblems(call, loadersOf(call)),
  ...planNetwork(call.node.network_data, () => 'any').problems.map((problem) => `network_data: ${problem}`),
];

/** Boots the agent from a CD that the BMC fetches, so the machine needs neither PXE nor DHCP. */
export const virtualMedia: BootInterface = {
  properties: {
    ...KERNEL_PROPERTIES,
    deploy_iso:
      'The URL of an ISO that boots an agent, to insert as it is. Optional; by default one is made for each boot.',
    rescue_iso: "The same for a rescue. Optional; by default the agent's.",
    external_http_url: 'Where this BMC fetches the CD, in place of `[deploy] external_http_url`. Optional.',
  },

  validate(call): string[] {
    const { kit, node } = call;
    const unreadable = problemsOf(() => ownIso(call));
    return [
      ...listenerProblems(kit.settings),
      ...(kit.interfacesOf(node).management.media ? [] : [lacks(node, 'virtual media')]),
      ...(unreadable.length > 0 || ownIso(call) ? unreadable : discProblems(call)),
      ...secureBootProblems(call, true),
    ];
  },

  toAgent: [
    plan(prepareMedia, {}, { title: 'Prepare to boot the agent' }),
    plan(insertMedia, {}, { title: 'Insert the CD' }),
    plan(startBoot, { device: 'cdrom', persistent: false }, { title: 'Boot from the CD' }),
    plan(releaseMedia, {}, { title: 'Load the agent' }),
  ],
  toInstaller: [
    plan(prepareMedia, { installer: true }, { title: 'Prepare to boot the installer' }),
    plan(insertMedia, {}, { title: 'Insert the CD' }),
    plan(startBoot, { device: 'cdrom', persistent: false }, { title: 'Boot from the CD' }),
  ],
  toDisk: [PREPARE_DISK, EJECT, START_DISK],
  diskless: {
    validate: (call) => (call.node.instance_info.boot_iso ? [] : bootFileProblems(call.kit, loadersOf(call))),
    steps: [
      plan(prepareMedia, { instance: true }, { title: 'Prepare to boot the instance' }),
      plan(insertMedia, {}, { title: 'Insert the CD' }),
      plan(startBoot, { device: 'cdrom', persistent: true }, { title: 'Boot from the CD' }),
    ],
  },
};
