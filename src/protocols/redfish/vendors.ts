/** All that differs between vendors and that a BMC does not say about itself. */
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
  /** The `Id` of the log of hardware events. */
  readonly eventLog?: string;
  /** Where the manager links to a queue of jobs. Pending settings do nothing until they have a job there. */
  readonly jobs?: readonly string[];
  /** A firmware update must name what it is for. */
  readonly updateTargets?: boolean;
  /** Uploaded firmware waits for `UpdateService.StartUpdate`. */
  readonly startsUpdates?: boolean;
}

const STANDARD: Vendor = {
  pattern: /^/,
  hardwareType: 'redfish',
  bootPayload: 'changed',
  cdTargets: ['Cd', 'UsbCd'],
};

const VENDORS: readonly Vendor[] = [
  { ...STANDARD, pattern: /\bdell\b/i, hardwareType: 'idrac', eventLog: 'Sel', jobs: ['Oem', 'Dell', 'Jobs'] },
  { ...STANDARD, pattern: /\bhpe?\b|hewlett/i, hardwareType: 'ilo', eventLog: 'IML' },
  { ...STANDARD, pattern: /lenovo/i, hardwareType: 'xclarity', eventLog: 'PlatformLog' },
  { ...STANDARD, pattern: /fujitsu|fsas/i, hardwareType: 'irmc', eventLog: 'SystemEventLog' },
  {
    ...STANDARD,
    pattern: /supermicro/i,
    bootPayload: 'enabled',
    cdTargets: ['UsbCd', 'Cd'],
    eventLog: 'Log1',
    updateTargets: true,
    startsUpdates: true,
  },
  { ...STANDARD, pattern: /asrock/i, bootPayload: 'full' },
];

/** A reseller's name may stand in the system, so the root is asked too. */
export function vendorOf(root: Doc, system: Doc): Vendor {
  const clues = [system.text('Manufacturer'), root.text('Vendor'), ...Object.keys(root.part('Oem').json)].join(' ');
  return VENDORS.find(({ pattern }) => pattern.test(clues)) ?? STANDARD;
}
