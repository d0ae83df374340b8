/** Arista EOS. It goes on after a line that fails, so a port is opened by a command of its own. */
import type { PortState } from '../../../model/vlans.ts';
import type { Dialect } from './dialect.ts';

const configure = (lines: readonly string[]): string => ['enable', 'configure', ...lines, 'end'].join('\n');

export const arista: Dialect = {
  read: ({ port }) => `enable\nshow running-config interfaces ${port}`,

  parse(output): PortState | undefined {
    const lines = output.split('\n').map((line) => line.trim());
    const after = (start: string): string[] =>
      lines.flatMap((line) => (line.startsWith(start) ? line.slice(start.length).trim() : []));
    // A name such as Ethernet1-48 is a range.
    if (after('interface ').length !== 1 || after('channel-group').length > 0 || lines.includes('no switchport'))
      return undefined;
    // Management1, Vlan10 and Loopback0 are not switched either, and do not say so.
    if (!/^(Et|Po)/.test(after('interface ')[0] ?? '')) return undefined;
    const isOpen = !lines.includes('shutdown');
    const [mode = 'access'] = after('switchport mode');
    if (mode === 'access') return { isOpen, untagged: Number(after('switchport access vlan')[0] ?? 1), tagged: [] };
    return {
      isOpen,
      untagged: Number(after('switchport trunk native vlan')[0] ?? 1) || undefined,
      tagged: [after('switchport trunk allowed vlan')[0] ?? 'all'],
    };
  },

  close: (ports) => [configure(ports.flatMap(({ port }) => [`interface ${port}`, 'shutdown']))],

  open: (ports) => [
    ...ports.map(({ port, vlan }) =>
      configure([`vlan ${vlan}`, `interface ${port}`, 'switchport mode access', `switchport access vlan ${vlan}`]),
    ),
    ...ports.map(({ port }) => configure([`interface ${port}`, 'no shutdown'])),
  ],

  save: () => ['enable\ncopy running-config startup-config'],
};
