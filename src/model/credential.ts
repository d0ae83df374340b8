import type { Timestamp } from './time.ts';

/** A name and a secret that we generated. The secret is long and random, so a plain hash of it is safe to keep. */
export interface Credential {
  readonly name: string;
  readonly sha256: string;
  readonly roles: readonly string[];
  readonly created_at: Timestamp;
}

/** An API token. Its secret is shown once, when it is made. */
export interface Token extends Credential {
  readonly uuid: string;
  /** `null` is system scope. */
  readonly project: string | null;
  readonly expires_at: Timestamp | null;
  readonly created_by: string;
}

/** What the API shows of a token. */
export type ShownToken = Omit<Token, 'sha256'>;
