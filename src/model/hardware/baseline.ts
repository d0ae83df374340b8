/** From one machine as it is to parameters that suit its like. What is that machine's alone is left out. */
import { parseIp } from '../ip.ts';
import type { JsonObject } from '../json.ts';
import { parseMac } from '../mac.ts';
import { drivesOf } from '../raid/disks.ts';
import type { Controller, Volume } from '../raid.ts';
import { GiB } from '../size.ts';
import { parseUuid } from '../uuid.ts';
import type { BmcNetwork, Services } from './bmc.ts';
import type { VolumeSpec } from './volume-spec.ts';
import { LEVELS } from './volume-spec.ts';
import { areAlike, fillsItsDrives, raidControllers } from './volumes.ts';

/** `SerialComm` and its like are about the port, and stay. */
const UNIQUE_NAME =
  /serial_?n(o|um)|(asset|service)_?tag|[gu]uid|mac_?addr|ip(v[46])?_?addr|(host|server|initiator)_?name|iqn|wwp?n/i;

/** Every deploy changes these, and they name the machine's own boot entries. */
const BOOT_CHOICE = /one_?time|boot_?(order|seq)(?!Retry|Policy)|^BootOption/i;

/** For a BIOS whose registry does not mark them. */
export function isUnique(name: string, value: string, serial: string | null | undefined): boolean {
  const isIdentifier = [parseMac, parseUuid, parseIp].some((read) => read(value) !== undefined);
  return UNIQUE_NAME.test(name) || BOOT_CHOICE.test(name) || isIdentifier || Boolean(serial && value.includes(serial));
}

/** The address and the host name are the machine's own, and no password can be read. */
export function bmcBaseline({ v4 }: BmcNetwork, { hostname: _, ...shared }: Services): JsonObject {
  const settings = {
    ...shared,
    ...(v4.ipsrc === 'dhcp' && { network: true, 'ip-mode': 'dhcp' }),
    ...(v4.ipsrc === 'static' && { netmask: v4.netmask, gateway: v4.gateway }),
  };
  const set = Object.entries(settings).filter(([, value]) => String(value ?? '') !== '');
  return Object.fromEntries(set.map(([name, value]) => [`ipmi/configure/${name}`, value ?? null]));
}

function specOf(controller: Controller, volume: Volume, generic: boolean): VolumeSpec | undefined {
  const drives = drivesOf(controller, volume);
  const [first] = drives;
  const RaidLevel = (Object.keys(LEVELS) as VolumeSpec['RaidLevel'][]).findLast(
    (name) => LEVELS[name] === volume.level,
  );
  if (!first || !RaidLevel) return undefined;
  const shares = controller.volumes.some((other) => other !== volume && other.drives.includes(first.id));
  // Among drives of several sizes, `max` could choose others than these.
  const uniform = controller.drives.every((drive) => !areAlike(drive, first) || drive.bytes === first.bytes);
  const fills = !shares && uniform && fillsItsDrives(controller, volume);
  return {
    RaidLevel,
    Size: fills ? 'max' : `${Math.max(1, Math.floor(volume.bytes / GiB))} GB`,
    ...(generic && !shares
      ? {
          DiskCount: drives.length,
          Type: first.type === 'ssd' ? 'ssd' : 'disk',
          ...(/^(nvme|sas|sata|scsi)$/.test(first.protocol ?? '') && { Protocol: String(first.protocol) }),
          ...(drives.some(({ bytes }) => bytes !== first.bytes) && { AllowMixedSizes: true }),
        }
      : { Disks: drives.map(({ id }) => id) }),
  };
}

/** `lost` names the volumes that cannot be described. */
export function raidBaseline(all: readonly Controller[], generic: boolean): { specs: VolumeSpec[]; lost: string[] } {
  const found = raidControllers(all).flatMap((controller, index) =>
    controller.volumes
      .filter(({ level }) => level !== null)
      .map((volume) => ({ index, id: volume.id, spec: specOf(controller, volume, generic) })),
  );
  return {
    specs: found.flatMap(({ spec, index }) => (spec ? [{ ...spec, ...(index > 0 && { Controller: index }) }] : [])),
    lost: found.filter(({ spec }) => !spec).map(({ id }) => id),
  };
}
