/** Parsers of text: the files that people write, and what machines send. */
import { ok, deepStrictEqual as same } from 'node:assert';
import { parseCommandLine } from '../../../src/agent/command-line.ts';
import { parseBody } from '../../../src/api/body.ts';
import { parsePolicyFile } from '../../../src/auth/policy/file.ts';
import { parseRule } from '../../../src/auth/policy/language.ts';
import { plainText } from '../../../src/cli/console-text.ts';
import { parseYaml } from '../../../src/cli/hardware/files.ts';
import { HEADINGS, readMachineSheet } from '../../../src/client/machine-sheet.ts';
import { parseRows, parseStructured } from '../../../src/client/networking-files.ts';
import { parseDocuments } from '../../../src/client/site/documents.ts';
import { readSwitchStanzas } from '../../../src/client/switch-stanzas.ts';
import { parseHtpasswd } from '../../../src/formats/htpasswd.ts';
import { parseIni } from '../../../src/formats/ini.ts';
import { applyPatch, patchDocument } from '../../../src/formats/json-patch.ts';
import { planKickstart } from '../../../src/formats/kickstart/storage.ts';
import { validateKickstart } from '../../../src/formats/kickstart/validate.ts';
import { VERSIONS } from '../../../src/formats/kickstart/versions.ts';
import { parseBridgeFdb, parseLldpctl, parseMacColumns } from '../../../src/formats/mac-tables.ts';
import { formatCsv, parseSheet } from '../../../src/formats/sheet.ts';
import { parseSshKeys } from '../../../src/formats/ssh-keys.ts';
import { formatStanzas, parseStanzas } from '../../../src/formats/stanza.ts';
import { guardPrints } from '../../../src/formats/template/prints.ts';
import { fitToKeep } from '../../../src/model/agent-logs.ts';
import { findChecksum, parseChecksum } from '../../../src/model/checksum.ts';
import { parseDiskHints } from '../../../src/model/disk-hints.ts';
import { fill } from '../../../src/model/inspection/template.ts';
import { parseReport } from '../../../src/model/installer.ts';
import { formatCidr, formatIp, parseCidr, parseIp, parseRange } from '../../../src/model/ip.ts';
import { tryParseJson } from '../../../src/model/json.ts';
import { parseMac } from '../../../src/model/mac.ts';
import { parse } from '../../../src/model/parse.ts';
import { NODE_KEYS, selectorOf } from '../../../src/model/selector.ts';
import { parseVlanRanges } from '../../../src/model/vlans.ts';
import { parseBootPath } from '../../../src/netboot/paths.ts';
import { decodeText } from '../../../src/platform/reading.ts';
import { parseKeyFile } from '../../../src/protocols/dns/tsig.ts';
import { parseProgress } from '../../../src/protocols/findme.ts';
import { serviceUrl } from '../../../src/protocols/redfish/client.ts';
import { Doc } from '../../../src/protocols/redfish/doc.ts';
import { KnownHosts } from '../../../src/protocols/ssh/known-hosts.ts';
import type { Target } from './target.ts';

/** As a file is read. */
export const text =
  <Value>(read: (text: string) => Value) =>
  (bytes: Buffer): Value =>
    read(decodeText(bytes).replace(/\r\n?/g, '\n'));

/** Lets `check` know the type of what `read` gives. */
export const checked = <Value>(read: (bytes: Buffer) => Value, rest: Omit<Target<NoInfer<Value>>, 'read'>): Target =>
  ({ read, ...rest }) as Target;

/** A shape: `head`, then as many items as it takes. */
export const many =
  (item: (n: number) => string, head = '', tail = '') =>
  (bytes: number): string => {
    const parts = [head];
    for (let size = head.length; size < bytes; size += parts.at(-1)?.length ?? 0) parts.push(item(parts.length));
    return parts.join('') + tail;
  };
const macOf = (n: number): string => `5254${n.toString(16).padStart(8, '0')}`.replace(/..(?!$)/g, '$&:');

