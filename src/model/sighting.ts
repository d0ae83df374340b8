/** What discovery goes by: the devices that have shown up, and where nodes are meant to be. */
import type { Ipv4 } from './ipv4.ts';
import { formatIpv4 } from './ipv4.ts';
import type { Mac } from './mac.ts';
import type { Timestamp } from './time.ts';
import { timestamp } from './time.ts';

/** A port of a switch, as an operator or the switch itself names it. */
export type Cable = { readonly switch: string; readonly port: string };

export const labelOfCable = (cable: Cable): string => `${cable.switch} port ${cable.port}`;

/** What a device says of itself. None of it is proven. */
export interface Claims {
  readonly serial: string | null;
  readonly model: string | null;
  readonly architecture: string | null;
}

export const NO_CLAIMS: Claims = { serial: null, model: null, architecture: null };

/** A device that has asked who it is, or has taken a lease. The record goes once it is matched and has been told so. */
export interface Sighting extends Claims {
  readonly mac: Mac;
  readonly kind: 'switch' | 'server' | 'bmc';
  readonly address: Ipv4 | null;
  /** `held`: it is where another device is known to be, and waits for an operator. */
  readonly status: 'looking' | 'matched' | 'unmatched' | 'held' | 'gave up';
  readonly reason: string | null;
  /** The name of the switch, or the UUID of the node, that it matched or would replace. */
  readonly subject: string | null;
  /** The MAC that it would replace. */
  readonly replaces: Mac | null;
  /** Of a BMC's certificate. */
  readonly fingerprint: string | null;
  /** It asked by UDP, so it waits for a connection that tells it the answer. */
  readonly waits: boolean;
  readonly tries: number;
  /** When there is next something to do for it. */
  readonly due_at: number | null;
  readonly asked_at: number;
}

/** Where a node's machine is plugged in, and what the vendor's sheet says of it. */
export interface Slot {
  readonly node_uuid: string;
  readonly cable: Cable | null;
  /** To reserve for the NIC on that cable. */
  readonly address: Ipv4 | null;
  /** Of that NIC, once it is recognised. */
  readonly mac: Mac | null;
  readonly serial: string | null;
  readonly bmc_cable: Cable | null;
  readonly bmc_mac: Mac | null;
}

export type ShownSighting = Omit<Sighting, 'address' | 'waits' | 'due_at' | 'asked_at'> & {
  readonly address: string | null;
  readonly asked_at: Timestamp;
};

export function showSighting({ address, waits: _waits, due_at: _due, asked_at, ...rest }: Sighting): ShownSighting {
  return { ...rest, address: typeof address === 'number' ? formatIpv4(address) : null, asked_at: timestamp(asked_at) };
}
