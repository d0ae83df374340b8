import type { Sealed } from './secrets.ts';

/** What we know of the agent that the machine runs in its present boot. Powering off forgets it. */
export interface AgentSession {
  readonly id: string;
  readonly token: Sealed;
  readonly issuedAt: number;
  /** Absent until the first heartbeat. `ca` is the certificate that the agent made for itself. */
  readonly contact?: { readonly url: string; readonly version?: string; readonly ca?: string; readonly at: number };
  /** Its heartbeats have stopped, and the journal has said so. */
  readonly silent?: boolean;
  /** Set while it is kept running between two pieces of work. `ramdisk` tells what it was booted from. */
  readonly standby?: { readonly ramdisk: string } | undefined;
  /** Its machine enrolled itself, and has yet to fetch the token. */
  readonly unclaimed?: boolean;
}
