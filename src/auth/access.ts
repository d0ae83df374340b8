import type { Caller } from '../model/caller.ts';
import type { Node } from '../model/node.ts';
import { Problem } from '../model/problem.ts';

/** What a rule may look at besides the caller, under the names that Ironic's policies use, such as `node.owner`. */
export type Target = Readonly<Record<string, string | boolean | null>>;

/** A caller, and what the policy lets them do. */
export interface Access {
  readonly caller: Caller;
  /** A rule that the policy does not have allows nothing. */
  allows(rule: string, target?: Target): boolean;
}

/** For a server that asks for no credentials. */
export const UNRESTRICTED: Access = {
  caller: { name: 'anonymous', roles: ['admin', 'manager', 'member', 'reader'], project: null },
  allows: () => true,
};

/** For the public routes. */
export const STRANGER: Access = { caller: { name: 'anonymous', roles: [], project: null }, allows: () => false };

/** One rule, or several of which any will do. */
export type Rules = string | readonly string[];

export function authorize(access: Access, rules: Rules, target?: Target): void {
  const names = typeof rules === 'string' ? [rules] : rules;
  if (names.some((rule) => access.allows(rule, target))) return;
  throw new Problem('forbidden', `Access was denied to the following resource: ${names[0]}.`);
}

export const nodeTarget = ({ owner, lessee }: Pick<Node, 'owner' | 'lessee'>): Target => ({
  'node.owner': owner,
  'node.lessee': lessee,
});
