import { own } from '../model/json.ts';
import type { InterfaceKind, InterfaceNames, Node } from '../model/node.ts';
import { INTERFACE_KINDS } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import { fakeBoot } from './boot/fake.ts';
import { ipxe } from './boot/ipxe.ts';
import { direct } from './deploy/direct.ts';
import { fakeDeploy } from './deploy/fake.ts';
import type { Implementation, Interfaces } from './interfaces.ts';
import { ALWAYS_VALID } from './interfaces.ts';
import { fakeManagement } from './management/fake.ts';
import { ipmiManagement } from './management/ipmi.ts';
import { fakePower } from './power/fake.ts';
import { ipmiPower } from './power/ipmi.ts';

const absent = (kind: InterfaceKind): Implementation => ({
  validate: ({ node }) => [`Driver ${node.driver} does not support ${kind} (disabled or not implemented).`],
});

const fakeOrAbsent = (kind: InterfaceKind): Record<string, Implementation> => ({
  fake: ALWAYS_VALID,
  [`no-${kind}`]: absent(kind),
});

/** Every implementation, under Ironic's name for it. */
const IMPLEMENTATIONS: { readonly [Kind in InterfaceKind]: Readonly<Record<string, Interfaces[Kind]>> } = {
  bios: fakeOrAbsent('bios'),
  boot: { fake: fakeBoot, ipxe },
  console: fakeOrAbsent('console'),
  deploy: { fake: fakeDeploy, direct },
  firmware: fakeOrAbsent('firmware'),
  inspect: fakeOrAbsent('inspect'),
  management: { fake: fakeManagement, ipmitool: ipmiManagement },
  network: { noop: ALWAYS_VALID },
  power: { fake: fakePower, ipmitool: ipmiPower },
  raid: fakeOrAbsent('raid'),
  rescue: fakeOrAbsent('rescue'),
  storage: { noop: ALWAYS_VALID, fake: ALWAYS_VALID },
  vendor: fakeOrAbsent('vendor'),
};

/** The implementations that a kind of hardware takes. The first of each is its default. */
type HardwareType = Readonly<Record<InterfaceKind, readonly string[]>>;

const perKind = <T>(value: (kind: InterfaceKind) => T): Record<InterfaceKind, T> =>
  Object.fromEntries(INTERFACE_KINDS.map((kind) => [kind, value(kind)])) as Record<InterfaceKind, T>;

const HARDWARE_TYPES: Readonly<Record<string, HardwareType>> = {
  // It takes every implementation, so that a test can mix real ones with fake ones.
  'fake-hardware': perKind((kind) => Object.keys(IMPLEMENTATIONS[kind])),
  ipmi: {
    ...perKind((kind) => [`no-${kind}`]),
    boot: ['ipxe'],
    deploy: ['direct'],
    management: ['ipmitool'],
    network: ['noop'],
    power: ['ipmitool'],
    storage: ['noop'],
  },
};

/** Checks the chosen interfaces against the hardware type, and fills in its defaults for the others. */
export function resolveInterfaces(
  driver: string,
  chosen: Partial<Record<keyof InterfaceNames, string | null>>,
): InterfaceNames {
  const type = own(HARDWARE_TYPES, driver);
  if (!type)
    throw invalid(`There is no hardware type "${driver}". Use one of: ${Object.keys(HARDWARE_TYPES).join(', ')}.`);
  const entries = INTERFACE_KINDS.map((kind) => {
    const name = chosen[`${kind}_interface`] ?? type[kind][0];
    if (name && type[kind].includes(name)) return [`${kind}_interface`, name];
    throw invalid(`Hardware type ${driver} has no ${kind} interface "${name}". Use one of: ${type[kind].join(', ')}.`);
  });
  return Object.fromEntries(entries);
}

export function interfacesOf(node: Node): Interfaces {
  return perKind((kind) => {
    const found = own<Implementation>(IMPLEMENTATIONS[kind], node[`${kind}_interface`]);
    if (!found)
      throw invalid(`This release has no ${kind} interface "${node[`${kind}_interface`]}". Set another on the node.`);
    return found;
  }) as Interfaces;
}
