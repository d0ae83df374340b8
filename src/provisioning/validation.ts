import type { Kit } from '../drivers/interfaces.ts';
import type { InterfaceKind, Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { invalid } from '../model/problem.ts';

/** Refuses work that is bound to fail, naming every reason at once and before any machine is touched. */
export function assertValid(
  kit: Kit,
  node: Node,
  action: string,
  kinds: readonly InterfaceKind[],
  more: readonly string[] = [],
): void {
  const interfaces = kit.interfacesOf(node);
  const problems = new Set([...kinds.flatMap((kind) => interfaces[kind].validate({ kit, node })), ...more]);
  if (problems.size > 0) throw invalid(`Cannot ${action} node ${labelOf(node)}: ${[...problems].join(' ')}`);
}
