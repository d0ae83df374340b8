import type { Node } from '../../../model/node.ts';
import type { Wishes } from '../../../provisioning/orders.ts';
import type { Tx } from '../../../store/engine.ts';
import { runbooks } from '../../../store/recipes.ts';
import type { View } from '../../route.ts';

export async function wishesOfRunbook(_tx: Tx, _node: Node, _view: View, ident: string): Promise<Wishes> {
  throw runbooks.missing(ident);
}
