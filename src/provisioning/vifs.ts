/** Attaching and detaching VIFs. A network service is asked outside the unit of writing, which must not wait for it. */
import type { Actor } from '../model/caller.ts';
import { assertNotPaused, assertUnlocked } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import { conflict, messageOf } from '../model/problem.ts';
import type { Placement } from '../model/vifs.ts';
import { nodes } from '../store/tables.ts';
import { attachVif, detachVif, vifsOf } from './inventory/attachments.ts';
import { followVifs } from './network.ts';
import { assertDeletable } from './nodes.ts';
import type { Job, Services } from './services.ts';

export interface VifRequest {
  readonly kit: Services;
  readonly node: Node;
  readonly actor: Actor;
  /** Runs a unit of writing on the node as it is by then. */
  write(unit: (job: Job) => Promise<void>): Promise<void>;
}

export async function attach({ kit, node, actor, write }: VifRequest, id: string, placement: Placement): Promise<void> {
  const { vifs } = kit.interfacesOf(node).network;
  assertNotPaused(node);
  if (vifs) kit.cluster.assertRunning();
  const physical = await vifs?.examine({ kit, node }, id, actor.project);
  let isRunning = false;
  await write(async (job) => {
    if (job.node.network_interface !== node.network_interface)
      throw conflict("The node's network interface has changed just now. Try again.");
    isRunning = job.node.provision_state === 'active';
    await attachVif(job.tx, job.node, id, placement, physical);
    await followVifs(job, 'attach');
  });
  // Binding does this too, so a crash before it loses nothing.
  if (!vifs || isRunning) return;
  await vifs.adopt({ kit, node }, id).catch(async (error: unknown) => {
    await kit.store.write(async (tx) => {
      const now = await nodes.require(tx, node.uuid);
      if (!now.reservation) await detachVif(tx, now, id);
    });
    throw error;
  });
}

/** The record goes last, so a VIF that could not be unbound is still listed and can be detached again. */
export async function detach({ kit, node, write }: VifRequest, id: string): Promise<void> {
  const { vifs } = kit.interfacesOf(node).network;
  if (vifs && (await vifsOf(kit.store.read, node)).includes(id)) {
    kit.cluster.assertRunning();
    assertUnlocked(node);
    await vifs.release({ kit, node }, id);
  }
  await write(async (job) => {
    await detachVif(job.tx, job.node, id);
    await followVifs(job, 'detach');
  });
}

/** Once the node has gone, nothing would say which VIFs were its own. */
export async function releaseBeforeDeletion(kit: Services, node: Node): Promise<void> {
  const attached = await vifsOf(kit.store.read, node);
  const vifs = attached.length > 0 && kit.interfacesOf(node).network.vifs;
  if (!vifs) return;
  await assertDeletable(kit.store.read, kit, node);
  kit.cluster.assertRunning();
  for (const id of attached) await vifs.release({ kit, node }, id);
}

const FORGET_PATIENCE_MS = 15_000;

/** Nothing stands in the way of forgetting a node, so what cannot be unbound is only logged. */
export async function releaseBeforeForgetting(kit: Services, node: Node): Promise<void> {
  // Another system runs that machine, and its instance must keep its networks.
  if (node.paused_at || kit.cluster.paused !== undefined) return;
  const signal = AbortSignal.timeout(FORGET_PATIENCE_MS);
  for (const id of await vifsOf(kit.store.read, node)) {
    try {
      await kit.interfacesOf(node).network.vifs?.release({ kit, node, signal }, id);
    } catch (error) {
      kit.log.warn({ node: node.uuid, vif: id }, `A forgotten node's VIF may still be bound: ${messageOf(error)}`);
    }
  }
}
