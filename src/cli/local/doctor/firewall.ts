/** Whether nftables lets machines in. It reads the rules that firewalld, ufw and iptables-nft write too. */
import type { Json, JsonObject } from '../../../model/json.ts';
import { isObject } from '../../../model/json.ts';
import { messageOf } from '../../../model/problem.ts';
import { runProgram } from '../../../platform/process.ts';
import type { Check } from './check.ts';
import { checker } from './check.ts';
import type { Wanted } from './ports.ts';

type Verdict = 'accept' | 'drop' | 'unsure';

const MAX_JUMPS = 16;
/** They say nothing on whether a packet passes. */
const ASIDES = ['counter', 'log', 'comment'];

const objectsIn = (items: readonly Json[], kind: string): JsonObject[] =>
  items.flatMap((item) => (isObject(item) && isObject(item[kind]) ? [item[kind]] : []));

/** `undefined` for a form that is not read here, such as a named set. */
function includes(right: Json | undefined, value: string | number): boolean | undefined {
  if (Array.isArray(right)) return right.some((each) => includes(each, value));
  if (typeof right === 'string' && right.startsWith('@')) return undefined;
  if (typeof right === 'string' && right.endsWith('*')) return String(value).startsWith(right.slice(0, -1));
  if (!isObject(right)) return right === value;
  if (right.set) return includes(right.set, value);
  const [low, high] = Array.isArray(right.range) ? right.range : [];
  return low === undefined ? undefined : Number(low) <= Number(value) && Number(value) <= Number(high);
}

/** What the first packet of a machine's request has in the field that a rule looks at. */
function fieldOf(left: Json | undefined, { protocol, port, device = '' }: Wanted): string | number | undefined {
  const { meta, payload, ct } = isObject(left) ? left : ({} as JsonObject);
  if (isObject(ct)) return ct.key === 'state' ? 'new' : undefined;
  if (isObject(meta))
    return ({ iif: device, iifname: device, l4proto: protocol } as Record<string, string>)[String(meta.key)];
  if (!isObject(payload)) return undefined;
  if (payload.field === 'protocol' || payload.field === 'nexthdr') return protocol;
  if (payload.protocol !== protocol && ['tcp', 'udp', 'icmp', 'icmpv6'].includes(String(payload.protocol)))
    return 'another protocol';
  return payload.field === 'dport' ? port : undefined;
}

/** A rule that may or may not apply makes a later drop unsure, if it would have let the packet in. */
function follow(
  rules: readonly JsonObject[],
  chain: Json | undefined,
  wanted: Wanted,
  doubt: { any: boolean },
  depth = 0,
): Verdict | undefined {
  for (const { expr } of depth < MAX_JUMPS ? rules.filter((rule) => rule.chain === chain) : []) {
    const parts = (Array.isArray(expr) ? expr : [])
      .filter(isObject)
      .filter((part) => !ASIDES.some((aside) => aside in part));
    const last = parts.pop() ?? {};
    const holds = parts.map(({ match }) => {
      const field = isObject(match) ? fieldOf(match.left, wanted) : undefined;
      const isIn = isObject(match) && field !== undefined ? includes(match.right, field) : undefined;
      return isIn === undefined || !isObject(match) ? undefined : isIn !== (match.op === '!=');
    });
    if (holds.includes(false)) continue;
    const drops = 'drop' in last || 'reject' in last || (isObject(last.xt) && last.xt.name === 'REJECT');
    const onward = last.jump ?? last.goto;
    if (holds.includes(undefined) || 'vmap' in last) doubt.any ||= !drops;
    else if ('accept' in last) return 'accept';
    else if (drops) return 'drop';
    else if ('return' in last) return undefined;
    else if (isObject(onward)) {
      const verdict = follow(rules, onward.target, wanted, doubt, depth + 1);
      if (verdict || last.goto) return verdict;
    }
  }
  return undefined;
}

/** `ruleset` is what `nft -j list ruleset` lists. A packet must pass every input chain. */
function verdictOn(ruleset: readonly Json[], wanted: Wanted): Verdict {
  const family = wanted.service === 'DHCPv6' || wanted.host.includes(':') ? 'ip6' : 'ip';
  const verdicts = objectsIn(ruleset, 'chain')
    .filter(
      (chain) => chain.hook === 'input' && chain.type === 'filter' && [family, 'inet'].includes(String(chain.family)),
    )
    .map((chain) => {
      const rules = objectsIn(ruleset, 'rule').filter(
        (rule) => rule.table === chain.table && rule.family === chain.family,
      );
      const doubt = { any: false };
      const verdict = follow(rules, chain.name, wanted, doubt) ?? chain.policy;
      return verdict !== 'drop' ? 'accept' : doubt.any ? 'unsure' : 'drop';
    });
  return verdicts.includes('drop') ? 'drop' : verdicts.includes('unsure') ? 'unsure' : 'accept';
}

export async function checkFirewall(forMachines: readonly Wanted[]): Promise<Check[]> {
  const found = checker('Firewall');
  if (forMachines.length === 0) return [];
  let ruleset: Json[];
  try {
    ruleset = JSON.parse(await runProgram('nft', ['-j', 'list', 'ruleset'])).nftables;
  } catch (error) {
    return [found('warning', `Its rules were not read, which takes nft and root. ${messageOf(error)}`)];
  }
  const shut = forMachines.flatMap((wanted) => {
    const name = `${wanted.protocol.toUpperCase()} port ${wanted.port} on ${wanted.device}, which machines need for ${wanted.service}`;
    const verdict = verdictOn(ruleset, wanted);
    if (verdict === 'drop') return [found('problem', `It drops ${name}. Open that port.`)];
    return verdict === 'unsure' ? [found('warning', `It may drop ${name}. Look with \`nft list ruleset\`.`)] : [];
  });
  return shut.length > 0 ? shut : [found('ok', 'No rule of nftables keeps machines out.')];
}
