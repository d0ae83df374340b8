import type { Reservations } from '../drivers/interfaces.ts';
import type { Subnet } from '../model/address.ts';
import { subnetHolding } from '../model/address.ts';
import type { Store } from '../store/engine.ts';
import { assignmentAt, obstacleTo, reserveAddress } from './addresses.ts';

/** The allocator, for steps in folders that may not import this one. */
export const reservationsOn = (store: Store, subnets: readonly Subnet[]): Reservations => ({
  async lacks(address, mac): Promise<boolean> {
    if (!subnetHolding(subnets, address)) return false;
    const held = await assignmentAt(store.read, address);
    return held?.kind !== 'reserved' || held.mac !== mac;
  },
  async obstacleTo(address, mac): Promise<string | undefined> {
    const subnet = subnetHolding(subnets, address);
    return subnet && obstacleTo(store.read, subnet, address, mac);
  },
  make: (address, mac) => store.write((tx) => reserveAddress(tx, subnets, address, mac)),
});
