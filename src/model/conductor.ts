import type { Timestamp } from './time.ts';

/** What a conductor says of itself. The record outlives the process. */
export interface ConductorRecord {
  readonly hostname: string;
  readonly conductor_group: string;
  /** Its hardware types. */
  readonly drivers: readonly string[];
  readonly created_at: Timestamp;
  /** When it last said so. */
  readonly updated_at: Timestamp | null;
}
