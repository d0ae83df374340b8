/**
 * What the states of sensors mean (IPMI 2.0, tables 42-2 and 42-3). The standard gives them no severity, so those are
 * ours: `!` marks a state that is critical, and `?` one that deserves a look.
 */
import type { Health } from '../../model/node.ts';

export const THRESHOLD = 0x01;
const SENSOR_SPECIFIC = 0x6f;

/** By reading type, the states in the order of their offsets. */
const GENERIC: Readonly<Record<number, string>> = {
  [THRESHOLD]: `?below the lower warning threshold|?rising past the lower warning threshold|
    !below the lower critical threshold|?rising past the lower critical threshold|
    !below the lower non-recoverable threshold|!rising past the lower non-recoverable threshold|
    ?falling past the upper warning threshold|?above the upper warning threshold|
    ?falling past the upper critical threshold|!above the upper critical threshold|
    !falling past the upper non-recoverable threshold|!above the upper non-recoverable threshold`,
  2: 'idle|active|busy',
  3: 'deasserted|asserted',
  4: 'no failure predicted|?failure predicted',
  5: 'within its limit|?limit exceeded',
  6: 'performance met|?performance lags',
  7: `back to normal|?degraded|!critical|!non-recoverable|?improved to degraded|!improved to critical|
    !non-recoverable|monitor|informational`,
  8: 'absent|present',
  9: 'disabled|enabled',
  10: 'running|in test|powered off|online|offline|off duty|?degraded|saving power|!installation error',
  11: `fully redundant|?redundancy lost|?redundancy degraded|?no longer redundant|?sufficient but not redundant|
    !insufficient resources|?redundancy reduced|?redundancy partly regained`,
  12: 'power state D0|power state D1|power state D2|power state D3',
};

/** By sensor type: its name, then its own states. */
const TYPES: Readonly<Record<number, string>> = {
  1: 'Temperature',
  2: 'Voltage',
  3: 'Current',
  4: 'Fan',
  5: `Physical security|?chassis opened|?drive bay opened|?card area opened|?processor area opened|
    ?network cable unplugged|?unauthorised docking|?fan area opened`,
  6: `Platform security|?front panel lockout violated|?wrong user password|?wrong setup password|
    ?wrong network boot password|?wrong pre-boot password|?wrong out-of-band password`,
  7: `Processor|!internal error (IERR)|!thermal trip|!self-test failed|!hung during POST|!failed to start|
    !configuration error|!uncorrectable error|present|?disabled|terminator present|?throttled|
    !uncorrectable machine check|?correctable machine check`,
  8: `Power supply|present|!failed|?failure predicted|!input lost|!input lost or out of range|?input out of range|
    ?configuration error|on standby`,
  9: `Power unit|powered off|power cycled|?240 VA power-down|?interlock power-down|!input lost|
    !failed to switch the power|!failed|?failure predicted`,
  10: 'Cooling device',
  11: 'Other sensor',
  12: `Memory|?correctable ECC error|!uncorrectable ECC error|!parity error|!scrub failed|?disabled|
    ?too many correctable errors to log|present|!configuration error|spare|?throttled|!overheated`,
  13: `Drive slot|drive present|!drive fault|?failure predicted|hot spare|consistency check under way|
    !in a critical array|!in a failed array|?rebuilding|!rebuild aborted`,
  14: 'POST memory resize',
  15: 'Firmware|!POST error|!hang|progress',
  16: `Event log|?logging of correctable memory errors stopped|?logging of one event type stopped|cleared|
    ?all logging stopped|?full|?almost full|?logging of correctable machine checks stopped`,
  17: `Watchdog|?BIOS watchdog reset|?OS watchdog reset|?OS watchdog shutdown|?OS watchdog power-down|
    ?OS watchdog power cycle|?OS watchdog NMI|?OS watchdog expired|?OS watchdog interrupt`,
  18: `System event|reconfigured|boot|!undetermined hardware failure|entry added to an auxiliary log|
    event filter action|clock set`,
  19: `Critical interrupt|?diagnostic interrupt (NMI)|!bus time-out|!I/O channel check|?software NMI|
    !PCI parity error|!PCI system error|!EISA time-out|?correctable bus error|!uncorrectable bus error|!fatal NMI|
    !fatal bus error|?bus degraded`,
  20: 'Button|power button pressed|sleep button pressed|reset button pressed|latch open|service requested',
  21: 'Board',
  22: 'Microcontroller',
  23: 'Add-in card',
  24: 'Chassis',
  25: 'Chipset|!failed to switch the power|!thermal trip',
  26: 'Other part',
  27: 'Cable|connected|?wrongly connected',
  28: 'Terminator',
  29: `System boot|started by power-up|started by hard reset|started by warm reset|network boot requested|
    diagnostic boot|hard reset by the OS|warm reset by the OS|restart`,
  30: `Boot error|!no bootable media|?diskette not bootable|!no PXE server found|!invalid boot sector|
    ?timed out waiting for a choice of boot source`,
  31: `OS boot|booted from diskette|booted from disk|booted from the network|booted diagnostics|booted from CD|
    booted from ROM|booted|installation started|installation completed|?installation aborted|!installation failed`,
  32: `OS stop|!crashed while loading|!crashed|stopped gracefully|shut down gracefully|shut down by an event filter|
    ?agent not responding`,
  33: `Slot|!fault|identifying|device installed|ready for installation|ready for removal|powered off|
    removal requested|interlock|disabled|holds a spare`,
  34: `ACPI state|working (S0)|sleeping (S1)|sleeping (S2)|suspended to memory (S3)|suspended to disk (S4)|
    soft off (S5)|soft off (S4 or S5)|mechanically off|sleeping|sleeping (G1)|forced off|on|off||unknown`,
  35: 'Watchdog|?expired|?hard reset|?power-down|?power cycle|||||?interrupt',
  36: 'Platform alert|page sent|network alert sent|event trap sent|SNMP trap sent',
  37: 'Presence|present|absent|disabled',
  38: 'Monitoring chip',
  39: 'Network|?heartbeat lost|heartbeat',
  40: `Management health|?sensors unavailable|?controller degraded|?controller offline|?controller unavailable|
    ?sensor failed|?part failed`,
  41: 'Battery|?low|!failed|present',
  42: 'Session audit|session opened|session closed|?wrong user name or password|?user locked out',
  43: `Version change|hardware changed|firmware changed|?hardware incompatible|?firmware incompatible|
    ?hardware version unsupported|?firmware version unsupported|hardware change succeeded|firmware change succeeded`,
  44: `Part state|not installed|inactive|activation requested|activating|active|deactivation requested|deactivating|
    ?communication lost`,
};

const entry = (table: string | undefined, at: number): string | undefined => table?.split('|')[at]?.trim() || undefined;

export const hex = (value: number): string => `0x${value.toString(16).padStart(2, '0')}`;

export const sensorTypeName = (type: number): string => entry(TYPES[type], 0) ?? `Sensor type ${hex(type)}`;

export interface SensorKind {
  readonly sensorType: number;
  readonly readingType: number;
}

/** `undefined` for a state of the vendor's own. */
export function stateOf(
  { sensorType, readingType }: SensorKind,
  offset: number,
): { readonly text: string; readonly health: Health } | undefined {
  const text =
    readingType === SENSOR_SPECIFIC ? entry(TYPES[sensorType], offset + 1) : entry(GENERIC[readingType], offset);
  if (!text) return undefined;
  return { text: text.replace(/^[!?]/, ''), health: text[0] === '!' ? 'Critical' : text[0] === '?' ? 'Warning' : 'OK' };
}
