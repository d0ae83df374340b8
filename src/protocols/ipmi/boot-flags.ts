/** Parameter 5 of the system boot options (IPMI 2.0, table 28-14). */

export const BOOT_PARAMETER = { validBitClearing: 3, acknowledge: 4, flags: 5 } as const;

export const CHASSIS_CONTROL = { off: 0, on: 1, cycle: 2, reset: 3, interrupt: 4, softOff: 5 } as const;

const DEVICE_CODES = { pxe: 1, disk: 2, safe: 3, cdrom: 5, bios: 6 } as const;
export type IpmiBootDevice = keyof typeof DEVICE_CODES;
export const IPMI_BOOT_DEVICES = Object.keys(DEVICE_CODES) as IpmiBootDevice[];

interface BootFlags {
  /** `null`: the firmware follows its own boot order. */
  readonly device: IpmiBootDevice | null;
  readonly persistent: boolean;
  readonly uefi: boolean;
}

const VALID = 0x80;
const PERSISTENT = 0x40;
const UEFI = 0x20;

export function encodeBootFlags({ device, persistent, uefi }: BootFlags): Buffer {
  if (!device) return Buffer.alloc(5);
  return Buffer.of(VALID | (persistent ? PERSISTENT : 0) | (uefi ? UEFI : 0), DEVICE_CODES[device] << 2, 0, 0, 0);
}

/** The valid bit is not consulted: some BMCs never set it when they report the flags. */
export function decodeBootFlags([flags = 0, selector = 0]: Uint8Array): BootFlags {
  const device = IPMI_BOOT_DEVICES.find((name) => DEVICE_CODES[name] === ((selector >> 2) & 0x0f)) ?? null;
  return { device, persistent: (flags & PERSISTENT) !== 0, uefi: (flags & UEFI) !== 0 };
}
