/** Whether nftables lets machines in. It reads the rules that firewalld, ufw and iptables-nft write too. */
import type { Json, JsonObject } from '../../../model/json.ts';
import { isObject, own, tryParseJson } from '../../../model/json.ts';
import { groupBy } from '../../../model/lists.ts';
import { objectOf } from '../../../model/loose-json.ts';
import { messageOf } from '../../../model/problem.ts';
import { runProgram } from '../../../platform/process.ts';
import type { Check } from './check.ts';
import { checker } from './check.ts';
import type { Wanted } from './ports.ts';

type Verdict = 'accept' | 'drop' | 'unsure';

const found = checker('Firewall');

const MAX_JUMPS = 16;
/** They say nothing on whether a packet passes. */
const ASIDES = ['counter', 'log', 'comment'];

const objectsIn = (items: readonly Json[], kind: string): JsonObject[] =>
  items.flatMap((item) => (isObject(item) && isObject(item[kind]) ? [item[kind]] : []));

const wordOf = (value: Json | undefined): string => (typeof value === 'string' ? value : '');

/** `undefined` for a form that is not read here, such as a named set. */
function includes(right: Json | undefined, value: string | number): boolean | undefined {
  if (Array.isArray(right)) return right.some((each) => includes(each, value));
  if (typeof right === 'string' && right.startsWith('@')) return undefined;
  if (typeof right === 'string' && right.endsWith('*')) return String(value).startsWith(right.slice(0, -1));
  if (!isObject(right)) return right === value;
  if (right.set) return includes(right.set, value);
  const [low, high] = Array.isArray(right.range) ? right.range : [];
  if (typeof low !== 'number' || typeof high !== 'number') return undefined;
  return low <= Number(value) && Number(value) <= high;
}

/** What the first packet of a machine's request has in the field that a rule looks at. */
function fieldOf(left: Json | undefined, { protocol, port, device = '' }: Wanted): string | number | undefined {
  const { meta, payload, ct } = isObject(left) ? left : ({} as JsonObject);
  if (isObject(ct)) return ct.key === 'state' ? 'new' : undefined;
  if (isObject(meta)) return own({ iif: device, iifname: device, l4proto: protocol }, wordOf(meta.key));
  if (!isObject(payload)) return undefined;
  if (payload.field === 'protocol' || payload.field === 'nexthdr') return protocol;
  if (payload.protocol !== protocol && ['tcp', 'udp', 'icmp', 'icmpv6'].includes(wordOf(payload.protocol)))
    return 'another protocol';
  return payload.field === 'dport' ? port : undefined;
}

/** One packet's way from one input chain. */
interface Walk {
  readonly wanted: Wanted;
  rulesOf(chain: string): readonly JsonObject[];
  /** A chain that gives a verdict ends the walk, so one that is reached again has nothing new to say. */
  readonly seen: Set<string>;
  hasDoubt: boolean;
}

/** A rule that may or may not apply makes a later drop unsure, if it would have let the packet in. */
function follow(walk: Walk, chain: string, depth = 0): Verdict | undefined {
  if (depth >= MAX_JUMPS || walk.seen.has(chain)) return undefined;
  walk.seen.add(chain);
  for (const { expr } of walk.rulesOf(chain)) {
    const parts = (Array.isArray(expr) ? expr : [])
      .filter(isObject)
      .filter((part) => !ASIDES.some((aside) => aside in part));
    const last = parts.pop() ?? {};
    const holds = parts.map(({ match }) => {
      const field = isObject(match) ? fieldOf(match.left, walk.wanted) : undefined;
      const isIn = isObject(match) && field !== undefined ? includes(match.right, field) : undefined;
      return isIn === undefined || !isObject(match) ? undefined : isIn !== (match.op === '!=');
    });
    if (holds.includes(false)) continue;
    const drops = 'drop' in last || 'reject' in last || (isObject(last.xt) && last.xt.name === 'REJECT');
    const onward = last.jump ?? last.goto;
    if (holds.includes(undefined) || 'vmap' in last) walk.hasDoubt ||= !drops;
    else if ('accept' in last) return 'accept';
    else if (drops) return 'drop';
    else if ('return' in last) return undefined;
    else if (isObject(onward)) {
      const verdict = follow(walk, wordOf(onward.target), depth + 1);
      if (verdict || last.goto) return verdict;
    }
  }
  return undefined;
}

const placeOf = ({ family, table }: JsonObject, chain: Json | undefined): string =>
  JSON.stringify([family, table, chain]);

/** A packet must pass every input chain. */
function verdictOn(ruleset: readonly Json[], wanted: Wanted): Verdict {
  const family = wanted.service === 'DHCPv6' || wanted.host.includes(':') ? 'ip6' : 'ip';
  const rules = groupBy(objectsIn(ruleset, 'rule'), (rule) => placeOf(rule, rule.chain));
  const verdicts = objectsIn(ruleset, 'chain')
    .filter(
      (chain) => chain.hook === 'input' && chain.type === 'filter' && [family, 'inet'].includes(wordOf(chain.family)),
    )
    .map((chain) => {
      const rulesOf = (name: string): readonly JsonObject[] => rules.get(placeOf(chain, name)) ?? [];
      const walk: Walk = { wanted, rulesOf, seen: new Set(), hasDoubt: false };
      const verdict = follow(walk, wordOf(chain.name)) ?? chain.policy;
      return verdict !== 'drop' ? 'accept' : walk.hasDoubt ? 'unsure' : 'drop';
    });
  return verdicts.includes('drop') ? 'drop' : verdicts.includes('unsure') ? 'unsure' : 'accept';
}

/** `listing` is what `nft -j list ruleset` prints. */
export function judgeFirewall(listing: string, forMachines: readonly Wanted[]): Check[] {
  const ruleset = objectOf(tryParseJson(listing)).nftables;
  if (!Array.isArray(ruleset))
    return [found('warning', 'Its rules were not read: nft printed no list of them in JSON.')];
  const shut = forMachines.flatMap((wanted) => {
    const name = `${wanted.protocol.toUpperCase()} port ${wanted.port} on ${wanted.device}, which machines need for ${wanted.service}`;
    const verdict = verdictOn(ruleset, wanted);
    if (verdict === 'drop') return [found('problem', `It drops ${name}. Open that port.`)];
    return verdict === 'unsure' ? [found('warning', `It may drop ${name}. Look with \`nft list ruleset\`.`)] : [];
  });
  return shut.length > 0 ? shut : [found('ok', 'No rule of nftables keeps machines out.')];
}

export async function checkFirewall(forMachines: readonly Wanted[]): Promise<Check[]> {
  if (forMachines.length === 0) return [];
  return runProgram('nft', ['-j', 'list', 'ruleset']).then(
    (listing) => judgeFirewall(listing, forMachines),
    (error: unknown) => [found('warning', `Its rules were not read, which takes nft and root. ${messageOf(error)}`)],
  );
}
