/** Open vSwitch. Each command is one transaction, which is on disk and in force when it returns. */
import type { PortState } from '../../../model/vlans.ts';
import type { Dialect } from './dialect.ts';

/** No frame may carry this VLAN. Closed ports are protected too, which keeps them from each other. */
const DEAD_VLAN = 4095;

const setAll = (asRoot: string, ports: readonly { readonly port: string; readonly vlan: number }[]): string[] => [
  [
    `${asRoot}ovs-vsctl`,
    ...ports.map(
      ({ port, vlan }) => `set port ${port} vlan_mode=access tag=${vlan} 'trunks=[]' protected=${vlan === DEAD_VLAN}`,
    ),
  ].join(' -- '),
];

export const ovs: Dialect = {
  read: ({ port }, asRoot) => `${asRoot}ovs-vsctl get port ${port} vlan_mode tag trunks protected`,

  parse(output): PortState | undefined {
    const [mode, tag, trunks = '', isProtected] = output.trim().split('\n');
    if (!isProtected) return undefined;
    const untagged = mode === 'trunk' ? undefined : Number(tag) || undefined;
    const isAccess = untagged !== undefined && (mode === 'access' || mode === '[]');
    return {
      isOpen: !(isAccess && untagged === DEAD_VLAN && isProtected === 'true'),
      untagged,
      tagged: isAccess ? [] : [trunks.slice(1, -1) || 'all'],
    };
  },

  close: (ports, asRoot) =>
    setAll(
      asRoot,
      ports.map(({ port }) => ({ port, vlan: DEAD_VLAN })),
    ),
  open: (ports, asRoot) => setAll(asRoot, ports),
  save: () => [],
};
