import type { Conductor } from '../conductor/conductor.ts';
import type { Kit } from '../drivers/interfaces.ts';
import type { Subnet } from '../model/address.ts';
import type { Log } from '../platform/log.ts';

/** What operations work with. */
export interface Services extends Kit {
  readonly log: Log;
  readonly conductor: Conductor;
  readonly subnets: readonly Subnet[];
}
