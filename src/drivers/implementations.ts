import { own } from '../model/json.ts';
import type { InterfaceKind, Node } from '../model/node.ts';
import { perKind } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import { absent } from './absent.ts';
import { fakeBios } from './bios/fake.ts';
import { fakeBoot } from './boot/fake.ts';
import { ipxe } from './boot/ipxe.ts';
import { fakeConsole } from './console/fake.ts';
import { direct } from './deploy/direct.ts';
import { fakeDeploy } from './deploy/fake.ts';
import { fakeFirmware } from './firmware/fake.ts';
import { INSPECT_IMPLEMENTATIONS } from './inspect/implementations.ts';
import type { Interfaces } from './interfaces.ts';
import { ALWAYS_VALID } from './interfaces.ts';
import { fakeManagement } from './management/fake.ts';
import { ipmiManagement } from './management/ipmi.ts';
import { fakePower } from './power/fake.ts';
import { ipmiPower } from './power/ipmi.ts';
import { fakeRaid } from './raid/fake.ts';
import { fakeRescue } from './rescue/fake.ts';
import { fakeVendor } from './vendor/fake.ts';

/** Every implementation, under Ironic's name for it. */
export const IMPLEMENTATIONS: { readonly [Kind in InterfaceKind]: Readonly<Record<string, Interfaces[Kind]>> } = {
  bios: { fake: fakeBios, 'no-bios': absent('bios') },
  boot: { fake: fakeBoot, ipxe },
  console: { fake: fakeConsole, 'no-console': absent('console') },
  deploy: { fake: fakeDeploy, direct },
  firmware: { fake: fakeFirmware, 'no-firmware': absent('firmware') },
  inspect: { ...INSPECT_IMPLEMENTATIONS, 'no-inspect': absent('inspect') },
  management: { fake: fakeManagement, ipmitool: ipmiManagement },
  network: { noop: ALWAYS_VALID, flat: ALWAYS_VALID },
  power: { fake: fakePower, ipmitool: ipmiPower },
  raid: { fake: fakeRaid, 'no-raid': absent('raid') },
  rescue: { fake: fakeRescue, 'no-rescue': absent('rescue') },
  storage: { noop: ALWAYS_VALID, fake: ALWAYS_VALID },
  vendor: { fake: fakeVendor, 'no-vendor': absent('vendor') },
};

export function implementation<Kind extends InterfaceKind>(kind: Kind, name: string): Interfaces[Kind] {
  const found = own<Interfaces[Kind]>(IMPLEMENTATIONS[kind], name);
  if (!found) throw invalid(`This release has no ${kind} interface "${name}". Set another on the node.`);
  return found;
}

export const interfacesOf = (node: Node): Interfaces =>
  perKind((kind) => implementation(kind, node[`${kind}_interface`])) as Interfaces;
