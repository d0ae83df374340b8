/** DHCPv6 names a client by a DUID, and an inventory names it by a MAC. */
import type { Ipv6 } from '../../model/ipv6.ts';
import { macInIpv6 } from '../../model/ipv6.ts';
import type { Mac } from '../../model/mac.ts';
import { macFromBytes, macToBytes } from '../../model/mac.ts';
import { shorts } from '../numbers.ts';
import type { Dhcp6Packet } from './packet6.ts';
import { OPTION6, optionIn } from './packet6.ts';

const DUID = { macAndTime: 1, mac: 3, uuid: 4 } as const;
const ETHERNET = 1;

export const duidOfMac = (mac: Mac): Buffer => Buffer.concat([shorts(DUID.mac, ETHERNET), macToBytes(mac)]);

export const duidOfUuid = (uuid: Buffer): Buffer => Buffer.concat([shorts(DUID.uuid), uuid]);

/** The MAC that ends a value of just this length and start. */
const macAtEnd = (value: Buffer | undefined, length: number, start: Buffer): Mac | undefined =>
  value?.length === length && value.indexOf(start) === 0 ? macFromBytes(value.subarray(-6)) : undefined;

/**
 * The MAC that a relay saw, or else the one in the sender's link-local address, or else the one in the DUID.
 * That comes last because a host has one DUID, made from whichever NIC it found first.
 */
export function macOf6({ options, relays: [nearest] }: Dhcp6Packet, sender: Ipv6): Mac | undefined {
  const duid = optionIn(options, OPTION6.clientId);
  return (
    macAtEnd(nearest && optionIn(nearest.options, OPTION6.clientMac), 8, shorts(ETHERNET)) ??
    macInIpv6(nearest?.peer ?? sender) ??
    macAtEnd(duid, 10, shorts(DUID.mac, ETHERNET)) ??
    macAtEnd(duid, 14, shorts(DUID.macAndTime, ETHERNET))
  );
}

/** UEFI and iPXE make their DUID from the firmware's UUID. */
export function machineIdOf6({ options }: Dhcp6Packet): Buffer | undefined {
  const duid = optionIn(options, OPTION6.clientId);
  return duid?.length === 18 && duid.readUInt16BE() === DUID.uuid ? duid.subarray(2) : undefined;
}
