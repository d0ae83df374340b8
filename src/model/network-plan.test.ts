import { expect, test } from 'vitest';
import { planNetwork } from './network-plan.ts';

const NICS = { '52:54:00:00:00:0a': 'eno1', '52:54:00:00:00:0b': 'eno2' };
const [A, B] = Object.keys(NICS);
const nic = (id, mac) => ({ id, type: 'phy', ethernet_mac_address: mac });

function planned(data) {
  const { changes, problems } = planNetwork(data, (mac) => NICS[mac]);
  return [...changes.map((change) => Object.values(change).flat().join(' ')), ...problems];
}

test('a VLAN on a bond is raised from the bottom up, and each link only once', () => {
  const links = [
    { id: 'v', type: 'vlan', vlan_link: 'bond', vlan_id: 20, vlan_mac_address: A },
    { id: 'bond', type: 'bond', ethernet_mac_address: A, bond_mode: '802.1ad', bond_links: ['a', 'b'], mtu: 9000 },
    nic('a', A.toUpperCase()),
    nic('b', B),
  ];
  const routes = [{ network: '0.0.0.0', netmask: '0.0.0.0', gateway: '192.0.2.1' }];
  const networks = [
    { id: '4', link: 'v', type: 'ipv4', ip_address: '192.0.2.9', netmask: '255.255.255.192', routes },
    { id: '6', link: 'v', type: 'ipv6', ip_address: '2001:db8::9', netmask: 'ffff:ffff:ffff:ff00::' },
    { id: 'leased', link: 'bond', type: 'ipv4_dhcp' },
  ];
  expect(planned({ links, networks, services: [{ type: 'dns', address: '192.0.2.2' }] })).toEqual([
    'link add bond-1 type bond',
    '/sys/class/net/bond-1/bonding/mode 802.3ad',
    '/sys/class/net/bond-1/bonding/miimon 100',
    `link set bond-1 address ${A}`,
    ...['eno1', 'eno2'].flatMap((name) => [`link set ${name} down`, `link set ${name} master bond-1`]),
    'link set bond-1 mtu 9000',
    'link set bond-1 up',
    'link add link bond-1 name vlan-0 type vlan id 20',
    `link set vlan-0 address ${A}`,
    'link set vlan-0 up',
    'address add 192.0.2.9/26 dev vlan-0',
    'route add 0.0.0.0/0 via 192.0.2.1 dev vlan-0',
    'address add 2001:db8::9/56 dev vlan-0',
    'bond-1',
    '/etc/resolv.conf nameserver 192.0.2.2\n',
  ]);
});

test.each([
  [[], {}, 'there is no link "x"'],
  [[nic('x', '52:54:00:00:00:ff')], {}, 'no NIC has the MAC 52:54:00:00:00:ff'],
  [[nic('x', A)], { type: 'ipv4', ip_address: '192.0.2.9' }, 'a static network needs ip_address and netmask'],
  [[{ id: 'x', type: 'vlan', vlan_link: 'x' }], {}, 'the VLAN "x" lies on another VLAN'],
  [[{ id: 'x', type: 'bond', bond_links: ['x'] }], {}, 'the link "x" is in a bond, but is not a NIC'],
])('a network that cannot be set up costs only itself: %#', (links, network, reason) => {
  const networks = [
    { id: 'bad', link: 'x', type: 'ipv4_dhcp', ...network },
    { id: 'good', link: 'b', type: 'ipv6_slaac' },
  ];
  expect(planned({ links: [...links, nic('b', B)], networks })).toEqual([
    'link set eno2 up',
    `The network "bad" cannot be set up: ${reason}.`,
  ]);
});
