import { ipxe, pxe } from '../boot/network.ts';
import type { Family, HardwareType } from '../family.ts';
import type { Implementation } from '../interfaces.ts';
import { virtualMedia } from '../media/boot.ts';
import { redfishBios } from './bios.ts';
import { redfishFirmware } from './firmware.ts';
import { propertiesOf } from './info.ts';
import { readInventoryStep, redfishInspect } from './inspect.ts';
import { redfishManagement } from './management.ts';
import { IDRAC_STEPS, ILO_STEPS, MANAGEMENT_STEPS } from './management-steps.ts';
import { redfishPower } from './power.ts';
import { redfishRaid } from './raid.ts';
import { redfishVendor } from './vendor.ts';

/**
 * Ironic's names for each type's own interfaces, the present one first. All stand for the same code: how a BMC is
 * treated follows from what it says it is.
 */
const NAMES = {
  redfish: ['redfish'],
  idrac: ['idrac-redfish', 'idrac-wsman', 'idrac'],
  ilo: ['ilo', 'ilo5'],
  irmc: ['irmc'],
  xclarity: ['xclarity'],
} as const;

/** One implementation under the names of some types, each with its own `driver_info` keys. */
const namedFor = <T extends Implementation>(one: T, ...types: (keyof typeof NAMES)[]): Record<string, T> =>
  Object.fromEntries(
    types.flatMap((type) => NAMES[type].map((name) => [name, { ...one, properties: propertiesOf(type) }])),
  );

const ALL = Object.keys(NAMES) as (keyof typeof NAMES)[];

/** A type prefers the interfaces of its own name, and takes the standard ones too. */
function typeWith(names: readonly string[], more: Partial<HardwareType> = {}): Partial<HardwareType> {
  const own = (kind: keyof HardwareType): string[] => [...names, 'redfish', ...(more[kind] ?? [])];
  return {
    power: own('power'),
    management: own('management'),
    inspect: own('inspect'),
    bios: own('bios'),
    raid: own('raid'),
    firmware: own('firmware'),
    vendor: own('vendor'),
    boot: ['ipxe', 'pxe', ...(more.boot ?? []), 'redfish-virtual-media', 'redfish-https'],
    // IPMI's console needs its keys as well, so it is never the default.
    console: [...(more.console ?? []), 'no-console', 'ipmitool-socat', 'ipmitool-shellinabox'],
  };
}

const ALSO_IPMI = { power: ['ipmitool'], management: ['ipmitool'] };

const ILO = typeWith(NAMES.ilo, {
  boot: ['ilo-ipxe', 'ilo-pxe', 'ilo-virtual-media', 'ilo-uefi-https'],
  console: ['ilo'],
});

export const REDFISH: Family = {
  types: {
    redfish: typeWith(NAMES.redfish, { management: ['noop'] }),
    idrac: typeWith(NAMES.idrac, { ...ALSO_IPMI, boot: ['idrac-redfish-virtual-media'] }),
    ilo: ILO,
    ilo5: ILO,
    irmc: typeWith(NAMES.irmc, { power: ['ipmitool'], boot: ['irmc-pxe', 'irmc-virtual-media'] }),
    xclarity: typeWith(NAMES.xclarity, ALSO_IPMI),
  },
  implementations: {
    boot: {
      'ilo-ipxe': ipxe,
      'ilo-pxe': pxe,
      'irmc-pxe': pxe,
      'irmc-virtual-media': virtualMedia,
      // These have the firmware fetch the ISO. A CD boots the same one, and needs no PXE either.
      'ilo-uefi-https': virtualMedia,
      'redfish-https': virtualMedia,
    },
    power: namedFor(redfishPower, ...ALL),
    management: {
      ...namedFor(redfishManagement, ...ALL),
      ...namedFor({ ...redfishManagement, steps: { ...MANAGEMENT_STEPS, ...IDRAC_STEPS } }, 'idrac'),
      ...namedFor({ ...redfishManagement, steps: { ...MANAGEMENT_STEPS, ...ILO_STEPS } }, 'ilo'),
    },
    inspect: namedFor(redfishInspect, ...ALL),
    bios: namedFor(redfishBios, ...ALL),
    raid: namedFor(redfishRaid, ...ALL),
    firmware: namedFor(redfishFirmware, 'redfish'),
    vendor: namedFor(redfishVendor, ...ALL),
  },
  steps: [readInventoryStep],
};
