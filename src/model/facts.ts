/** What has been read from a node's hardware. It is bulky and seldom wanted, so it is stored apart from the node. */

import type { StoredLogs } from './agent-logs.ts';
import type { Check } from './hardware/check.ts';
import type { TaskLog } from './hardware/scripts.ts';
import type { JsonObject } from './json.ts';
import type { Sealed } from './secrets.ts';
import type { StorageOrder } from './storage/plan.ts';
import type { Timestamp } from './time.ts';

export interface Dated {
  readonly created_at: Timestamp;
  readonly updated_at: Timestamp | null;
}

/** The fields after `value` come from the BMC's attribute registry, where it has one. */
export interface BiosSetting {
  readonly name: string;
  readonly value: string | null;
  readonly attribute_type?: string | null;
  readonly allowable_values?: readonly string[] | null;
  readonly lower_bound?: number | null;
  readonly upper_bound?: number | null;
  readonly min_length?: number | null;
  readonly max_length?: number | null;
  readonly read_only?: boolean | null;
  readonly reset_required?: boolean | null;
  readonly unique?: boolean | null;
}

export interface FirmwareComponent {
  readonly component: string;
  readonly initial_version: string | null;
  readonly current_version: string | null;
  readonly last_version_flashed: string | null;
  readonly vendor?: string | null;
  readonly model?: string | null;
  readonly serial_number?: string | null;
}

export type FirmwareReading = Omit<FirmwareComponent, 'initial_version' | 'last_version_flashed'>;

/** What stands in for the hardware of a `fake-hardware` node. */
export interface FakeHardware {
  /** The image in each type of drive. */
  readonly media?: Readonly<Record<string, string>>;
  readonly indicators?: Readonly<Record<string, string>>;
}

export interface Facts {
  readonly bios: readonly (BiosSetting & Dated)[];
  readonly firmware: readonly (FirmwareComponent & Dated)[];
  readonly inventory: { readonly inventory: JsonObject; readonly plugin_data: JsonObject };
  readonly fake: FakeHardware;
  /** A `NodeHardware`: its parameters and profiles. */
  readonly hardware: { readonly sealed: Sealed };
  /** The last check for `universal-hardware`, which is what drift is, and the last for any other pipeline. */
  readonly hardware_check: Check;
  readonly hardware_preview: Check;
  /** Oldest first. */
  readonly task_logs: readonly TaskLog[];
  /** Oldest first. */
  readonly agent_logs: readonly StoredLogs[];
  readonly layout: {
    /** The size of the ephemeral partition that the last deploy made, if it got that far. */
    readonly ephemeral_mb?: number;
    /** The storage layout as it was checked, so that a template that changes during the deploy has no effect. */
    readonly storage?: StorageOrder;
  };
}

/** A fresh reading, with each item's dates carried over from the last one unless the item has changed. */
export function redate<T extends object>(
  before: readonly (T & Dated)[],
  reading: readonly T[],
  key: keyof T,
  now: Timestamp,
): (T & Dated)[] {
  const known = new Map<unknown, T & Dated>(before.map((item) => [item[key], item]));
  return reading.map((item) => {
    const old = known.get(item[key]);
    if (!old) return { ...item, created_at: now, updated_at: null };
    const dated = { ...old, ...item, created_at: old.created_at, updated_at: old.updated_at };
    return JSON.stringify(dated) === JSON.stringify(old) ? old : { ...dated, updated_at: now };
  });
}