const DIGEST = 'ab'.repeat(32);
const KEY = 'AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB';
const BCRYPT = `$2y$05$${'a'.repeat(53)}`;
const STORAGE = `ignoredisk --only-use=sda,disk/by-id/wwn-*
clearpart --all --disklabel=gpt
part /boot --fstype=ext4 --size=1024 --mkfsoptions="-O ^64bit"
part raid.1 --size=2000 --grow --ondisk=sda
part raid.2 --size=2000 --grow
raid pv.1 --level=1 --device=md0 raid.1 raid.2
volgroup vg pv.1 --pesize=4096
logvol / --vgname=vg --name=root --percent=50
bootloader --append="quiet" --timeout=1
`;
const KICKSTART = `# A comment
url --url='http://mirror.example/os'
network --device=eth0 --bootproto=dhcp --onboot=yes
rootpw --iscrypted "a\\"b"
realm join --one-time-password=x example.org
%include /tmp/more
%packages --nocore
@base --optional
-vim
%end
%post --log=/root/log
echo done
%end
`;
const STANZAS = `[root@mn ~]# lsdef -z
default-node:
  groups=switch
leaf1:
  objtype=node
  nodetype=switch
  mac=52:54:00:00:00:01!leaf1
  usercomment="Row 1"
Object name: leaf2
  snmpversion=3
`;
const SHEET = 'Rack 1\nName,Serial number,BMC MAC,Notes\nn1,"S,1",52:54:00:00:00:01,"a ""b"""\nn2,S2,,\n';
const YAML = `defaults: &usual
  driver: ipmi
  traits: [CUSTOM_A, "CUSTOM_B"]
nodes:
  - <<: *usual
    name: r1-n[01-04]
    serial: 007 # text
    description: |
      two
      lines
  - {name: n5, extra: *usual}
`;
const JSON_TEXT = '{"nodes": [{"name": "n1", "extra": {"a": [1, 2.5e3, null, true, "\\u00e9"]}}]}';

const NODES = many((n) => `- name: n${n}\n  driver: ipmi\n  ports: ["${macOf(n)}"]\n`, 'nodes:\n');

const yaml = (read: (text: string) => unknown, samples = [YAML, JSON_TEXT], usual = NODES): Target => ({
  samples,
  read: text((source) => read(source) ?? null),
  throws: true,
  cost: 10,
  // It throws on a value that holds itself.
  check: (value) => JSON.stringify(value),
  shapes: {
    usual,
    'many keys': many((n) => `key${n}: "@"\n`),
    'many aliases': many(() => '- <<: *a\n', 'a: &a {b: [c]}\nnodes:\n'),
    'many mistakes': many(() => '"a" "b",', 'a: [', ']'),
    'stray brackets': many(() => '}', '{}'),
  },
});

