/** All that differs between vendors and that a BMC does not say about itself. */
import type { JsonObject } from '../../model/json.ts';
import type { Doc } from './doc.ts';

/** Which fields a change of boot device carries: the target and what else changes, also `Enabled`, or also the mode. */
export type BootPayload = 'changed' | 'enabled' | 'full';

export interface Vendor {
  /** Matched against the system's manufacturer, and the root's vendor and OEM keys. */
  readonly pattern: RegExp;
  readonly hardwareType: string;
  /** The form to try first. */
  readonly bootPayload: BootPayload;
  /** The boot targets that mean a virtual CD, best first. */
  readonly cdTargets: readonly string[];
  /** The `Id`s that the log of hardware events may have, best first. */
  readonly eventLogs?: readonly string[];
  /** Where the manager links to a queue of jobs. Pending settings do nothing until they have a job there. */
  readonly jobs?: readonly string[];
  /** A firmware update must name what it is for. */
  readonly updateTargets?: boolean;
  /** Uploaded firmware waits for `UpdateService.StartUpdate`. */
  readonly startsUpdates?: boolean;
  /** What an upload of the BMC's own firmware says under `Oem`, for the BMC to keep its address and accounts. */
  readonly keepBmcSettings?: JsonObject;
  /** A new volume must have a name. */
  readonly namesVolumes?: boolean;
  /** It may build a volume on any free drives, whichever it was given. */
  readonly picksDrives?: boolean;
  /** A new volume's drives are named by their slots. */
  readonly drivesBySlot?: boolean;
}

const STANDARD: Vendor = {
  pattern: /^/,
  hardwareType: 'redfish',
  bootPayload: 'changed',
  cdTargets: ['Cd', 'UsbCd'],
};

const VENDORS: readonly Vendor[] = [
  { ...STANDARD, pattern: /\bdell\b/i, hardwareType: 'idrac', eventLogs: ['Sel'], jobs: ['Oem', 'Dell', 'Jobs'] },
  { ...STANDARD, pattern: /\bhpe?\b|hewlett/i, hardwareType: 'ilo', eventLogs: ['IML'] },
  {
    ...STANDARD,
    pattern: /lenovo/i,
    hardwareType: 'xclarity',
    eventLogs: ['PlatformLog', 'StandardLog'],
    namesVolumes: true,
    // The first XCC documents no choice of drives.
    picksDrives: true,
  },
  { ...STANDARD, pattern: /fujitsu|fsas/i, hardwareType: 'irmc', eventLogs: ['SystemEventLog'], drivesBySlot: true },
  {
    ...STANDARD,
    pattern: /supermicro/i,
    // It puts each field that a change leaves out back to its default, and so would stop booting by UEFI.
    bootPayload: 'full',
    cdTargets: ['UsbCd', 'Cd'],
    eventLogs: ['Log1'],
    updateTargets: true,
    startsUpdates: true,
    keepBmcSettings: { Supermicro: { BMC: { PreserveCfg: true, PreserveSdr: true, PreserveSsl: true } } },
  },
  { ...STANDARD, pattern: /asrock/i, bootPayload: 'full' },
];

/** A reseller's name may stand in the system, so the root is asked too. */
export function vendorOf(root: Doc, system: Doc): Vendor {
  const clues = [system.text('Manufacturer'), root.text('Vendor'), ...Object.keys(root.part('Oem').json)].join(' ');
  return VENDORS.find(({ pattern }) => pattern.test(clues)) ?? STANDARD;
}
