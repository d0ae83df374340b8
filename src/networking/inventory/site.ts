import type { Subnet } from '../../model/address.ts';
import type { Settings } from '../../platform/settings.ts';
import type { Store } from '../../store/engine.ts';

/** The part of the server's services that networking needs. */
export interface Site {
  readonly settings: Settings;
  readonly store: Store;
  /** Those that DHCP serves. */
  readonly subnets: readonly Subnet[];
}
