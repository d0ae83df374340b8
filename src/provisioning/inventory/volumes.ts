import type { JsonObject } from '../../model/json.ts';
import { assertUnlocked } from '../../model/lifecycle.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { restoreSecrets } from '../../model/secrets.ts';
import type { VolumeTarget } from '../../model/volume.ts';
import type { Vault } from '../../platform/vault.ts';

/** A running machine may be using its volumes. Clients match the first words of the refusal. */
export function assertStorageIdle(node: Node, action: string): void {
  assertUnlocked(node);
  if (node.power_state === 'power off') return;
  throw invalid(
    `The requested action "${action}" can not be performed on node "${labelOf(node)}" while its power state is "${node.power_state ?? 'unknown'}". Power it off first.`,
  );
}

/** The fields under which a target keeps its properties. A mask that was sent back keeps what `stored` has there. */
export function keepProperties(
  vault: Vault,
  properties: JsonObject,
  stored?: VolumeTarget,
): Pick<VolumeTarget, 'properties' | 'secrets'> {
  const known = stored ? vault.unveil({ masked: stored.properties, sealed: stored.secrets }) : {};
  const { masked, sealed } = vault.veil(restoreSecrets(properties, known));
  return { properties: masked, secrets: sealed };
}
