import type { Call } from '../interfaces.ts';

/** What rules out moving a machine between networks, whoever moves it. */
export function switchingProblems({ kit, node }: Call): string[] {
  const { deploy, boot } = kit.interfacesOf(node);
  return [
    ...(node.disable_power_off
      ? ['A machine changes VLANs while it is off, so it cannot have disable_power_off.']
      : []),
    ...(deploy.diskless && boot.loader
      ? ["A ramdisk instance cannot boot from the network on a tenant's VLAN. Use virtual media."]
      : []),
  ];
}
