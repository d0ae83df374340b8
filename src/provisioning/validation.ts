import type { Kit } from '../drivers/interfaces.ts';
import type { InterfaceKind, Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import { probablyMeant } from '../model/spelling.ts';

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
  if (problems.size === 0) return;
  const slips = kinds.flatMap((kind) => misspeltKeys(kit, node, kind));
  throw invalid(`Cannot ${action} node ${labelOf(node)}: ${[...new Set([...problems, ...slips])].join(' ')}`);
}

/** Keys of `driver_info` that nothing reads, and that are a slip away from one that this interface does. */
export function misspeltKeys(kit: Kit, node: Node, kind: InterfaceKind): string[] {
  const interfaces = kit.interfacesOf(node);
  const read = Object.values(interfaces).flatMap(({ properties = {} }) => Object.keys(properties));
  const wanted = Object.keys(interfaces[kind].properties ?? {});
  return Object.keys(node.driver_info).flatMap((key) => {
    const meant = !read.includes(key) && probablyMeant(key, wanted);
    return meant ? [`Nothing reads driver_info.${key}: did you mean ${meant}?`] : [];
  });
}
