/** SONiC. A port that is a member of no VLAN passes nothing. */
import { isObject, tryParseJson } from '../../../model/json.ts';
import type { PortState } from '../../../model/vlans.ts';
import type { Dialect } from './dialect.ts';
import { alone, withSbin } from './dialect.ts';

export const sonic: Dialect = {
  read: ({ port }) => withSbin(`ip -o link show dev ${port} && sonic-cfggen -d --var-json VLAN_MEMBER`),

  parse(output, { port }): PortState | undefined {
    const [link = '', ...rest] = output.trim().split('\n');
    const members = tryParseJson(rest.join('\n') || '{}');
    // A member of a PortChannel is in no VLAN itself, and passes traffic all the same.
    if (!/^\d+: /.test(link) || / master (?!Bridge )/.test(link) || !isObject(members)) return undefined;
    const own = Object.entries(members).flatMap(([key, member]) => {
      const [, vlan, name] = /^Vlan(\d+)\|(.*)$/.exec(key) ?? [];
      return vlan && name === port ? [{ vlan, isNative: isObject(member) && member.tagging_mode === 'untagged' }] : [];
    });
    const native = own.find(({ isNative }) => isNative);
    return {
      isOpen: own.length > 0,
      untagged: native && Number(native.vlan),
      tagged: own.filter((each) => each !== native).map(({ vlan }) => vlan),
    };
  },

  close: (ports, asRoot) => [
    alone(
      ports.flatMap(({ port, state: { untagged, tagged } }) =>
        [...(untagged ? [untagged] : []), ...tagged].map((vlan) => `${asRoot}config vlan member del ${vlan} ${port}`),
      ),
    ),
  ],

  open: (ports, asRoot) => [
    alone(
      ports.flatMap(({ port, vlan }) => [
        // It fails if the VLAN is there already. If it is not, so does the next line.
        `${asRoot}config vlan add ${vlan} >/dev/null 2>&1 || true`,
        `${asRoot}config vlan member add -u ${vlan} ${port}`,
      ]),
    ),
  ],

  save: (asRoot) => [alone([`${asRoot}config save -y`])],
};
