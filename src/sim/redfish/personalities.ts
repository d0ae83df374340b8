/** How vendors differ. Dell, HPE, Lenovo and Supermicro follow captures of real BMCs, and Fujitsu its documents. */
import type { Faults } from './faults.ts';

export interface Personality {
  /** The service root's `Vendor`, which some leave out. */
  readonly vendor?: string;
  /** Its key under `Oem`. */
  readonly oem?: string;
  readonly manufacturer: string;
  readonly model: string;
  readonly systemId: string;
  readonly managerId: string;
  readonly managerModel: string;
  readonly weakEtags?: boolean;
  /** `ResetType`'s values stand in a resource of their own. */
  readonly resetActionInfo?: boolean;
  /** `Sensors` and `LocationIndicatorActive`, in place of `Thermal`, `Power` and `IndicatorLED`. */
  readonly recentSchemas?: boolean;
  readonly log: { readonly id: string; readonly under: 'system' | 'manager' };
  readonly bios: {
    readonly pendingId: string;
    /** The pending resource lists every attribute, not only the changed ones. */
    readonly pendingListsAll?: boolean;
    /** It takes `@Redfish.SettingsApplyTime`. */
    readonly applyTimes?: boolean;
    /** Added to each attribute's name. */
    readonly suffix?: string;
  };
  readonly media: {
    readonly under: 'system' | 'manager';
    readonly slots: Readonly<Record<string, readonly string[]>>;
  };
  readonly storage: { readonly id: string; readonly applyTimes: readonly string[]; readonly smartArray?: boolean };
  readonly firmware: {
    readonly push?: string;
    /** The id and name of each in the inventory. */
    readonly bmc: readonly [string, string];
    readonly bios: readonly [string, string];
  };
  /** Dell's job queue. */
  readonly jobs?: boolean;
  /** What its firmware always does. */
  readonly faults?: Faults;
}

const OPTICAL = ['CD', 'DVD'];
const REMOVABLE = ['Floppy', 'USBStick'];
const ANY = [...OPTICAL, ...REMOVABLE];

const generic: Personality = {
  vendor: 'Rackwake',
  manufacturer: 'Rackwake',
  model: 'Simulated server',
  systemId: '1',
  managerId: 'BMC',
  managerModel: 'Simulated BMC',
  recentSchemas: true,
  log: { id: 'EventLog', under: 'system' },
  bios: { pendingId: 'Settings', applyTimes: true },
  media: { under: 'system', slots: { Removable: REMOVABLE, Cd: OPTICAL } },
  storage: { id: '1', applyTimes: ['Immediate', 'OnReset'] },
  firmware: { push: '/redfish/v1/UpdateService/Upload', bmc: ['BMC', 'BMC'], bios: ['BIOS', 'BIOS'] },
};

const dell: Personality = {
  vendor: 'Dell',
  oem: 'Dell',
  manufacturer: 'Dell Inc.',
  model: 'PowerEdge R750',
  systemId: 'System.Embedded.1',
  managerId: 'iDRAC.Embedded.1',
  managerModel: '15G Monolithic',
  weakEtags: true,
  log: { id: 'Sel', under: 'manager' },
  bios: { pendingId: 'Settings', applyTimes: true },
  media: { under: 'system', slots: { 1: [...OPTICAL, 'USBStick'], 2: [...OPTICAL, 'USBStick'] } },
  storage: { id: 'RAID.SL.3-1', applyTimes: ['Immediate', 'OnReset'] },
  firmware: {
    push: '/redfish/v1/UpdateService/MultipartUpload',
    bmc: ['Installed-25227__iDRAC.Embedded.1-1', 'Integrated Dell Remote Access Controller'],
    bios: ['Installed-159__BIOS.Setup.1-1', 'BIOS'],
  },
  jobs: true,
};

const hpe: Personality = {
  vendor: 'HPE',
  oem: 'Hpe',
  manufacturer: 'HPE',
  model: 'ProLiant DL385 Gen10 Plus v2',
  systemId: '1',
  managerId: '1',
  managerModel: 'iLO 5',
  weakEtags: true,
  log: { id: 'IML', under: 'system' },
  bios: { pendingId: 'settings/', pendingListsAll: true },
  media: { under: 'manager', slots: { 1: REMOVABLE, 2: OPTICAL } },
  storage: { id: 'DE00A000', applyTimes: [], smartArray: true },
  firmware: { bmc: ['1', 'iLO 5'], bios: ['2', 'System ROM'] },
};

const lenovo: Personality = {
  vendor: 'Lenovo',
  oem: 'Lenovo',
  manufacturer: 'Lenovo',
  model: 'ThinkSystem SR670 V2',
  systemId: '1',
  managerId: '1',
  managerModel: 'Lenovo XClarity Controller',
  log: { id: 'PlatformLog', under: 'system' },
  bios: { pendingId: 'Pending', pendingListsAll: true, applyTimes: true },
  media: { under: 'system', slots: { EXT1: OPTICAL, EXT2: OPTICAL, RDOC1: ANY } },
  storage: { id: 'RAID_Slot1', applyTimes: [] },
  firmware: { push: '/mfwupdate', bmc: ['BMC-Primary', 'Firmware:BMC'], bios: ['UEFI', 'Firmware:UEFI'] },
  faults: { insert: 'patch-only' },
};

const supermicro: Personality = {
  oem: 'Supermicro',
  manufacturer: 'Supermicro',
  model: 'SYS-821GE-TNHR',
  systemId: '1',
  managerId: '1',
  managerModel: 'ASPEED',
  resetActionInfo: true,
  log: { id: 'Log1', under: 'system' },
  bios: { pendingId: 'SD', suffix: '_0027' },
  media: { under: 'manager', slots: { VirtualMedia1: ANY, VirtualMedia2: ANY } },
  storage: { id: 'HA-RAID', applyTimes: ['OnReset'] },
  firmware: { push: '/redfish/v1/UpdateService/upload', bmc: ['BMC', 'BMC'], bios: ['BIOS', 'BIOS'] },
  faults: { bootPatch: 'reverts-to-once', insert: 'refuses-flags' },
};

const fujitsu: Personality = {
  vendor: 'Fujitsu',
  oem: 'ts_fujitsu',
  manufacturer: 'FUJITSU',
  model: 'PRIMERGY RX2540 M6',
  systemId: '0',
  managerId: 'iRMC',
  managerModel: 'iRMC S5',
  log: { id: 'SystemEventLog', under: 'manager' },
  bios: { pendingId: 'Settings' },
  media: { under: 'manager', slots: { 0: OPTICAL, 1: REMOVABLE } },
  storage: { id: '0', applyTimes: ['Immediate'] },
  firmware: { bmc: ['BMC', 'iRMC'], bios: ['BIOS', 'BIOS'] },
  faults: { needsIfMatch: true },
};

export const PERSONALITIES = { generic, dell, hpe, lenovo, supermicro, fujitsu } as const;
export type Vendor = keyof typeof PERSONALITIES;
export const VENDORS = Object.keys(PERSONALITIES) as Vendor[];
