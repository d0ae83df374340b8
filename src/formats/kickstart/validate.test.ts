import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { dialectOf } from './dialect.ts';
import { checkKickstart, MAX_FINDINGS, validateKickstart } from './validate.ts';
import { VERSIONS } from './versions.ts';

const LV = 'logvol / --vgname=g --name=v';
const messagesOf = (text, version = 'DEVEL') => validateKickstart(text, version).errors.map(({ message }) => message);

const SERVER = `text
lang en_US.UTF-8
keyboard us
timezone Europe/Oslo --utc
rootpw --lock
network --device link --bootproto=dhcp --onboot=Yes
bootloader --append="console=ttyS0 quiet"
clearpart --all --initlabel
part raid.1 --size=1 --grow --ondisk=sda
part raid.2 --size=1 --grow --ondisk=sdb
raid pv.1 --level=RAID1 --device=md0 raid.1 raid.2
volgroup system pv.1
logvol / --vgname=system --name=root --percent=100 --fstype=xfs
liveimg --url=http://127.0.0.1/root.tar
%packages --nocore
@core --nodefaults
-plymouth
%end
%post --erroronfail
echo "unbalanced
%end
`;

test.each(VERSIONS)('%s finds nothing in a mirrored server', (version) => {
  expect(checkKickstart(SERVER, version)).toMatchObject({ errors: [], warnings: [], notes: [] });
});

test('resolves aliases and prefixes, and lets the last value win', () => {
  const { statements } = checkKickstart('partition --si 1 --type=xfs /srv --gro --size=2\nnvdimm x\n', 'F41');
  const options = new Map([
    ['--size', '2'],
    ['--fstype', 'xfs'],
    ['--grow', ''],
  ]);
  expect(statements).toEqual([{ name: 'part', line: 1, words: ['/srv'], repeated: ['--size'], options }]);
});

test('reports every error, in the order of the lines', () => {
  const { errors } = validateKickstart('%pre --x\n%end\npart / --size=x --grow=1\nlang "\nrebot\n%post\n', 'RHEL9');
  expect(errors.map(({ line }) => line)).toEqual([1, 3, 3, 4, 5, 6]);
});

describe('says what is wrong and what to do', () => {
  test.each([
    ['rebot', 'Did you mean reboot?'],
    ['constructor', 'There is no command "constructor"'],
    ['langsupport de', 'Use lang --addsupport instead'],
    ['{{ extra }}', 'Render it first'],
    ['part / --sise=1', 'Did you mean --size?'],
    ['part / size=1', 'Did you mean --size?'],
    ['part / --fs=xfs', '--fstype or --fsoptions or --fsprofile'],
    ['firewall --disa', '--disable or --disabled'],
    ['part / --size=20G', 'write --size=20480'],
    ['part / --size=0x10', 'takes a whole number'],
    ['part / --size', 'needs a value'],
    ['part / --label --grow', 'needs a value'],
    ['part / --grow=yes', 'takes no value'],
    ['part / \u2013size=1', 'U+2013'],
    ['part / \\\n', 'does not continue a line'],
    ['part --size=1', 'Write "part MOUNTPOINT"'],
    ['reboot --', 'no option "--"'],
    ['sshpw a --username=u b', 'a word too many'],
    ['network --onboot=maybe', 'Use yes or no'],
    ['bootloader --location=MBR', 'Use one of: mbr'],
    ['raid / --device=a --level=2 x y', 'Use one of: 0, 1, 4'],
    ['user --uid=1', 'user needs --name'],
    ['auth --useshadow', 'Use authselect instead'],
    ['rhsm', 'which is there from RHEL8'],
  ])('%j', (text, message) => {
    expect(messagesOf(text)).toEqual([expect.stringContaining(message)]);
  });
});

