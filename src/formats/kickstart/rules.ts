/** What the table in `syntax.ts` cannot say: how a line's options bear on each other, and on earlier lines. */
import { notAChoice, parseInteger, shown } from './arguments.ts';
import { realmJoin } from './realm.ts';
import type { Rule, Use } from './rule.ts';
import {
  atLeastOne,
  atMostOne,
  between,
  exactlyOne,
  excludes,
  from,
  has,
  hasAny,
  needs,
  onlyIn,
  textOf,
  unique,
  when,
} from './rule.ts';

const EXISTING = ['--useexisting', '--noformat'];
const CACHE = ['--cachesize', '--cachepvs', '--cachemode'];
const CACHE_MODES = ['writeback', 'writethrough'];
const NVDIMM_ACTIONS = ['reconfigure', 'use'];
const MAX_VLAN = 4095;

const isBtrfs = (use: Use): boolean => textOf(use, '--fstype') === 'btrfs';
const isBtrfsScheme = (use: Use): boolean => textOf(use, '--type').toLowerCase() === 'btrfs';
const noBtrfsInRhel = (condition: (use: Use) => unknown): Rule =>
  from('RHEL8', when(condition, 'RHEL has had no Btrfs since RHEL8. Use XFS, on LVM if you need volumes.'));

const KEY_DERIVATION = atMostOne('--pbkdf-time', '--pbkdf-iterations');
const FORMATTING = [excludes(['--mkfsoptions'], '--noformat', '--fsprofile'), KEY_DERIVATION];
const OPAL = [
  needs(['--hw-passphrase'], '--encrypted'),
  when(
    (use) => has(use, '--hw-passphrase') && !textOf(use, '--luks-version').startsWith('luks2-'),
    '--hw-passphrase is for disks that encrypt themselves. Add --luks-version=luks2-hw-opal, or remove it.',
  ),
];

const members =
  (example: string): Rule =>
  (use) => {
    const [exists, hasMembers] = [hasAny(use, ...EXISTING), use.words.length > 1];
    if (exists && hasMembers)
      return `With ${EXISTING.join(' or ')}, ${use.command.name} takes no members. Remove ${shown(use.words[1] ?? '')}.`;
    return !exists && !hasMembers && `${use.command.name} has no members. Name them, such as ${example}.`;
  };

const oneOf = (what: string, value: string, choices: readonly string[]): string | false =>
  !choices.includes(value) && notAChoice(what, value, choices);

const nvdimm: Rule = (use) => {
  const [action = ''] = use.words;
  if (action === 'use') return exactlyOne('--namespace', '--blockdevs')(use);
  return (
    oneOf("nvdimm's action", action, NVDIMM_ACTIONS) ||
    atMostOne('--namespace', '--blockdevs')(use) ||
    (!(has(use, '--namespace') && has(use, '--sectorsize')) &&
      'nvdimm reconfigure needs --namespace and --sectorsize. Give both.')
  );
};

/** NetworkManager read a VLAN's number out of its name. */
function isBadVlanName(name: string): boolean {
  const number = /^(?:vlan|[^.]*\.)(.*)$/s.exec(name)?.[1];
  const vlan = number === undefined ? 0 : (parseInteger(number) ?? -1);
  return vlan < 0 || vlan > MAX_VLAN;
}

