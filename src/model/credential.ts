import type { Timestamp } from './time.ts';

/** A name and a secret that we generated. The secret is long and random, so a plain hash of it is safe to keep. */
export interface Credential {
  readonly name: string;
  readonly sha256: string;
  readonly roles: readonly string[];
  readonly created_at: Timestamp;
}