// Each row: a version, what it refuses on the last line, part of the message, and the nearest text that it accepts.
// biome-ignore format: a table
test.each([
  ['F45', 'autopart --fstype=btrfs', '--type=btrfs', 'autopart --type=btrfs'],
  ['F45', 'autopart --type=BTRFS --fstype=xfs', 'Remove --fstype', 'autopart --type=lvm --fstype=xfs'],
  ['F45', 'autopart --noswap --hibernation', 'exclude', 'autopart --hibernation'],
  ['F45', 'autopart --encrypted --hw-passphrase=x', 'luks2-hw-opal', 'autopart --encrypted --hw-passphrase=x --luks-version=luks2-hw-opal'],
  ['RHEL8', 'autopart --type=btrfs', 'no Btrfs', 'autopart --type=thinp'],
  ['RHEL9', 'part btrfs.1 --size=1', 'no Btrfs', 'part pv.1 --size=1'],
  ['F45', 'part / --resize --size=1', 'needs --onpart', 'part / --resize --size=1 --usepart=sda1'],
  ['F45', 'part /tmp --fstype=tmpfs --maxsize=1', 'cannot grow', 'part /tmp --fstype=tmpfs --maxsize=0'],
  ['F45', 'part / --mkfsoptions "-m 0" --noformat', 'exclude', 'part / --mkfsoptions= --noformat --size=-1_0'],
  ['F45', 'part / --pbkdf-time=1 --pbkdf-iterations=1', 'exclude', 'part / --pbkdf-time=0 --pbkdf-iterations=1'],
  ['F45', `${LV} --size=0`, 'zero --size', `${LV} --noformat`],
  ['F45', `${LV} --size=1 --percent=1`, 'exclude', `${LV} --size=0 --percent=1`],
  ['F45', `${LV} --percent=101`, 'from 0 to 100', `${LV} --percent=100`],
  ['F45', `${LV} --size=1 --resize`, 'needs --useexisting', `${LV} --size=1 --resize --useexisting`],
  ['F45', `${LV} --size=1 --thin`, 'needs --poolname', `${LV} --size=1 --thin --poolname=p`],
  ['F45', `${LV} --size=1 --chunksize=4`, 'needs --thinpool', `${LV} --size=1 --chunksize=4 --thinpool`],
  ['F45', `${LV} --size=1 --cachesize=1 --cachepvs=,`, 'needs --cachepvs', `${LV} --size=1 --cachesize=1 --cachepvs=pv.1`],
  ['F45', `${LV} --noformat --cachesize=1 --cachepvs=a`, 'exclude', `${LV} --size=1 --cachesize=1 --cachepvs=a --cachemode=writeback`],
  ['F45', 'raid / --device=a --level=1', 'no members', 'raid / --device=a --useexisting'],
  ['F45', 'raid / --device=a x y', 'needs a level', 'raid --level 1 / --device=a x y'],
  ['F45', 'volgroup g pv.1 --noformat', 'takes no members', 'volgroup g --noformat'],
  ['F45', 'volgroup g pv.1 --reserved-percent=0', 'from 1 to 99', 'volgroup g pv.1 --reserved-space=0'],
  ['F45', 'btrfs / --subvol LABEL=a', 'needs --name', 'btrfs / --subvol --name=root LABEL=a'],
  ['F45', 'mount /dev/sda1 srv', 'starts with /', 'mount /dev/sda1 None'],
  ['F45', 'mount /dev/sda1 / --mkfsoptions=-K', 'needs --reformat', 'mount /dev/sda1 / --reformat --mkfsoptions=-K'],
  ['F45', 'partition /\nautopart', 'which is on line 1', 'part /\npart /srv'],
  ['F45', 'autopart\nmount a /', 'cannot be combined', 'mount a /\nautopart'],
  ['F45', 'ignoredisk --drives=a\nignoredisk --only-use=b', 'exclude', 'ignoredisk --drives=a\nignoredisk'],
  ['RHEL7', 'ignoredisk --drives=a --interactive', 'exclude', 'ignoredisk --interactive'],
  ['F45', 'bootloader --boot-drive=a,b', 'one disk', 'bootloader --boot-drive=a --driveorder=a,b'],
  ['F45', 'snapshot g/v --name=a --when=pre-install\nsnapshot g/w --name=a --when=pre-install', 'Line 1', 'snapshot g/v --name=a --when=PRE-install'],
  ['F39', 'nvdimm reconfigure --namespace=a', '--sectorsize', 'nvdimm use --blockdevs=pmem0s'],
  ['RHEL9', 'zfcp --devnum=1 --wwpn=2', 'needs --fcplun', 'zfcp --devnum=1'],
  ['RHEL7', 'multipath --name=a --device=sda --rule=r\nmultipath --name=b --device=sda --rule=r', 'Line 1', 'multipath --name=a --device=sda --rule=r'],
  ['F45', 'network --bridgeslaves=a --bridgeopts=stp', 'KEY=VALUE', 'network --bridgeslaves=a --bridgeopts=stp=no,priority=1'],
  ['F45', 'network --bindto=mac --vlanid=7', 'Remove --bindto', 'network --bindto=mac --vlanid=7 --bondopts=mode=1'],
  ['RHEL9', 'network --ipv4-ignore-auto-dns', 'needs --device', 'network --ipv4-ignore-auto-dns --device=a'],
  ['RHEL7', 'network --interfacename=vlan.7', 'vlan171', 'network --interfacename=em1.4095'],
  ['F45', 'url --url=', 'needs --url, --mirrorlist or --metalink', 'url --metalink=a'],
  ['F45', 'repo --name=a --baseurl=b --mirrorlist=c', 'exclude', 'repo --name=a'],
  ['F45', 'ostreesetup --osname=a --ref=b --url=ftp://c', 'https:', 'ostreesetup --osname=a --ref=b --url=file:///c'],
  ['RHEL8', 'harddrive --dir=/', 'one partition', 'harddrive --dir=/ --biospart=82p2'],
  ['F45', 'driverdisk sda1 --source=a', 'only one', 'driverdisk --source=a'],
  ['RHEL9', 'updates', 'Add its URL', 'updates http://127.0.0.1/a'],
  ['RHEL9', 'rhsm --organization=1 --activation-key=', 'is empty', 'rhsm --organization=1 --activation-key=k'],
  ['RHEL8', 'method', 'Use url', 'cdrom'],
  ['F45', 'realm join example.com --no-password', 'Write it last', 'realm join --no-pass --computer-ou OU=a example.com'],
  ['F45', 'realm join a # ours', 'comment', 'realm join a'],
  ['F45', 'realm join a\nrealm join b', 'Line 1', 'realm join -- a'],
  ['F45', 'rootpw ""', 'no password', 'rootpw -- -dash'],
  ['F45', 'keyboard --switch=a', 'no layout', 'keyboard --xlayouts=us'],
  ['F45', 'timezone', 'no zone', 'timezone --utc'],
  ['RHEL8', 'timezone UTC --nontp --ntpservers=a', 'exclude', 'timezone UTC --nontp'],
  ['F45', 'timesource --nts', 'needs --ntp-server', 'timesource --nts --ntp-pool=a'],
  ['F45', 'logging --port=1', 'needs --host', 'logging --host=a\nlogging --port=1'],
  ['F45', 'services', '--enabled or --disabled', 'services --enabled sshd'],
  ['F45', 'eula', 'needs --agreed', 'eula --accept'],
  ['F45', 'rescue --nomount --romount', 'exclude', 'rescue --romount'],
  ['F45', 'cmdline --non-interactive', 'never asks', 'text --non-interactive'],
  ['F45', '%certificate --filename=a --dir=/b\n\n%end', 'is empty', '%certificate --filename=a --dir=/b\nPEM\n%end'],
])('%s refuses %j', (version, text, message, mended) => {
  const line = text.split('\n').length;
  expect(validateKickstart(text, version).errors).toEqual([{ line, message: expect.stringContaining(message) }]);
  expect(messagesOf(mended, version)).toEqual([]);
});