export const RULES: Readonly<Record<string, readonly Rule[]>> = {
  autopart: [
    when(isBtrfs, 'autopart does not take --fstype=btrfs. Write --type=btrfs.'),
    when((use) => isBtrfsScheme(use) && has(use, '--fstype'), '--type=btrfs sets the file system. Remove --fstype.'),
    noBtrfsInRhel(isBtrfsScheme),
    atMostOne('--hibernation', '--noswap'),
    KEY_DERIVATION,
    ...OPAL,
  ],
  bootloader: [
    when(
      (use) => textOf(use, '--boot-drive').includes(','),
      '--boot-drive takes one disk. Name the first, and list them all in --driveorder.',
    ),
    atMostOne('--sdboot', '--extlinux'),
  ],
  btrfs: [needs(['--subvol'], '--name'), excludes(['--mkfsoptions'], ...EXISTING)],
  cmdline: [
    when(
      (use) => use.command.name === 'cmdline' && has(use, '--non-interactive'),
      'cmdline never asks, so it has no --non-interactive. Remove that.',
    ),
  ],
  driverdisk: [
    when(
      (use) => use.words.length + Number(has(use, '--source')) + Number(has(use, '--biospart')) !== 1,
      'driverdisk needs one place to read from. Give a partition, --source or --biospart, and only one.',
    ),
  ],
  eula: [when((use) => !has(use, '--agreed'), 'eula needs --agreed. Add it, or remove the line.')],
  harddrive: [
    when(
      ({ options }) => options.has('--partition') === options.has('--biospart'),
      'harddrive needs one partition. Give --partition or --biospart, and not both.',
    ),
  ],
  ignoredisk: [
    (use) => exactlyOne('--drives', '--only-use', ...(use.version === 'RHEL7' ? ['--interactive'] : []))(use),
  ],
  install: [
    when(({ options }) => options.get('--root-device') === '', '--root-device is empty. Name one, or remove it.'),
  ],
  keyboard: [
    when(
      (use) => use.words.length === 0 && !hasAny(use, '--vckeymap', '--xlayouts'),
      'keyboard names no layout. Write keyboard us, or give --vckeymap or --xlayouts.',
    ),
  ],
  logging: [needs(['--port'], '--host')],
  logvol: [
    atLeastOne('--size', '--percent', '--recommended', '--hibernation', ...EXISTING),
    atMostOne('--size', '--percent'),
    between('--percent', 0, 100),
    needs(['--resize'], ...EXISTING),
    needs(['--resize'], '--size'),
    atMostOne('--thin', '--thinpool'),
    needs(['--thin'], '--poolname'),
    needs(['--chunksize', '--metadatasize'], '--thinpool'),
    needs(CACHE, '--cachesize'),
    needs(CACHE, '--cachepvs'),
    excludes(CACHE, '--thin', ...EXISTING),
    (use) => has(use, '--cachemode') && oneOf('--cachemode', textOf(use, '--cachemode'), CACHE_MODES),
    noBtrfsInRhel(isBtrfs),
    ...FORMATTING,
  ],
  method: [() => 'Anaconda cannot read a method line. Use url, liveimg, nfs, harddrive or cdrom instead.'],
  mount: [
    when(
      ({ words: [, mountPoint = ''] }) => !/^(\/|none$)/i.test(mountPoint),
      "mount's second word is not a mount point. Write a path that starts with /, or none.",
    ),
    needs(['--mkfsoptions'], '--reformat'),
  ],
  multipath: [unique('multipath device', (use) => textOf(use, '--device'))],
  network: [
    needs(['--bridgeopts'], '--bridgeslaves'),
    when(
      (use) =>
        has(use, '--bridgeopts') &&
        textOf(use, '--bridgeopts')
          .split(',')
          .some((pair) => !/^[^=]*=[^=]+$/.test(pair)),
      '--bridgeopts takes KEY=VALUE pairs between commas. Write it like --bridgeopts=stp=no,priority=1.',
    ),
    when(
      (use) => has(use, '--bindto') && has(use, '--vlanid') && !has(use, '--bondopts'),
      'A VLAN cannot be bound to a MAC address, unless it is on a bond with --bondopts. Remove --bindto.',
    ),
    needs(['--ipv4-dns-search', '--ipv6-dns-search', '--ipv4-ignore-auto-dns', '--ipv6-ignore-auto-dns'], '--device'),
    onlyIn(
      'RHEL7',
      when(
        (use) => isBadVlanName(textOf(use, '--interfacename')),
        `--interfacename must have a VLAN's number, up to ${MAX_VLAN}, after "vlan" or a dot. Write it like vlan171 or em1.171.`,
      ),
    ),
  ],
  nvdimm: [nvdimm],
  ostreesetup: [
    when(
      (use) => !/^(file|https?):/.test(textOf(use, '--url')),
      'ostreesetup cannot fetch that --url. Use one that starts with file:, http: or https:.',
    ),
  ],
  part: [
    needs(['--resize'], '--onpart'),
    needs(['--resize'], '--size'),
    when(
      (use) => textOf(use, '--fstype') === 'tmpfs' && hasAny(use, '--grow', '--maxsize'),
      'A tmpfs cannot grow. Remove --grow and --maxsize, and give --size.',
    ),
    noBtrfsInRhel((use) => isBtrfs(use) || use.words[0]?.startsWith('btrfs.')),
    ...FORMATTING,
    ...OPAL,
  ],
  raid: [
    members('raid.01 raid.02'),
    when((use) => !hasAny(use, '--level', ...EXISTING), 'A new array needs a level. Add one, such as --level=1.'),
    needs(EXISTING, '--device'),
    noBtrfsInRhel(isBtrfs),
    ...FORMATTING,
  ],
  realm: [(use) => realmJoin(use) || unique('command', () => 'realm')(use)],
  repo: [atMostOne('--baseurl', '--mirrorlist', '--metalink')],
  rescue: [atMostOne('--nomount', '--romount')],
  rhsm: [when((use) => !has(use, '--activation-key'), '--activation-key is empty. Give the key.')],
  rootpw: [when((use) => !use.words[0] && !has(use, '--lock'), 'rootpw has no password. Add one, or --lock.')],
  services: [atLeastOne('--enabled', '--disabled')],
  snapshot: [
    when(({ words: [origin = ''] }) => !/^[^/]+\/[^/]+$/.test(origin), 'snapshot names no volume. Write GROUP/VOLUME.'),
    unique("snapshot's name", (use) => textOf(use, '--name')),
  ],
  timesource: [exactlyOne('--ntp-server', '--ntp-pool', '--ntp-disable')],
  timezone: [
    when(({ command }) => command.words.length === 0, 'timezone names no zone. Add one, such as Europe/Oslo.'),
    atMostOne('--nontp', '--ntpservers'),
  ],
  updates: [
    from(
      'F34 RHEL9',
      when(({ words }) => words.length === 0, 'updates names no image. Add its URL.'),
    ),
  ],
  url: [exactlyOne('--url', '--mirrorlist', '--metalink')],
  volgroup: [
    members('pv.01'),
    between('--reserved-percent', 1, 99),
    between('--reserved-space', 0, Number.POSITIVE_INFINITY),
  ],
  zfcp: [needs(['--wwpn'], '--fcplun'), needs(['--fcplun'], '--wwpn')].map((rule) => from('F37 RHEL9', rule)),
  '%certificate': [atLeastOne('--dir', '--type')],
  '%packages': [excludes(['--default'], '--nocore', '--nobase')],
};

/** A later line of these keeps the values that it does not give again, so rules see the lines together. */
export const CUMULATIVE: readonly string[] = ['harddrive', 'ignoredisk', 'keyboard', 'logging', 'services', 'timezone'];

const mountPoint = unique('mount point', ({ words: [path] }) => (path?.startsWith('/') ? path : undefined));

/** Anaconda parses such lines, and fails later or lets one of them win. */
export const DOUBTS: Readonly<Record<string, readonly Rule[]>> = {
  btrfs: [mountPoint],
  group: [unique('group', (use) => textOf(use, '--name'))],
  logvol: [mountPoint, unique('logical volume', (use) => `${textOf(use, '--vgname')}/${textOf(use, '--name')}`)],
  part: [mountPoint, unique('member', ({ words: [name = ''] }) => /^(pv|raid|btrfs)\..*/.exec(name)?.[0])],
  raid: [mountPoint, unique('RAID device', (use) => textOf(use, '--device'))],
  repo: [unique('repository', (use) => textOf(use, '--name'))],
  user: [unique('user', (use) => textOf(use, '--name'))],
  volgroup: [unique('volume group', ({ words }) => words[0])],
};
