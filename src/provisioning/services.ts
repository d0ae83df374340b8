import type { Cluster } from '../conductor/cluster.ts';
import type { Conductor } from '../conductor/conductor.ts';
import type { Step } from '../conductor/step.ts';
import type { HardwareTypes } from '../drivers/hardware-types.ts';
import type { Kit } from '../drivers/interfaces.ts';
import type { Subnet } from '../model/address.ts';
import type { Actor } from '../model/caller.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import type { Tx } from '../store/engine.ts';

/** What operations work with. */
export interface Services extends Kit {
  readonly cluster: Cluster;
  readonly conductor: Conductor;
  readonly hardwareTypes: HardwareTypes;
  readonly subnets: readonly Subnet[];
}

/** An operation on a node, inside the unit of writing that read the node. */
export interface Job {
  readonly tx: Tx;
  readonly kit: Services;
  readonly node: Node;
  /** `null` when the conductor acts of its own accord. */
  readonly actor: Actor | null;
}

export type ServerStep<Args extends JsonObject, Memory extends Json = never> = Step<Args, Memory, Services>;
