/** The answer to Get Chassis Status (IPMI 2.0, table 28-3). */
import type { Health } from '../../model/node.ts';

export interface ChassisStatus {
  readonly on: boolean;
  /** `null` where no fault is flagged, which is no proof of health: many BMCs never flag one. */
  readonly fault: Exclude<Health, 'OK'> | null;
  /** `null` where the BMC does not say. */
  readonly identifying: boolean | null;
}

/** An overload, a fault in the supply, or a failure to switch it. */
const POWER_FAULTS = 0x1a;
const DRIVE_OR_FAN_FAULT = 0x0c;
export const REPORTS_IDENTIFY = 0x40;
const IDENTIFYING = 0x30;

export function decodeChassisStatus([power, , other = 0]: Uint8Array): ChassisStatus | undefined {
  if (power === undefined) return undefined;
  return {
    on: (power & 1) !== 0,
    fault: power & POWER_FAULTS ? 'Critical' : other & DRIVE_OR_FAN_FAULT ? 'Warning' : null,
    identifying: other & REPORTS_IDENTIFY ? (other & IDENTIFYING) !== 0 : null,
  };
}
