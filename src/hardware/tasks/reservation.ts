/** Keeping a BMC's address out of other hands, where it is on a subnet of our DHCP server. */
import type { BmcAdmin } from '../../model/hardware/bmc.ts';
import { wantedAddress } from '../../model/hardware/bmc.ts';
import type { Difference } from '../../model/hardware/check.ts';
import type { Ip } from '../../model/ip.ts';
import { formatIp, ipText, parseIp } from '../../model/ip.ts';
import type { Mac } from '../../model/mac.ts';
import { parseMac } from '../../model/mac.ts';
import { invalid } from '../../model/problem.ts';
import { ports } from '../../store/inventory.ts';
import type { Subject } from '../subject.ts';
import type { Handover } from './access.ts';
import { NOTHING_PENDING } from './access.ts';

/** Two hosts with one address would both be lost. Without the BMC's MAC, the holder may be the BMC itself. */
export async function assertUnclaimed({ kit }: Subject, wanted: string, bmcMac: string | null): Promise<void> {
  const [address, mac] = [ipText.parse(wanted), parseMac(bmcMac ?? '')];
  const obstacle = mac && (await kit.reservations.obstacleTo(address, mac));
  if (obstacle) throw invalid(obstacle);
}

/** The reservation that is wanted and not yet made. */
async function lacking(subject: Subject, admin: BmcAdmin): Promise<{ address: Ip; mac: Mac } | undefined> {
  const { kit, node, params } = subject;
  const wanted = wantedAddress(params);
  // Anyone can pose as a new machine, and name another's MAC as its BMC's.
  if (!wanted || !params.get('ipmi/configure/reserve-ip') || node.provision_state === 'enroll') return undefined;
  const network = await admin.network();
  const [address, mac] = [parseIp(wanted.address ?? network.v4.address ?? ''), parseMac(network.mac ?? '')];
  if (address === undefined || !mac || !(await kit.reservations.lacks(address, mac))) return undefined;
  // A MAC has one reservation on a subnet, and one that a NIC shares is the NIC's.
  if (await ports.find(kit.store.read, { address: mac })) return undefined;
  await assertUnclaimed(subject, formatIp(address), mac);
  return { address, mac };
}

/** It follows the change of address, since a BMC that had refused that would otherwise move at its next lease. */
export const reservation: Handover = {
  what: 'DHCP reservation',
  async differences(subject, admin): Promise<Difference[]> {
    const due = await lacking(subject, admin);
    return due
      ? [{ kind: 'DHCP reservation', name: due.mac, have: null, want: formatIp(due.address), unseen: true }]
      : [];
  },
  prepare: async () => NOTHING_PENDING,
  async send(subject, admin): Promise<void> {
    const due = await lacking(subject, admin);
    if (due) await subject.kit.reservations.make(due.address, due.mac);
  },
};
