/** Readers of what sets a site up, past its INI or YAML: settings, networks, and the short values in them. */
import { ok, deepStrictEqual as same } from 'node:assert';
import { parseIni } from '../../../src/formats/ini.ts';
import { parseVersion } from '../../../src/formats/kickstart/versions.ts';
import { parseArchitecture } from '../../../src/model/architecture.ts';
import { parseGrant } from '../../../src/model/caller.ts';
import { parseDomain } from '../../../src/model/domain.ts';
import { parseNetwork } from '../../../src/model/inspection/networks.ts';
import { tryParseJson } from '../../../src/model/json.ts';
import { grubWords, kernelParams } from '../../../src/model/kernel-params.ts';
import { problemsOf } from '../../../src/model/problem.ts';
import { parseUuid } from '../../../src/model/uuid.ts';
import { Findings } from '../../../src/networking/findings.ts';
import { readMantaNet } from '../../../src/networking/manta-net.ts';
import { readTopology } from '../../../src/networking/topology-input.ts';
import { splitHostPort } from '../../../src/platform/hosts.ts';
import { resolveSettings } from '../../../src/platform/settings-sources.ts';
import { expand } from '../../../src/platform/settings-variables.ts';
import { parseFingerprint } from '../../../src/protocols/redfish/trust.ts';
import { checked, text } from './texts.ts';

const VARIABLES = `[DEFAULT]
a = $b:\${c}/\${api.d} $$5 \\$6
b = $c$c
c = \${api.e}
[api]
d = $e $b
e = x
`;
const SETTINGS = `[DEFAULT]
my_ip = 192.0.2.1
[api]
port = 6385
public_endpoint = https://$my_ip:$port/
[auth]
user_roles = ana:reader, ben:member@blue
[dns]
zone = fleet.example
[oidc]
issuer = https://login.example/realm
role_map = urn:viewers:reader
[subnet:a]
cidr = 192.0.2.0/24
range = 192.0.2.10-192.0.2.20
router = $my_ip
[client:acme]
vendor_class = Acme*
`;

const UUID = '11111111-2222-4333-8444-555555555555';
const addressing = (n) => ({ subnet: `10.${n}.8.0/24`, range: `10.${n}.8.10-10.${n}.8.250`, gateway: `10.${n}.8.1` });
const TOPOLOGY = {
  zones: ['a', 'b'],
  networks: { manta: { zones: { a: { vlan: 301, ipv4: addressing(1) }, b: { vlan: 302, ipv4: addressing(2) } } } },
  roles: { storage: { networks: ['manta'], services: ['minio'] } },
};
const block = (name, n) => ({
  ...{ network: name, nic_tag: name },
  a: { subnet: `10.1.${n}.0/24`, gateway: `10.1.${n}.1`, vlan_id: n, start: `10.1.${n}.5`, end: `10.1.${n}.9` },
});
const MANTA_NET = {
  ...{ this_az: 'a', azs: ['a'], manta_nodes: [UUID], admin: block('admin', 0), manta: block('manta', 8) },
  nic_mappings: { [UUID]: { manta: { mac: '52:54:00:00:00:01' } } },
};

/** These refuse by listing problems. */
const networks = (read, sample) => ({
  samples: [JSON.stringify(sample)],
  read(bytes) {
    const found = new Findings();
    const value = read(tryParseJson(String(bytes)), found);
    return found.problems.length > 0 ? undefined : value;
  },
  cost: 2,
});

export const SETUPS = {
  'variables of settings': checked(
    text((source) => {
      const entries = parseIni(source, 'f');
      const lookUp = (section, key) => entries.findLast((each) => each.section === section && each.key === key);
      return entries.map((entry) => expand(entry, entry.section, lookUp, 'It'));
    }),
    {
      samples: [VARIABLES],
      throws: true,
      check(values) {
        const escaped = (value) => ({ value: value.replace(/\$/g, '$$$$') });
        // A backslash before a dollar sign is an escape itself.
        for (const value of values.filter((each) => !each.includes('\\$')))
          same(
            expand(escaped(value), '', () => undefined, 'It'),
            value,
          );
      },
    },
  ),
  settings: {
    samples: [SETTINGS],
    read: text((source) =>
      resolveSettings(parseIni(source, 'f').map((entry) => ({ ...entry, origin: 'f', expands: true }))),
    ),
    throws: true,
    cost: 10,
  },
  topology: networks(readTopology, TOPOLOGY),
  'file of manta-net.sh': networks(readMantaNet, MANTA_NET),
  'short values': checked(
    text((source) => ({
      canonical: [parseUuid, parseDomain, parseFingerprint, parseArchitecture].map((read) => [read, read(source)]),
      params: kernelParams.safeParse(source).data,
      others: [parseGrant(source), splitHostPort(source), parseNetwork(source)?.('192.0.2.1')],
      version: problemsOf(() => parseVersion(source)),
    })),
    {
      samples: [
        ...[UUID, 'Fleet.Example.', `SHA256 Fingerprint=${'ab:'.repeat(31)}ab`, 'aarch64', 'admin+reader@blue'],
        ...['[2001:db8::1]:6385', '[fe80::1%eth0]/64', 'RHEL9.2', 'console=ttyS0 a="b c"'],
      ],
      check({ canonical, params }) {
        for (const [read, value] of canonical) if (value) same(read(value), value);
        if (params) ok(!/[\n"]/.test(grubWords(params)));
      },
    },
  ),
};