export const TEXTS: Readonly<Record<string, Target>> = {
  kickstart: checked(
    text((source) => validateKickstart(source, VERSIONS[source.length % VERSIONS.length] ?? 'DEVEL')),
    {
      samples: [KICKSTART, STORAGE],
      cost: 5,
      check: ({ errors, warnings }) => {
        for (const { message } of [...errors, ...warnings]) ok(/^\P{Cc}+[.?]$/u.test(message), message);
      },
      usualBytes: 24_000,
      shapes: {
        usual: many((n) => `user --name=u${n} --groups=wheel\n`),
        'many packages': many((n) => `package-${n}\n`, '%packages\n', '%end\n'),
      },
    },
  ),
  'storage layout': checked(
    text((source) => planKickstart(source, undefined)),
    {
      samples: [STORAGE, 'zerombr\nautopart --type=lvm --nohome\n'],
      cost: 10,
      check: ({ commands, problems }) => problems.length > 0 || same(planKickstart(commands, undefined).problems, []),
      usualBytes: 2400,
      shapes: { usual: many((n) => `logvol /v${n} --vgname=vg --name=v${n} --size=100\n`, STORAGE) },
    },
  ),
  template: checked(
    text((source) => ({ before: source, after: guardPrints(source).source })),
    {
      samples: [
        'a {{ node.name | quote }} {# b #}\n{% raw %}{{ c }}{% endraw %}{%- if {"}}": 1} %}{{- d -}}{% endif %}',
      ],
      check: ({ before, after }) => same(after.split('\n').length, before.split('\n').length),
      shapes: { usual: many((n) => `echo {{ p${n} }}\n`) },
    },
  ),
  INI: checked(
    text((source) => parseIni(source, 'f')),
    {
      samples: ['# a\n[DEFAULT] ; b\nkey = "value" # c\nlist: a,\n  b # d\n\n[api]\nport=6385\n'],
      throws: true,
      shapes: {
        usual: many((n) => `key${n} = value\n`, '[a]\n'),
        'one value on many lines': many(() => '  more\n', '[a]\nb = c\n'),
      },
    },
  ),
  stanzas: checked(
    text((source) => parseStanzas(source, 'f')),
    {
      samples: [STANZAS],
      throws: true,
      cost: 2,
      check(stanzas) {
        const bare = (all: typeof stanzas): unknown => all.map(({ name, attributes }) => [name, attributes]);
        // Only the display form, which is not written, can hold such a name.
        if (stanzas.some(({ name }) => /^#|[=:]/.test(name))) return;
        same(bare(parseStanzas(formatStanzas(stanzas), 'f')), bare(stanzas));
      },
      shapes: {
        usual: many((n) => `leaf${n}:\n  objtype=node\n  mac=${macOf(n)}\n`),
        'many defaults for many objects': (bytes) =>
          many((n) => `a${n}=\n`, 'default-node:\n')(bytes / 2) + many((n) => `n${n}:\n`)(bytes / 2),
      },
    },
  ),
  switches: {
    samples: [STANZAS],
    read: text((source) => readSwitchStanzas(source, 'f')),
    throws: true,
    cost: 4,
    shapes: { usual: many((n) => `leaf${n}:\n  nodetype=switch\n  mac=${macOf(n)}\n`) },
  },
  sheet: checked(
    text((source) => parseSheet(source, 'f', HEADINGS)),
    {
      samples: [SHEET, "name;serial\n'=n1;S1\n", 'name\tport\nn1\tswp1\n'],
      throws: true,
      cost: 20,
      check({ rows }) {
        const columns = Object.keys(HEADINGS) as (keyof typeof HEADINGS)[];
        const saved = formatCsv([columns, ...rows.map(({ cells }) => columns.map((column) => cells[column] ?? ''))]);
        const trimmed = (all: typeof rows = []): unknown =>
          all.map(({ cells }) =>
            Object.entries(cells)
              .map(([column, cell]) => [column, cell.trim()])
              .sort(),
          );
        same(trimmed(parseSheet(saved, 'f', HEADINGS)?.rows), trimmed(rows));
      },
      shapes: {
        usual: many((n) => `n${n},S${n},${macOf(n)}\n`, 'name,serial,bmc mac\n'),
        'a wide header over many rows': (bytes) =>
          many(() => ',', 'name', '\n')(bytes / 100) + many((n) => `n${n}\n`)(bytes),
      },
    },
  ),
  machines: {
    samples: [SHEET],
    read: text((source) => readMachineSheet(source, 'f', {})),
    throws: true,
    cost: 20,
    shapes: { usual: many((n) => `n${n},S${n},${macOf(n)}\n`, 'name,serial,bmc mac\n') },
  },
  'list of servers': {
    samples: ['n1 eth0 # a\nn2,eth1\n', 'Tag;NIC;Server\nadmin;"eth0";n1\n'],
    read: text((source) => parseRows(source, 'f', ['server', 'NIC'])),
    throws: true,
    cost: 3,
    shapes: { usual: many((n) => `n${n},${macOf(n)}\n`, 'server,nic\n') },
  },
  'site file': yaml((source) => parseDocuments(source, 'f').map(({ value, lineOf }) => [value, lineOf(['nodes', 0])])),
  'topology file': yaml((source) => parseStructured(source, 'f')),
  'profile file': yaml((source) => parseYaml(source, 'f')),
  'policy file': yaml(
    (source) => parsePolicyFile(source, 'f'),
    ['a: &a "role:admin or rule:b"\nb: [["role:x", "@"], "!"]\nc: *a\n'],
    many((n) => `rule${n}: "role:admin or project_id:%(node.owner)s"\n`),
  ),
  'policy rule': {
    samples: ["(role:admin and not project_id:%(node.owner)s) or 'a':%(b)s or @"],
    read: text(parseRule),
    throws: true,
    shapes: { usual: many((n) => ` or role:r${n}`, '@') },
  },
  'checksum file': checked(
    text((source) => findChecksum(source, 'http://images.example/images/disk.img', 'f')),
    {
      samples: [
        `${DIGEST} *images/disk.img\n\\${'1'.repeat(32)}  ./other\n`,
        `-----BEGIN PGP SIGNED MESSAGE-----\n\n- SHA256 (disk.img) = ${DIGEST}\n-----BEGIN PGP SIGNATURE-----\n`,
      ],
      throws: true,
      check: (found) => same(parseChecksum(found.digest, found.algorithm), found),
      shapes: { usual: many((n) => `${DIGEST}  disk${n}.img\n`, `${DIGEST}  disk.img\n`) },
    },
  ),
  htpasswd: {
    samples: [`# a\nann:${BCRYPT}\nbob:{SHA}x\n`],
    read: text((source) => parseHtpasswd(source, 'f')),
    shapes: { usual: many((n) => `u${n}:${BCRYPT}\n`) },
  },
  'SSH keys': checked(
    text((source) => parseSshKeys(source, 'f')),
    {
      samples: [
        `# a\nfrom="a b" ssh-ed25519 ${KEY} ann\n`,
        `---- BEGIN SSH2 PUBLIC KEY ----\nComment: "a\\\nb"\n${KEY}\n---- END SSH2 PUBLIC KEY ----\n`,
      ],
      throws: true,
      check: (keys) => same(parseSshKeys(keys.join('\n'), 'f'), keys),
      shapes: { usual: many((n) => `ssh-ed25519 ${KEY} u${n}\n`) },
    },
  ),
  known_hosts: {
    samples: [`*.example,!b.example,[h?]:2 ssh-ed25519 ${KEY}\n@revoked * ssh-rsa AAAA\n|1|YQ==|Yg== ssh-rsa AAAA\n`],
    read: text((source) => new KnownHosts(source).keysOf('a-long-name-of-a-host.example', 22)),
    shapes: { usual: many((n) => `h${n} ssh-ed25519 ${KEY}\n`) },
  },
  'DNS key file': {
    samples: ['/* a */ key "k." { // b\n algorithm hmac-sha256; # c\n secret "YWJj//ZA==";\n};\n'],
    usualBytes: 1600,
    read: text((source) => parseKeyFile(source, 'f')),
    throws: true,
  },
  'MAC tables': {
    samples: [
      '52:54:00:00:00:01 dev swp1 vlan 10 master bridge\n  10  5254.0000.0002  DYNAMIC  Et1\n',
      'lldp.swp1.via=LLDP\nlldp.swp1.chassis.mac=52:54:00:00:00:01\nlldp.swp1.chassis.name=n1\n',
    ],
    read: text((source) => [parseBridgeFdb, parseMacColumns, parseLldpctl].map((read) => read(source))),
    cost: 2,
    shapes: { usual: many((n) => `${macOf(n)} dev swp1 vlan 10 master bridge\n`) },
  },
  'request body': checked((bytes) => parseBody(String(bytes), bytes.length % 2 === 0), {
    samples: [JSON_TEXT],
    throws: true,
    check: (body) => same(JSON.stringify(parseBody(JSON.stringify(body))), JSON.stringify(body)),
    shapes: { usual: many((n) => `{"name":"n${n}"},`, '[', '0]') },
  }),
  'JSON patch': {
    samples: [
      '[{"op":"add","path":"/a/-","value":{"b":1}},{"op":"remove","path":"/a/0"},{"op":"replace","path":"/c~1d","value":2}]',
    ],
    read: (bytes) => applyPatch({ a: [1], 'c/d': 1 }, parse(patchDocument, parseBody(String(bytes)), 'patch')),
    throws: true,
    cost: 2,
  },
  'Redfish resource': {
    samples: ['{"Members":[{"@odata.id":"/redfish/v1/Systems/1/"}],"Status":{"Health":"OK"},"Count":"1","On":true}'],
    read(bytes) {
      const doc = new Doc(tryParseJson(String(bytes)));
      const ids = doc.parts('members').map(({ id }) => id);
      return [ids, doc.links('Members'), doc.health, doc.number('Count'), doc.flag('On'), JSON.stringify(doc.json)];
    },
    shapes: {
      usual: many((n) => `{"@odata.id":"/redfish/v1/Systems/${n}"},`, '{"Members":[', '0]}'),
      'closed nesting': (bytes) => `{"On":${'['.repeat(bytes / 2)}${']'.repeat(bytes / 2)}}`,
    },
  },
  'logs and console output': {
    samples: [
      '\x1b[2;1Hboot\r\nGET http://a:b@h/?token=c password="d" $6$saltsaltsaltsaltsaltsalt\n-----BEGIN PRIVATE KEY-----\n',
    ],
    read: (bytes) => fitToKeep([{ name: 'log', text: plainText(String(bytes)) }], ['secret'], 2 ** 21),
    shapes: { usual: many((n) => `[${n}] kernel: eth0 is up\n`) },
  },
  selector: {
    samples: ['r[1-2]-n[01-04,7] leaf* state=active,avail*'],
    read: text((source) => selectorOf(source.split(' '), NODE_KEYS)),
    throws: true,
    cost: 4,
    usualBytes: 50_000,
    shapes: { usual: many((n) => `n${n} `), 'many ranges in a name': many(() => '[1]', 'n[1-1000]') },
  },
  'disk hints': {
    samples: ['{"size":"<range-in> [10 20)","serial":"<or> a <or> b","model":"s!= c","rotational":"no"}'],
    read: (bytes) => parseDiskHints(parseBody(String(bytes)) ?? null, 'hints'),
    throws: true,
  },
  'fields of a rule': {
    samples: ['{{a}} {inventory[cpu][count]!s} {node.name}'],
    read: text((source) =>
      fill(source, { scope: { inventory: { cpu: { count: 2 } }, node: { name: 'n' } }, strict: true }),
    ),
    throws: true,
    shapes: { usual: many(() => '{node.name} ') },
  },
  addresses: checked(
    text((source) => ({
      ...{ ip: parseIp(source), cidr: parseCidr(source), mac: parseMac(source) },
      others: [parseRange(source), parseVlanRanges(source), serviceUrl(source)],
    })),
    {
      samples: [
        '192.0.2.1',
        '2001:db8::ffff:192.0.2.1',
        '2001:db8::/64',
        '192.0.2.0/24',
        '::1-::9',
        '5254.0000.0001',
        '1-9, 20',
      ],
      check({ ip, cidr, mac }) {
        if (ip !== undefined) same(parseIp(formatIp(ip)), ip);
        if (cidr) same(parseCidr(formatCidr(cidr)), cidr);
        if (mac) same(parseMac(mac), mac);
      },
    },
  ),
  'lines from machines': {
    samples: [
      'ipa-api-url=http://192.0.2.1/ BOOTIF=01-52-54-00-00-00-01 ipa-inspection-collectors=lldp ipa-lldp-timeout=5',
      ...['installstatus failed no route', 'Error: no disk', '/boot/52-54-00-00-00-01/x86_64/grub.cfg'],
    ],
    read: text((source) => [parseCommandLine, parseProgress, parseReport, parseBootPath].map((read) => read(source))),
  },
};
