/** Cumulus Linux: NVUE from version 5, and NCLU before. Both are read back from the kernel, which has the last word. */
import type { PortState } from '../../../model/vlans.ts';
import type { Dialect, SwitchPort } from './dialect.ts';
import { alone, withSbin } from './dialect.ts';

const KERNEL: Pick<Dialect, 'read' | 'parse'> = {
  read: ({ port }) => withSbin(`ip -o link show dev ${port} && bridge vlan show dev ${port}`),
  parse(output, { port }): PortState | undefined {
    const [link = '', ...table] = output.trim().split('\n');
    const flags = /^\d+: \S+ <(.*?)>/.exec(link)?.[1]?.split(',');
    if (!flags) return undefined;
    const rows = table.flatMap((line) => {
      const [, vlan, marks = ''] =
        /^\s+(\d[\d-]*)(.*)/.exec(line.startsWith(port) ? line.slice(port.length) : line) ?? [];
      return vlan ? [{ vlan, isNative: /PVID.*Untagged/.test(marks) }] : [];
    });
    // Such as eth0, a routed uplink, a bond's member or the bridge itself. Taking one down could cut the switch off.
    if (flags.includes('UP') && (rows.length === 0 || !link.includes(' master '))) return undefined;
    const native = rows.find(({ isNative }) => isNative);
    return {
      isOpen: flags.includes('UP'),
      untagged: native && Number(native.vlan),
      tagged: rows.filter((row) => row !== native).map(({ vlan }) => vlan),
    };
  },
};

/** Whatever an earlier attempt left uncommitted is dropped first. */
const nvueChange = (lines: readonly string[]): string =>
  alone(['nv config detach >/dev/null 2>&1 || true', ...lines, 'nv config apply --assume-yes']);

export const nvue: Dialect = {
  ...KERNEL,
  close: (ports) => [nvueChange(ports.map(({ port }) => `nv set interface ${port} link state down`))],
  open: (ports) => [
    nvueChange(
      ports.flatMap(({ port, vlan }) => [
        `nv set bridge domain br_default vlan ${vlan}`,
        `nv unset interface ${port} bridge domain br_default untagged`,
        `nv unset interface ${port} bridge domain br_default vlan`,
        `nv set interface ${port} bridge domain br_default access ${vlan}`,
      ]),
    ),
    nvueChange(ports.map(({ port }) => `nv set interface ${port} link state up`)),
  ],
  save: () => [alone(['nv config save'])],
};

const ncluChange = (lines: readonly string[]): string =>
  alone(['net abort >/dev/null 2>&1 || true', ...lines, 'net commit']);

const named = ({ port, isBond }: SwitchPort): string => `${isBond ? 'bond' : 'interface'} ${port}`;

export const nclu: Dialect = {
  ...KERNEL,
  close: (ports) => [ncluChange(ports.map((each) => `net add ${named(each)} link down`))],
  open: (ports) => [
    ncluChange(
      ports.flatMap((each) => [
        `net add vlan ${each.vlan}`,
        ...['vids', 'pvid'].map((key) => `net del ${named(each)} bridge ${key} >/dev/null 2>&1 || true`),
        `net add ${named(each)} bridge access ${each.vlan}`,
      ]),
    ),
    ncluChange(ports.map((each) => `net del ${named(each)} link down`)),
  ],
  // A commit writes the file that the switch starts from.
  save: () => [],
};
