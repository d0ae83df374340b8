import type { Role } from '../model/networks/topology.ts';

const METADATA_SERVICES = `authcache buckets-api buckets-mdapi buckets-mdplacement buckets-postgres electric-moray
  garbage-collector jobpuller jobsupervisor loadbalancer madtom marlin-dashboard medusa moray nameservice ops
  pgstatsmon postgres prometheus rebalancer reshard storinfo webapi`.split(/\s+/);

const STORAGE_SERVICES = ['marlin', 'storage'];

/** The preset. Load balancers need `external`, and the compute zones of Manta v1 need `natTag`. */
export const mantaRoles = (network: string, natTag: string | undefined): Record<'metadata' | 'storage', Role> => ({
  metadata: { networks: [network], tags: ['external'], services: METADATA_SERVICES },
  storage: { networks: [network], tags: natTag ? [natTag] : [], services: STORAGE_SERVICES },
});

/** For a server of which it is known only that it belongs to Manta. */
export const anyMantaRole = (network: string): Role => ({
  networks: [network],
  tags: [],
  services: [...METADATA_SERVICES, ...STORAGE_SERVICES],
});
