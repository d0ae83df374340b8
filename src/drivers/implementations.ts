import { own } from '../model/json.ts';
import type { InterfaceKind, Node } from '../model/node.ts';
import { INTERFACE_FIELDS, perKind } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { PlannedStep } from '../model/step.ts';
import { FAMILIES } from './families.ts';
import type { Interfaces } from './interfaces.ts';
import { FLAT_WITH_NEUTRON } from './neutron/family.ts';

/** Every implementation, under Ironic's name for it. */
export const IMPLEMENTATIONS = perKind((kind) =>
  Object.assign({}, ...FAMILIES.map((family) => family.implementations[kind])),
) as {
  readonly [Kind in InterfaceKind]: Readonly<Record<string, Interfaces[Kind]>>;
};

export function implementation<Kind extends InterfaceKind>(kind: Kind, name: string): Interfaces[Kind] {
  const found = own<Interfaces[Kind]>(IMPLEMENTATIONS[kind], name);
  if (!found) throw invalid(`This release has no ${kind} interface "${name}". Set another on the node.`);
  return found;
}

export function interfacesOf(node: Node, hasNeutron = false): Interfaces {
  const named = perKind((kind) => implementation(kind, node[INTERFACE_FIELDS[kind]])) as Interfaces;
  const all = hasNeutron && node.network_interface === 'flat' ? { ...named, network: FLAT_WITH_NEUTRON } : named;
  const { boot, deploy, network } = all;
  // Whatever hands the machine back to its instance, such as servicing or an unrescue, then need not know its kind.
  const toDisk = deploy.diskless && boot.diskless ? boot.diskless.steps : boot.toDisk;
  if (toDisk === boot.toDisk && network.toService.length === 0) return all;
  const whileOff = (steps: readonly PlannedStep[], move: readonly PlannedStep[]): PlannedStep[] =>
    steps.toSpliced(1, 0, ...move);
  return {
    ...all,
    boot: {
      ...boot,
      toAgent: whileOff(boot.toAgent, network.toService),
      toInstaller: whileOff(boot.toInstaller, network.toService),
      toDisk: whileOff(toDisk, network.toTenant),
    },
  };
}
