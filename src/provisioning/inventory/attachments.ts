import type { Node } from '../../model/node.ts';
import type { Tx } from '../../store/engine.ts';

/** Ends what was attached to a node for its instance. */
export async function releaseAttachments(_tx: Tx, _node: Node): Promise<void> {}
