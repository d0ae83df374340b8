import type { StepContext } from '../../conductor/step.ts';
import type { BootMode, Node } from '../../model/node.ts';
import { capabilityIn, declaredBootMode } from '../../model/node.ts';
import { parseBoolean } from '../../model/parse.ts';
import type { Call, Kit } from '../interfaces.ts';

/** As in Ironic, the same capability in `properties` says only that the machine is able to. */
const isAskedFor = (node: Node): boolean =>
  parseBoolean(capabilityIn(node.instance_info, 'secure_boot') ?? '') === true;

/** The mode that the next boot will have, if anyone has said. */
export const knownBootMode = (node: Node): BootMode | undefined =>
  declaredBootMode(node) ?? node.boot_mode ?? undefined;

/** `signed`: the boot interface's loaders are. Firmware that refuses a loader tells nobody but its own screen. */
export function secureBootProblems({ node }: Call, signed: boolean): string[] {
  const asked = isAskedFor(node);
  if (asked && knownBootMode(node) === 'bios')
    return ['The instance asks for Secure Boot, which needs UEFI, and the node has the boot mode bios.'];
  const staysOn = node.secure_boot && !node.secure_boot_for_instance;
  if (signed || !(asked || staysOn)) return [];
  return [
    `${asked ? 'The instance asks for Secure Boot' : 'Secure Boot is on'}, and the boot interface ${node.boot_interface} starts iPXE, which is not signed. Use pxe, http or virtual media, or set [netboot] signed_ipxe if yours is.`,
  ];
}

/** Turns Secure Boot on before an instance that asks for it starts, and off again once none does. The machine is off. */
export async function settleSecureBoot(
  { node, signal, note }: StepContext<unknown, unknown>,
  kit: Kit,
  startsInstance: boolean,
): Promise<Partial<Node>> {
  const on = isAskedFor(node);
  if (on ? !startsInstance || node.secure_boot : !node.secure_boot_for_instance) return {};
  const { secureBoot } = kit.interfacesOf(node).management;
  if (secureBoot) {
    await secureBoot.set({ kit, node, signal }, on);
    note({ kind: 'bmc', message: `Secure Boot turned ${on ? 'on' : 'off'}` });
    return { secure_boot: on, secure_boot_for_instance: on };
  }
  const message = `This BMC cannot switch Secure Boot. See that it is ${on ? 'on' : 'off'} in the firmware's setup`;
  note({ kind: 'bmc', severity: 'warning', message });
  return { secure_boot_for_instance: false };
}
