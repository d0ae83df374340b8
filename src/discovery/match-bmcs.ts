/** Which node a factory BMC belongs to. A password is sent only once that is known, and only that node's. */

import { bmcSerials, firstSerial } from '../drivers/management/serials.ts';
import { bmcHostsOf } from '../model/inspection/identity.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import { isOutage, Problem } from '../model/problem.ts';
import { sameSerial } from '../model/serial.ts';
import type { Cable, Sighting } from '../model/sighting.ts';
import type { Greeting } from '../protocols/redfish/greeting.ts';
import { greet } from '../protocols/redfish/greeting.ts';
import { updateNode } from '../provisioning/nodes.ts';
import type { Services } from '../provisioning/services.ts';
import { having, OF_STRANGERS, sightings, slots } from '../store/discovery.ts';
import type { Tx } from '../store/engine.ts';
import { record } from '../store/journal.ts';
import { switches } from '../store/switches.ts';
import { addresses, nodes } from '../store/tables.ts';
import { bmcAddressFor, hasBmcAddress, protocolOf, withBmc } from './bmc-details.ts';
import { publish } from './definitions.ts';
import type { Judgement, Matcher, Round, Verdict } from './rounds.ts';
import { unmatched } from './rounds.ts';
import { sight } from './sightings.ts';
import type { Occupied } from './slots.ts';
import { slotsWithNodes } from './slots.ts';
import type { Location } from './survey.ts';
import { survey } from './surveying.ts';

const GREETING_MS = 10_000;
/** A BMC takes its lease minutes before it answers. */
const TRY_ANEW_MS = 120_000;
const SOMETHING_ELSE = /^(PXEClient|HTTPClient|Etherboot|onie_vendor|cumulus|anaconda)/i;

/** Has every unknown holder of a lease looked at, if any node says how its BMC is to be known. */
export async function noticeLeases({ store }: Services): Promise<void> {
  if (!(await slots.find(store.read, { and: [having('serial', 'bmc_mac', 'bmc_cable')] }))) return;
  const now = Date.now();
  const leases = await addresses.list(store.read, {
    kind: 'leased',
    expires_at: { between: [now, Number.MAX_SAFE_INTEGER] },
    and: [OF_STRANGERS],
  });
  const stale = await sightings.list(store.read, {
    kind: 'bmc',
    status: 'unmatched',
    asked_at: { between: [0, now - TRY_ANEW_MS] },
  });
  const macs = [...leases.filter(({ vendor_class = '' }) => !SOMETHING_ELSE.test(vendor_class)), ...stale];
  await Promise.all(macs.map(({ mac, address }) => mac && sight(store, { mac, kind: 'bmc', address })));
}

/** As in `idrac-7XK2M93`, `XCC-7X06-J30012AB` and `ILOCZ2D1F0ABC`. */
const namesSerial = (name: string, serial: string): boolean =>
  sameSerial(name.slice(-serial.length), serial) && /(^|[^a-z0-9]|^ilo)$/i.test(name.slice(0, -serial.length));

type Cabled = Occupied & { readonly cable: Cable };

/** The one node that every clue points to. */
function identify(
  all: readonly Occupied[],
  { mac }: Sighting,
  names: readonly string[],
  place: Location<Cabled>,
): Occupied | string {
  const byMac = all.filter(({ slot }) => slot.bmc_mac === mac);
  const bySerial = all.filter(({ slot: { serial } }) => serial && names.some((name) => namesSerial(name, serial)));
  const clues = [...byMac, ...bySerial, ...('planned' in place ? [place.planned] : [])];
  const [match, rival] = new Map(clues.map((each) => [each.node.uuid, each])).values();
  if (match && rival) return `Its MAC, name and cable disagree: it may be ${match.label} or ${rival.label}.`;
  const elsewhere = 'reason' in place ? place.reason : undefined;
  if (!match)
    return `No expected machine has its MAC, or a serial that its name (${names.join(', ') || 'none'}) ends in. ${elsewhere}`;
  // Anyone can claim a serial number.
  if (match.slot.bmc_cable && elsewhere)
    return `It says that it is ${match.label}'s, and its cable does not. ${elsewhere}`;
  const { bmc_mac } = match.slot;
  if (bmc_mac && bmc_mac !== mac && !hasBmcAddress(match.node))
    return `The BMC of ${match.label} is to have ${bmc_mac}.`;
  return match;
}

