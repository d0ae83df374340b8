/** A fleet as the planners see it, whichever back end it was read from. */
import type { Cidr, Ip } from '../ip.ts';
import type { Mac } from '../mac.ts';
import type { Family, Topology } from './topology.ts';

/** A port that works alone, or an aggregation. */
export interface Link {
  /** The back end's key for it. */
  readonly id: string;
  /** What an operator may call it, the usual name first. */
  readonly names: readonly string[];
  /** Its own, or its members'. */
  readonly macs: readonly Mac[];
  readonly aggregated: boolean;
  readonly tags: readonly string[];
  /** Those of its tags that the machine will have only after a reboot. */
  readonly pendingTags?: readonly string[];
}

export interface Vnic {
  readonly id: string;
  readonly network: string;
  readonly addresses: readonly Ip[];
  /** Rackwake made it, so its server once had a role. */
  readonly ours: boolean;
  /** It was removed, and only its addresses are kept, until the machine cannot be using them. */
  readonly retired: boolean;
  /** `outdated`: with other routes or addresses than it should have, or on another link. */
  readonly onMachine: 'current' | 'outdated' | 'absent';
}

export interface Server {
  readonly id: string;
  readonly name: string;
  readonly zone: string | undefined;
  readonly owner: string | null;
  readonly roles: readonly string[];
  readonly links: readonly Link[];
  readonly vnics: readonly Vnic[];
  /** How a change reaches the machine. `deploy`: it has no OS yet. `rebuild`: it has one that we cannot reach. */
  readonly reachedBy: 'ssh' | 'reboot' | 'deploy' | 'rebuild';
  /** Why a reboot may not bring up its VNICs after all. */
  readonly bootCaveat?: string | undefined;
}

/** What can be changed of a network on record. */
export type NetworkFields = {
  range: string;
  gateway: string | null;
  resolvers: string[];
  routes: Record<string, string>;
  owners: string[];
};

export interface NetworkRecord extends Readonly<NetworkFields> {
  readonly id: string;
  readonly name: string;
  readonly tag: string;
  readonly vlan: number;
  readonly cidr: Cidr;
}

/** The tags and networks of a back end that keeps records of its own, for its one zone. */
export interface Registry {
  readonly zone: string;
  readonly tags: readonly string[];
  readonly networks: readonly NetworkRecord[];
}

export interface Fleet {
  readonly topology: Topology;
  readonly servers: readonly Server[];
  /** Those that the back end can give addresses in. */
  readonly families: readonly Family[];
  /** Addresses that cannot be handed out. */
  readonly taken: ReadonlySet<Ip>;
  /** Absent where describing a tag or network is all that it takes. */
  readonly registry?: Registry;
}

export interface Attachment {
  readonly server: Server;
  readonly vnic: Vnic;
}

/** An aggregation goes before a single port. */
export const linkWith = <L extends Link>(links: readonly L[], tag: string): L | undefined =>
  links.find((link) => link.aggregated && link.tags.includes(tag)) ?? links.find((link) => link.tags.includes(tag));
