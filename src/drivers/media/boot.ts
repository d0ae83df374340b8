import { ALL_MEDIA_FILES } from '../../artifacts/boot-files.ts';
import { plan } from '../../conductor/step.ts';
import { planNetwork } from '../../model/network-plan.ts';
import { problemsOf } from '../../model/problem.ts';
import { agentBootProblems, listenerProblems } from '../boot/agent-boot.ts';
import { ipxe } from '../boot/ipxe.ts';
import { PREPARE_DISK, START_DISK, startBoot } from '../boot/steps.ts';
import type { BootInterface, Call } from '../interfaces.ts';
import { lacks } from '../interfaces.ts';
import { ownIso } from './disc.ts';
import { EJECT, insertMedia, prepareMedia, releaseMedia } from './steps.ts';

const discProblems = (call: Call): string[] => [
  ...agentBootProblems(call, ALL_MEDIA_FILES),
  ...planNetwork(call.node.network_data, () => 'any').problems.map((problem) => `network_data: ${problem}`),
];

/** Boots the agent from a CD that the BMC fetches, so the machine needs neither PXE nor DHCP. */
export const virtualMedia: BootInterface = {
  properties: {
    ...ipxe.properties,
    deploy_iso:
      'The URL of an ISO that boots an agent, to insert as it is. Optional; by default one is made for each boot.',
    external_http_url: 'Where this BMC fetches the CD, in place of `[deploy] external_http_url`. Optional.',
  },

  validate(call): string[] {
    const { kit, node } = call;
    const unreadable = problemsOf(() => ownIso(call));
    return [
      ...listenerProblems(kit.settings),
      ...(kit.interfacesOf(node).management.media ? [] : [lacks(node, 'virtual media')]),
      ...(unreadable.length > 0 || ownIso(call) ? unreadable : discProblems(call)),
    ];
  },

  toAgent: [
    plan(prepareMedia, {}, { title: 'Prepare to boot the agent' }),
    plan(insertMedia, {}, { title: 'Insert the CD' }),
    plan(startBoot, { device: 'cdrom', persistent: false }, { title: 'Boot from the CD' }),
    plan(releaseMedia, {}, { title: 'Load the agent' }),
  ],
  toDisk: [PREPARE_DISK, EJECT, START_DISK],
};
