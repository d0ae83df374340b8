import { describe, expect, test } from 'vitest';
import { parseBridgeFdb, parseLldpctl, parseMacColumns } from '../formats/mac-tables.ts';
import { portsMeant } from '../model/switch-ports.ts';
import { Survey } from './survey.ts';

test.each([
  ['10', 'swp1 swp10 swp110 vlan10 bond10 swp1.10 swp2s10', 'swp10'],
  ['10', 'Gi1/0/10 Vl10 Po10 Port-channel10 StackSub-St1-10', 'Gi1/0/10'],
  ['10', 'Gi1/0/10 Gi2/0/10', 'Gi1/0/10 Gi2/0/10'],
  ['2/0/10', 'Gi1/0/10 Gi2/0/10 Gi12/0/10', 'Gi2/0/10'],
  ['1', 'eth1 swp1 lo1', 'swp1'],
  ['1', 'Port1 Po1', 'Port1'],
  ['1', '1 A1', '1'],
  ['BOND1', 'bond1 swp1', 'bond1'],
  ['1s2', 'swp1s2 swp11s2', 'swp1s2'],
])('port %s among %s is %s', (name, ports, meant) => {
  expect(portsMeant(name, ports.split(' ')).join(' ')).toBe(meant);
});

const ports = ['swp1', 'swp2', 'swp3', 'swp48'];
/** From `{ swp1: 'a b' }`. Letters stand for MACs. */
const view = (seen, heard = {}, names = ports) => ({
  ports: names,
  learned: Object.entries(seen).flatMap(([port, macs]) => macs.split(' ').map((mac) => ({ mac, port }))),
  neighbours: Object.entries(heard).map(([port, mac]) => ({ port, macs: [mac], name: null })),
});

function locate(readings, { plan = 'leaf core 1', switches = {}, peers = '' } = {}) {
  const planned = plan.split(', ').map((each) => {
    const [label, name, port] = each.split(' ');
    return { label, cable: { switch: name, port } };
  });
  const names = Object.keys({ ...readings, ...switches });
  const all = names.map((name) => ({ name, mac: null, uplinks: [], ...switches[name] }));
  const found = new Survey(new Map(Object.entries(readings)), planned, all, 3).locate('x', new Set(peers.split(' ')));
  return found.reason ?? found.planned.label;
}

describe('a MAC is matched', () => {
  const chain = { plan: 'mid core 1, leaf mid 2' };
  test.each([
    ['on its planned port', { core: view({ swp1: 'x' }) }],
    ["beside its BMC's", { core: view({ swp1: 'x b' }) }],
    ['by LLDP alone', { core: view({}, { swp1: 'x' }) }],
    ['though a data port hears its chassis too', { core: view({ swp1: 'x' }, { swp2: 'x' }) }],
    ['on a crowded port where LLDP names it', { core: view({ swp1: 'x a b c' }, { swp1: 'x' }) }],
    ['though another switch sees it too', { core: view({ swp1: 'x' }), other: view({ swp48: 'x' }) }],
    ['though another switch is silent', { core: view({ swp1: 'x' }), other: { fault: 'No answer.' } }],
    ['past a listed uplink', { core: view({ swp1: 'x', swp48: 'x' }) }, { switches: { core: { uplinks: ['48'] } } }],
    ['past a crowded port', { core: view({ swp1: 'x', swp48: 'x a b c' }) }],
    ['behind the switch that is planned on a port', { core: view({ swp1: 'x' }), mid: view({ swp2: 'x' }) }, chain],
  ])('%s', (_, readings, options) => {
    expect(locate(readings, options)).toBe('leaf');
  });
});

describe('a miss says why', () => {
  test.each([
    [{ core: view({ swp1: 'x', swp2: 'x' }) }, {}, 'It is seen on several ports: core port swp1, core port swp2.'],
    [{ core: view({ swp1: 'x' }), b: view({ swp1: 'x' }) }, { plan: 'leaf core 1, twig b 1' }, 'several ports'],
    [{ core: view({ swp3: 'x' }) }, {}, 'It is on core port swp3, where nothing of its kind is planned.'],
    [{ core: view({ swp3: 'x' }) }, { plan: 'leaf core eth3' }, 'core port eth3, and that switch shows no such port'],
    [{ core: view({ 'Gi1/0/1': 'x' }, {}, ['Gi1/0/1', 'Gi2/0/1']) }, {}, 'which may be Gi1/0/1 or Gi2/0/1'],
    [{ core: view({ swp1: 'x' }) }, { plan: 'leaf core 1, twig core swp1' }, 'both leaf and twig are planned'],
    [{ core: view({ swp1: 'x y' }) }, { peers: 'x y' }, 'It shares core port swp1 with y, which is asking too.'],
    [
      { core: view({ swp1: 'x m' }) },
      { switches: { old: { mac: 'm' } } },
      'uplinks: core port swp1 (switch old is on it)',
    ],
    [{ core: view({ swp1: 'y' }) }, {}, 'Its MAC is not in the forwarding table of core.'],
    [{ core: { fault: 'No answer.' } }, {}, 'Switch core cannot be read: No answer.'],
  ])('%#', (readings, options, why) => {
    expect(locate(readings, options)).toContain(why);
  });
});

describe('tables that switches print', () => {
  const mac = '8c:ea:1b:e8:78:c0';
  test('Linux, old and new', () => {
    const text = `${mac} dev swp18 vlan 1 master br_default \r
${mac} dev swp7 master bridge
44:38:39:00:00:11 dev swp18 master br_default permanent
44:38:39:00:00:12 dev vxlan48 dst 192.0.2.3 src_vni 10 self extern_learn`;
    expect(parseBridgeFdb(text)).toEqual([
      { mac, port: 'swp18', vlan: 1 },
      { mac, port: 'swp7' },
    ]);
  });

  test('SONiC and Arista', () => {
    const text = `  No.    Vlan  MacAddress         Port        Type
    1    1000  8C:EA:1B:E8:78:C0  Ethernet20  Dynamic
  10    8cea.1be8.78c0    DYNAMIC     Et7/1      1       0:00:12 ago
Total number of entries 2`;
    expect(parseMacColumns(text).map(({ port, vlan }) => `${port} ${vlan}`)).toEqual(['Ethernet20 1000', 'Et7/1 10']);
  });

  test('lldpctl', () => {
    const text = `lldp.swp1.via=LLDP\nlldp.swp1.chassis.mac=${mac}\nlldp.swp1.chassis.name=leaf\nlldp.swp1.port.ifname=eth0`;
    expect(parseLldpctl(text)).toEqual([{ port: 'swp1', macs: [mac], name: 'leaf' }]);
  });
});
