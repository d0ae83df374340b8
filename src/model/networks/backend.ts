/** What planners decide, and what a back end must be able to do about it. */
import type { Change, Finding } from '../plan.ts';
import { Problem } from '../problem.ts';
import type { Attachment, Fleet, Link, NetworkFields, NetworkRecord, Server } from './fleet.ts';
import type { Segment, Topology } from './topology.ts';

interface Operands {
  describe: { topology: Topology };
  'create tag': { tag: string };
  'create network': { segment: Segment; subnet: string; fields: NetworkFields };
  'update network': { record: NetworkRecord; fields: Partial<NetworkFields> };
  'set roles': { server: Server; roles: readonly string[]; zone: string | undefined };
  'set tags': { server: Server; link: Link; tags: readonly string[] };
  /** Also brings back one that was retired, and gives one an address of a family that it lacks. */
  'create vnic': { server: Server; segment: Segment };
  /** On the running machine. */
  'raise vnic': { server: Server; segment: Segment };
  'remove vnic': Attachment;
  'release addresses': Attachment;
  'remove legacy': { server: Server };
}

export type Verb = keyof Operands;

export type Operation<V extends Verb = Verb> = {
  [Each in V]: { readonly verb: Each; readonly change: Change } & Readonly<Operands[Each]>;
}[V];

export const ofVerb = <V extends Verb>(operations: readonly Operation[], verb: V): Operation<V>[] =>
  operations.filter((operation): operation is Operation & Operation<V> => operation.verb === verb);

/** Opened for one plan: it has read the fleet, and can act on what it read. */
export interface Backend {
  readonly fleet: Fleet;
  /** By VNIC id, why each of those that may still be in use must stay. When in doubt, one stays. */
  usesOf(spare: readonly Attachment[]): Promise<Map<string, string>>;
  /** What `manta-net.sh` left on a server. */
  legacyOn(server: Server): Promise<string[]>;
  /** Tries every operation, and returns one finding for each that failed. */
  perform(operations: readonly Operation[]): Promise<Finding[]>;
}

/** A problem that is reported together with others of its kind. */
export class Failure extends Problem {
  readonly label: string;

  constructor(label: string, message: string) {
    super('upstream', message);
    this.label = label;
  }
}

export function findingOf(subject: string, error: unknown): Finding {
  if (!(error instanceof Problem)) throw error;
  return { subject, kind: error instanceof Failure ? error.label : error.kind, message: error.message };
}

/** Does some operations as one. If that fails, they all have. */
export async function attempt(
  operations: readonly { readonly change: Change }[],
  work: () => Promise<unknown>,
): Promise<Finding[]> {
  try {
    if (operations.length > 0) await work();
    return [];
  } catch (error) {
    return operations.map(({ change }) => findingOf(change.subject, error));
  }
}
