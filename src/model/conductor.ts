import type { Capability } from './ring.ts';
import type { Timestamp } from './time.ts';

/** What a conductor tells the others about itself. */
export interface Profile extends Capability {
  /** Where it takes the calls that need an answer from one of its BMCs. */
  readonly url: string;
}

/** A conductor that holds a lease. */
export interface Member extends Profile {
  readonly lease: string;
}

/** A conductor that has joined at some time. The record outlives the process. */
export interface ConductorRecord {
  readonly hostname: string;
  readonly conductor_group: string;
  /** Its hardware types. */
  readonly drivers: readonly string[];
  readonly created_at: Timestamp;
  /** When it last joined. */
  readonly updated_at: Timestamp | null;
}
