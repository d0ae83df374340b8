/** Readers of what the programs of a host, a ramdisk or a switch print, and of what a BMC or an image describes itself with. */
import { ok, deepStrictEqual as same } from 'node:assert';
import { ataSecurity } from '../../../src/agent/clean/ata.ts';
import { mountedOn, withEsp } from '../../../src/agent/deploy/fstab.ts';
import { parseEntries } from '../../../src/agent/deploy/uefi-entries.ts';
import { chooseLoader } from '../../../src/agent/deploy/uefi-loader.ts';
import { describeBmc } from '../../../src/agent/inventory/bmc.ts';
import { parseScan } from '../../../src/agent/raid/arrays.ts';
import { readController } from '../../../src/agent/raid/storcli.ts';
import { judgeFirewall } from '../../../src/cli/local/doctor/firewall.ts';
import { arista } from '../../../src/drivers/network/dialects/arista.ts';
import { nvue } from '../../../src/drivers/network/dialects/cumulus.ts';
import { ovs } from '../../../src/drivers/network/dialects/ovs.ts';
import { sonic } from '../../../src/drivers/network/dialects/sonic.ts';
import { tryParseJson } from '../../../src/model/json.ts';
import { describeState, isOn } from '../../../src/model/vlans.ts';
import { describeSettings, parseRegistry } from '../../../src/protocols/redfish/bios-registry.ts';
import { Doc } from '../../../src/protocols/redfish/doc.ts';
import { readBridge } from '../../../src/protocols/snmp/bridge.ts';
import { OID } from '../../../src/protocols/snmp/oids.ts';

const TABLE = { family: 'inet', table: 'f' };
/** As `nft -j list ruleset` prints an input chain that drops. A rule is its chain's name and then its parts. */
export const rulesetOf = (rules) =>
  JSON.stringify({
    nftables: [
      { chain: { ...TABLE, name: 'input', type: 'filter', hook: 'input', policy: 'drop' } },
      ...rules.map(([chain, ...expr]) => ({ rule: { ...TABLE, chain, expr } })),
    ],
  });
export const match = (left, right, op = '==') => ({ match: { op, left, right } });
export const DPORT = { payload: { protocol: 'udp', field: 'dport' } };
export const TFTP = { service: 'TFTP', protocol: 'udp', host: '192.0.2.1', port: 69, device: 'br0' };
const RULESET = rulesetOf([
  ['input', match({ ct: { key: 'state' } }, ['established', 'related'], 'in'), { accept: null }],
  ['input', match({ meta: { key: 'iifname' } }, 'br*'), { counter: {} }, { jump: { target: 'zone' } }],
  ['zone', match(DPORT, '@ports', '!='), { xt: { name: 'REJECT' } }],
  ['zone', match(DPORT, { set: [53, { range: [67, 69] }] }), { goto: { target: 'last' } }],
  ['last', { accept: null }],
]);

const LINK = '3: swp1: <BROADCAST,UP,LOWER_UP> mtu 9216 master Bridge state UP\n';
const GUID = '11111111-2222-4333-8444-555555555555';
/** One answer that serves for each of the commands. */
const STORCLI = {
  'Product Name': 'PERC',
  'PD LIST': [{ 'EID:Slt': '252:0', State: 'Onln', DG: 0, Size: '558.406 GB', Intf: 'SAS', Med: 'HDD' }],
  'VD LIST': [{}],
  'Drive /c0/e252/s0 - Detailed Information': { 'Drive /c0/e252/s0 Device attributes': { SN: ' S1' } },
  '/c0/v0': [{ TYPE: 'RAID10', Size: '1.089 TB' }],
  'PDs for VD 0': [{ 'EID:Slt': '252:0' }],
  'VD0 Properties': { 'SCSI NAA Id': '600605b010cbe110' },
};
const REGISTRY = {
  Attributes: [
    { AttributeName: 'Mode', Type: 'Enumeration', Value: [{ ValueName: 'a', ValueDisplayName: 'A' }] },
    { AttributeName: 'Cores', Type: 'Integer', LowerBound: 1, UpperBound: 8, DefaultValue: 2, ReadOnly: false },
  ],
  Dependencies: [
    { Dependency: { MapToProperty: 'ReadOnly', MapToAttribute: 'Cores', MapFrom: [{ MapFromAttribute: 'Mode' }] } },
  ],
};

/** A row is a column's name, an index and a value. */
const MIBS = `ifName 1001 swp1
dot1dBasePortIfIndex 1 1001
dot1qVlanFdbId 0.10 5
dot1qTpFdbPort 5.82.84.0.0.0.1 1
dot1dTpFdbPort 82.84.0.0.0.2 1
vmVlan 1001 10
lldpLocPortEntry 3.1 swp1
lldpRemEntry 4.0.1.1 4
lldpRemEntry 5.0.1.1 52:54:00:00:00:03
lldpRemEntry 9.0.1.1 n1`;

