import type { Ipv4 } from '../model/ipv4.ts';
import { formatCidr, formatIpv4 } from '../model/ipv4.ts';
import type { Note } from '../model/journal.ts';
import type { Claimant } from '../networking/addresses.ts';
import { leaseAddress, offerAddress, returnAddress } from '../networking/addresses.ts';
import type { DhcpPacket } from '../protocols/dhcp/packet.ts';
import { addressOption, OPTION } from '../protocols/dhcp/packet.ts';
import { bootClientOf, machineIdOf } from '../protocols/dhcp/pxe.ts';
import { recognise } from '../provisioning/recognition.ts';
import type { Services } from '../provisioning/services.ts';
import type { Store } from '../store/engine.ts';
import { addresses } from '../store/tables.ts';
import type { Answer } from './dhcp-reply.ts';
import { bootFileFor, replyTo, subnetFor } from './dhcp-reply.ts';
import type { Traffic } from './traffic.ts';

/** Our end of the interface that a request came in on. */
export interface DhcpSite {
  readonly services: Pick<Services, 'store' | 'settings' | 'subnets'>;
  readonly traffic: Pick<Traffic, 'note'>;
  readonly address: Ipv4;
  readonly httpOrigin: string;
}

type Verdict = Pick<Answer, 'type' | 'address'> | { readonly warning: string } | undefined;

async function decide(store: Store, request: DhcpPacket, claimant: Claimant): Promise<Verdict> {
  const wanted = addressOption(request, OPTION.requestedAddress) ?? request.clientAddress;
  switch (request.type) {
    case 'discover': {
      const address = await store.write((tx) => offerAddress(tx, claimant, wanted));
      if (address !== undefined) return { type: 'offer', address };
      return { warning: `no address is free on ${formatCidr(claimant.subnet.cidr)}. Widen its range, or reserve one` };
    }
    case 'request': {
      const result = await store.write((tx) => leaseAddress(tx, claimant, wanted));
      return result === 'granted'
        ? { type: 'ack', address: wanted }
        : result === 'refused'
          ? { type: 'nak' }
          : undefined;
    }
    case 'decline':
      await store.write((tx) => returnAddress(tx, claimant, wanted, true));
      return { warning: `another host is using ${formatIpv4(wanted)}. Keep fixed addresses out of the range` };
    case 'release':
      await store.write((tx) => returnAddress(tx, claimant, wanted, false));
      return undefined;
    case 'inform':
      return { type: 'ack' };
    default:
      return undefined;
  }
}

/** The answer to one DHCP message, once any lease in it is on disk. `undefined` where the right answer is silence. */
export async function answerDhcp(site: DhcpSite, request: DhcpPacket): Promise<DhcpPacket | undefined> {
  const { store, settings, subnets } = site.services;
  const { mac, relayAddress } = request;
  const known = await recognise(store, mac, machineIdOf(request));
  const note = (text: string, severity?: Note['severity']): undefined => {
    site.traffic.note(known?.node.uuid, {
      kind: 'dhcp',
      severity,
      message: `DHCP ${request.type} from ${mac}: ${text}`,
      detail: { mac },
    });
  };

  const chosenServer = addressOption(request, OPTION.serverId) ?? site.address;
  if (chosenServer !== site.address) {
    return known && note(`it chose another DHCP server, ${formatIpv4(chosenServer)}`, 'warning');
  }
  const subnet = subnetFor(request, site.address, subnets);
  if (!subnet) return note(`no subnet is configured for ${formatIpv4(relayAddress || site.address)}`, 'warning');
  if (!known && !settings.dhcp.unknown_clients && !(await addresses.find(store.read, { mac, kind: 'reserved' }))) {
    return note('ignored, since no node has this MAC');
  }

  const taken = [site.address, relayAddress, subnet.router ?? 0, ...subnet.dnsServers];
  const verdict = await decide(store, request, { subnet, mac, taken, now: Date.now() });
  if (!verdict || 'warning' in verdict) return verdict && note(verdict.warning, 'warning');

  const boots = known?.port.pxe_enabled && verdict.type !== 'nak';
  const bootFile = boots ? bootFileFor(request, site.httpOrigin) : undefined;
  if (boots && bootClientOf(request) === 'unsupported') note('there is no boot loader for its architecture', 'warning');
  const given = [verdict.type, verdict.address && formatIpv4(verdict.address), bootFile && `with ${bootFile}`];
  note(given.filter(Boolean).join(' ') + (known ? '' : ' (no node has this MAC)'));
  return replyTo(request, { ...verdict, server: site.address, subnet, bootFile });
}