test("checks sections' headers and the groups in %packages", () => {
  const text =
    '%packages --default --nocore\n@a --optional # --nodefaults\n@b --opt --nodef\n-\n%end\n%addon x -y\n%end';
  expect(validateKickstart(text, 'RHEL9').errors.map(({ line }) => line)).toEqual([1, 3, 4]);
});

test.each([
  ['RHEL7', [], []],
  ['RHEL8', [], [1, 2]],
  ['F32', [], [1, 2, 3]],
  ['RHEL9', [1], [2, 3, 4]],
  ['RHEL10', [1, 2, 3], [4]],
  ['DEVEL', [1, 2], [3, 4]],
])('%s first deprecates, then removes', (version, errors, warnings) => {
  const verdict = validateKickstart('install\nauth --useshadow\ntimezone UTC --isUtc\n%traceback\n%end\n', version);
  expect(verdict.errors.map(({ line }) => line)).toEqual(errors);
  expect(verdict.warnings.map(({ line }) => line)).toEqual(warnings);
});

test.each([
  ['', 'The file is empty'],
  ['rootpw abc#def', 'Quote the word'],
  ['volgroup g pv.1 --pesiz3=4', 'Did you mean --pesize?'],
  ['raid / a --level=1 --device=md0 b', 'drops some'],
  [`part /\n${LV} --size=1`, 'Line 1 already has this mount point'],
])('accepts %j, with a note', (text, message) => {
  const notes = [{ message: expect.stringContaining(message) }];
  expect(checkKickstart(text, 'RHEL9')).toMatchObject({ errors: [], warnings: [], notes });
});

test.each([
  'rootpw my hunter2',
  'rootpw -hunter2',
  'user --name=a --password my hunter2',
  'user --name=a --pasword=hunter2',
  'part / --encrypted --passphrase -hunter2',
  'rootpw "hunter2',
  '$6$salt$hunter2',
])('keeps the secret in %j out of its message', (text) => {
  expect(messagesOf(text).join()).toMatch(/^(?!.*hunter2).+$/);
});

test('stops reporting on what is no kickstart at all', () => {
  expect(messagesOf('prose\n'.repeat(2 * MAX_FINDINGS))).toHaveLength(MAX_FINDINGS);
});

test('never throws, and every message is one line that ends a sentence', () => {
  const line = fc
    .constantFrom(...dialectOf('RHEL7').syntaxes, ...dialectOf('DEVEL').syntaxes)
    .chain(([name, syntax]) => {
      const option = fc.tuple(fc.constantFrom('--', ...syntax.options.keys()), fc.constantFrom('', '=', '=1', '=\x1b'));
      const word = fc.oneof(
        option.map((parts) => parts.join('')),
        fc.string({ maxLength: 4 }),
      );
      return fc.array(word, { maxLength: 5 }).map((words) => [name, ...words].join(' '));
    });
  const property = fc.property(fc.array(line, { maxLength: 4 }), fc.constantFrom(...VERSIONS), (lines, version) => {
    expect(messagesOf(lines.join('\n'), version).filter((message) => !/^\P{Cc}+[.?]$/u.test(message))).toEqual([]);
  });
  fc.assert(property, { numRuns: 500, seed: 1 });
});
