import { expect, test } from 'vitest';
import { announcedVlans, vlansFor } from './vlans.ts';

test.each([
  ['eth0.100,eth1.200,eth0.300', [100, 300], false],
  ['52:54:00:00:00:0A.7', [7], false],
  ['eth0', [], true],
  ['eth1,ALL', [], true],
  ['eth1,eth0.0,eth0.4095,eth0.x,,', [], false],
])('ipa-enable-vlan-interfaces=%s', (value, ids, announced) => {
  const nic = { name: 'eth0', mac: '52:54:00:00:00:0a' };
  expect(vlansFor(`quiet ipa-enable-vlan-interfaces=${value}\n`, nic)).toEqual({ ids, announced });
});

test("a switch's VLAN names count, and its port's untagged VLAN does not", () => {
  const [named, untagged, cut] = ['0080c20300640161', '0080c2010005', '0080c203'];
  expect(announcedVlans([named, untagged, cut].map((hex) => [127, hex]))).toEqual([100]);
});