async function enrol(
  { kit, signal }: Round,
  { node, slot }: Occupied,
  { mac }: Sighting,
  address: Ipv4,
  greeting?: Greeting,
): Promise<Judgement> {
  const subject = node.uuid;
  const details = {
    address: bmcAddressFor(node, formatIpv4(address), kit.settings.discovery.redfish_port),
    fingerprint: greeting?.fingerprint,
  };
  const call = { kit, node: withBmc(kit.vault, node, details), ...(signal && { signal }) };
  // It is not tried again, since BMCs lock an account after a few failures.
  const giveUp = (why: string): Verdict => ({ status: 'gave up', reason: `It seems to be ${node.name}'s BMC. ${why}` });
  let serials: string[];
  try {
    await kit.interfacesOf(node).power.get(call);
    serials = await bmcSerials(call);
  } catch (error) {
    if (!(error instanceof Problem) || isOutage(error)) throw error;
    return giveUp(error.message);
  }
  const { serial } = slot;
  if (serial && serials.length > 0 && !serials.some((each) => sameSerial(each, serial)))
    return giveUp(`But its serial number is ${serials.join(' or ')}, and not ${serial}.`);

  return async (tx: Tx) => {
    const now = await nodes.get(tx, subject);
    const before = now && (await slots.get(tx, subject));
    if (!before || hasBmcAddress(now)) return unmatched('Its node changed meanwhile.');
    const { driver_info } = withBmc(kit.vault, now, details);
    await updateNode({ tx, kit, node: now, actor: null }, { driver_info, ...firstSerial(now, 'bmc', serials[0]) });
    // The node must not lose its BMC when the lease runs out.
    await publish(tx, kit, undefined, { address, mac });
    await slots.update(tx, before, { ...before, bmc_mac: mac });
    await record(tx, subject, { kind: 'bmc', message: `Found its BMC, ${mac}, at ${details.address}` });
    return { status: 'matched', subject };
  };
}

export const bmcMatcher: Matcher = {
  kind: 'bmc',
  async prepare(round) {
    const { kit, signal } = round;
    const { read } = kit.store;
    const all = (await slotsWithNodes(read)).filter(({ node }) => protocolOf(node) && !node.paused_at);
    const cabled = all.flatMap((each) => (each.slot.bmc_cable ? { ...each, cable: each.slot.bmc_cable } : []));
    const seen = await survey(kit, cabled, await switches.list(read), signal);
    return async (device) => {
      const lease = await addresses.find(read, { mac: device.mac, kind: 'leased' });
      // It has been given a reservation, or has gone.
      if (!lease || (lease.expires_at ?? 0) < Date.now()) return { status: 'matched' };
      const host = formatIpv4(lease.address);
      const greeting = await greet(host, kit.settings.discovery.redfish_port, GREETING_MS);
      const names = [...(lease.host_name ? [lease.host_name] : []), ...(greeting?.names ?? [])];
      // A BMC may share its cable with the machine's own NIC, which is no rival.
      const match = identify(all, device, names, seen.locate(device.mac, new Set()));
      if (typeof match === 'string') return unmatched(match);

      const { node, slot, label } = match;
      const redfish = protocolOf(node) === 'redfish' ? greeting : undefined;
      if (protocolOf(node) === 'redfish' && !redfish)
        return unmatched(`It seems to be ${label}'s BMC, but ${host} does not answer Redfish over HTTPS.`);
      if (!hasBmcAddress(node)) return enrol(round, match, device, lease.address, redfish);
      if (bmcHostsOf(node.driver_info).includes(host))
        return unmatched(`It is ${label}'s BMC. Reserve ${host} for it.`);
      const reason = `It is in the place of ${label}'s BMC. After a board swap: rackwake node replace ${label}`;
      return {
        status: 'held',
        subject: node.uuid,
        replaces: slot.bmc_mac,
        fingerprint: redfish?.fingerprint ?? null,
        reason,
      };
    };
  },
};