function walkOf(text) {
  const rows = text.split('\n').map((line) => line.split(' '));
  const typed = (value = '') => (/^-?\d+$/.test(value) ? Number(value) : Buffer.from(value));
  return async (oid) =>
    new Map(rows.filter(([name]) => OID[name] === oid).map(([, index = '', value]) => [index, typed(value)]));
}

/** A stand-in for a machine on which every program prints this. */
const printing = (bytes) => ({ run: async () => String(bytes) });

export const PRINTED = {
  nftables: {
    samples: [RULESET],
    read(bytes) {
      const checks = judgeFirewall(String(bytes), [TFTP]);
      return checks[0].message.includes('were not read') ? undefined : checks;
    },
    check: (checks) => same(checks.length, 1),
  },
  "a switch's port": {
    samples: [
      `${LINK}port vlan-id\nswp1  10 PVID Egress Untagged\n      20-30\n`,
      `${LINK}{"Vlan10|swp1": {"tagging_mode": "untagged"}, "Vlan20|swp1": {}}`,
      'interface Ethernet1\n switchport access vlan 10\n shutdown\n',
      'interface Ethernet1\n switchport mode trunk\n switchport trunk native vlan 5\n switchport trunk allowed vlan 7-9\n',
      'access\n10\n[]\nfalse\n',
    ],
    read(bytes) {
      const states = [nvue, sonic, arista, ovs].flatMap(({ parse }) => parse(String(bytes), { port: 'swp1' }) ?? []);
      return states.length > 0 ? states : undefined;
    },
    check: (states) => states.map((state) => [describeState(state), isOn(state, 10)]),
  },
  storcli: {
    samples: [JSON.stringify({ Controllers: [{ 'Command Status': { Status: 'Success' }, 'Response Data': STORCLI }] })],
    read: (bytes) => readController(printing(bytes), { id: 'c0', program: 'storcli' }),
    throws: true,
    cost: 5,
    check({ drives, volumes }) {
      for (const { bytes } of [...drives, ...volumes]) ok(Number.isFinite(bytes), `A size is ${bytes}.`);
      for (const { unfit } of drives) ok(unfit === null || typeof unfit === 'string');
    },
  },
  'mdadm, efibootmgr and hdparm': {
    samples: [
      'ARRAY /dev/md/0 level=raid1 metadata=1.2 UUID=00000001:00000002:00000003:00000004 name="h:0"\n   devices=/dev/sda1,/dev/sdb1\n',
      `Boot0001* debian\tHD(1,GPT,${GUID},0x800,0x1000)/File(\\a.efi)\nBoot0002  b\tHD(2,MBR,0x1f,0x800,0x10)/File(\\b.efi)\n`,
      'Security: \n\t\tsupported\n\tnot\tenabled\n\t\tfrozen\n\t\tsupported: enhanced erase\nChecksum: correct\n',
    ],
    read: async (bytes) => [
      parseScan(String(bytes)),
      parseEntries(String(bytes)),
      await ataSecurity(printing(bytes), { name: 'disk' }),
    ],
  },
  ipmitool: {
    samples: ['IP Address : 192.0.2.5\nMAC Address : 52:54:00:00:00:01\n Address: 2001:db8::5/64\n Status: active\n'],
    read: (bytes) => describeBmc({ output: printing(bytes).run }),
    check: ({ bmc_mac }) => ok(bmc_mac === null || bmc_mac.length === 17),
  },
  "a switch's MIBs": {
    samples: [MIBS],
    read: (bytes) => readBridge(walkOf(String(bytes))),
    check({ learned, neighbours }) {
      for (const { macs } of neighbours) ok(macs.every(({ length }) => length === 17));
      for (const { mac, port } of learned) ok(mac.length === 17 && port);
    },
  },
  fstab: {
    samples: ['# a\nLABEL="root" / ext4 defaults 0 1\n/dev/disk/by-uuid/1 /boot/efi/ vfat defaults\n'],
    read: String,
    check(fstab) {
      const volumes = [{ content: { uuid: '1' } }, { content: { uuid: 'NEW' } }];
      same(mountedOn(withEsp(fstab, 'NEW'), '/boot/efi', volumes), volumes[1]);
    },
  },
  "shim's list of loaders": {
    samples: ['utf8', 'utf16le'].map((encoding) => Buffer.from('\ufeffa.efi,Debian,quiet,An entry\r\n', encoding)),
    read: (bytes) =>
      chooseLoader([
        { path: 'EFI/d/BOOT.CSV', length: bytes.length, read: async () => bytes },
        { path: 'EFI/d/a.efi' },
      ]),
    check: ({ label }) => ok(/^\P{Cc}{1,61}$/u.test(label)),
  },
  'BIOS registry': {
    samples: [JSON.stringify({ RegistryEntries: REGISTRY })],
    read(bytes) {
      const registry = parseRegistry(new Doc(tryParseJson(String(bytes))));
      return registry.size > 0 ? describeSettings({ Mode: 'A', Cores: null }, registry) : undefined;
    },
    cost: 2,
  },
};
