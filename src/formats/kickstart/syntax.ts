/**
 * What each command and section takes, in each version. `rules.ts` has what a table cannot say.
 *
 * | Option | Means |
 * |---|---|
 * | `--grow` | A flag |
 * | `--label=`, `--reformat=?` | Takes text; may take text |
 * | `--size=INT`, `--drives=LIST`, `--onboot=BOOL` | A whole number; items between commas; yes or no |
 * | `--bindto={mac}`, `--level=~{raid0,raid1}` | One of these; with `~`, in any case |
 * | `--ondisk/--ondrive=` | The first name is the option's own, and the others are aliases |
 * | `--name=!` | Required |
 *
 * Words are `NEEDED`, `[OPTIONAL]` or `MANY...`.
 */

/**
 * Each of these names the first release of each family, such as `F34 RHEL9`. A family that is not named never gets
 * there. Without `since`, the thing is older than any release that we support.
 */
export interface Life {
  readonly since?: string;
  readonly deprecated?: string;
  readonly removed?: string;
  /** What to write once it is deprecated or removed. */
  readonly instead?: string;
}

export interface Entry extends Life {
  readonly aliases?: readonly string[];
  readonly words?: string;
  readonly options?: string;
  /** Options that some versions lack. */
  readonly dated?: Readonly<Record<string, Life>>;
  /** Commands that may not come earlier. Anaconda does not always mind the other order. */
  readonly notAfter?: readonly string[];
  /** The releases that mind, if not all do. */
  readonly notAfterSince?: string;
  /** Takes anything, or has a grammar of its own. */
  readonly unchecked?: true;
}

const AFTER_RHEL7 = 'F31 RHEL8';

const ENCRYPTION = '--encrypted --passphrase= --cipher= --escrowcert= --backuppassphrase';
const LUKS2 = {
  '--luks-version= --pbkdf= --pbkdf-memory=INT --pbkdf-time=INT --pbkdf-iterations=INT': { since: AFTER_RHEL7 },
};
const OPAL = { '--hw-passphrase=': { since: 'F41' } };
const FILE_SYSTEM = '--fstype= --fsoptions= --fsprofile= --mkfsoptions= --label= --noformat';
const SIZE = '--size=INT --maxsize=INT --grow --recommended --hibernation --resize';
const BTRFS_LEVEL = '~{0,1,10,raid0,raid1,raid10,single}';
const BY_HAND = ['part', 'raid', 'volgroup', 'logvol', 'reqpart'];
const NOT_BY_HAND = ['autopart', 'mount'];
/** Anaconda now finds such devices by itself. */
const DETECTED: Life = { deprecated: AFTER_RHEL7, removed: 'F34 RHEL9' };

const STORAGE: Readonly<Record<string, Entry>> = {
  autopart: {
    options: `--type=~{lvm,thinp,plain,partition,btrfs} --nolvm --fstype= --nohome ${ENCRYPTION}`,
    dated: {
      '--noboot --noswap': { since: AFTER_RHEL7 },
      '--hibernation': { since: 'F38 RHEL10' },
      ...LUKS2,
      ...OPAL,
    },
    notAfter: BY_HAND,
  },
  bootloader: {
    options: `--location={mbr,partition,none,boot} --boot-drive= --driveorder=LIST --append= --default= --timeout=INT
      --password= --md5pass= --iscrypted --disabled --extlinux --leavebootorder --nombr`,
    dated: { '--upgrade': { deprecated: AFTER_RHEL7, removed: 'F34 RHEL9' }, '--sdboot': { since: 'F39 RHEL10' } },
  },
  btrfs: {
    words: 'MOUNTPOINT DEVICE...',
    options: `--data=${BTRFS_LEVEL} --metadata=${BTRFS_LEVEL} --label= --subvol --name= --parent= --mkfsoptions=
      --noformat --useexisting`,
    deprecated: 'RHEL8',
    removed: 'RHEL10',
    instead: 'part or logvol with --fstype=xfs',
  },
  clearpart: { options: '--all --linux --none --drives=LIST --list=LIST --initlabel --disklabel= --cdl' },
  dmraid: { options: '--name=! --dev=!', ...DETECTED },
  fcoe: { options: '--nic=! --dcb --autovlan' },
  ignoredisk: {
    options: '--drives=LIST --only-use=LIST',
    dated: { '--interactive': { deprecated: AFTER_RHEL7, removed: 'F34 RHEL9' } },
  },
  iscsi: {
    options: '--ipaddr=! --port=INT --target= --iface= --user= --password= --reverse-user= --reverse-password=',
  },
  iscsiname: { words: 'IQN' },
  logvol: {
    words: 'MOUNTPOINT',
    options: `--vgname=! --name=! ${SIZE} --percent=INT --useexisting ${FILE_SYSTEM} ${ENCRYPTION}
      --thin --thinpool --poolname= --chunksize=INT --metadatasize=INT --profile=`,
    dated: { '--cachesize=INT --cachepvs=LIST --cachemode=': { since: AFTER_RHEL7 }, ...LUKS2 },
    notAfter: NOT_BY_HAND,
  },
  mount: {
    since: AFTER_RHEL7,
    words: 'DEVICE MOUNTPOINT',
    options: '--reformat=? --mkfsoptions= --mountoptions=',
    notAfter: ['autopart', ...BY_HAND],
  },
  multipath: { options: '--name=! --device=! --rule=!', ...DETECTED },
  nvdimm: {
    words: 'ACTION',
    options: '--namespace= --blockdevs=LIST --mode={sector} --sectorsize=INT',
    deprecated: 'F40',
    removed: 'F45 RHEL10',
  },
  part: {
    aliases: ['partition'],
    words: 'MOUNTPOINT',
    options: `${SIZE} --ondisk/--ondrive= --onpart/--usepart= --onbiosdisk= --asprimary ${ENCRYPTION}
      ${FILE_SYSTEM.replace('--fstype', '--fstype/--type')}`,
    dated: { '--active': { deprecated: AFTER_RHEL7, removed: 'F34 RHEL9' }, ...LUKS2, ...OPAL },
    notAfter: NOT_BY_HAND,
  },
  raid: {
    words: 'MOUNTPOINT [MEMBER...]',
    options: `--device=! --level=~{0,1,4,5,6,10,raid0,raid1,raid4,raid5,raid6,raid10} --spares=INT --chunksize=INT
      --useexisting ${FILE_SYSTEM} ${ENCRYPTION}`,
    dated: LUKS2,
    notAfter: NOT_BY_HAND,
  },
  reqpart: { options: '--add-boot', notAfter: NOT_BY_HAND },
  snapshot: { words: 'GROUP/VOLUME', options: '--name=! --when=~{pre-install,post-install}!' },
  volgroup: {
    words: 'NAME [MEMBER...]',
    options: '--pesize=INT --reserved-space=INT --reserved-percent=INT --noformat --useexisting',
    notAfter: NOT_BY_HAND,
  },
  zerombr: {},
  zfcp: {
    options: '--devnum=!',
    dated: { '--wwpn=! --fcplun=!': { removed: 'F37 RHEL9' }, '--wwpn= --fcplun=': { since: 'F37 RHEL9' } },
  },
  zipl: { since: 'F32 RHEL8', options: '--secure-boot --force-secure-boot --no-secure-boot' },
};

const REPOSITORY = { '--metalink= --sslcacert= --sslclientcert= --sslclientkey=': { since: AFTER_RHEL7 } };

const SOURCES: Readonly<Record<string, Entry>> = {
  bootc: {
    since: 'F43 RHEL10',
    options: '--source-imgref=! --target-imgref= --stateroot=',
    dated: { '--bootloader= --composefs': { since: 'F45' } },
    notAfter: ['ostreesetup', 'ostreecontainer'],
  },
  cdrom: {},
  driverdisk: { words: '[PARTITION]', options: '--source= --biospart=' },
  harddrive: {
    options: '--dir=!',
    dated: { '--partition= --biospart=': { removed: 'F33 RHEL9' }, '--partition=!': { since: 'F33 RHEL9' } },
  },
  hmc: {},
  liveimg: { options: '--url=! --checksum= --proxy= --noverifyssl' },
  method: { deprecated: 'F34 RHEL9', removed: 'F40 RHEL10', instead: 'url, liveimg, nfs, harddrive or cdrom' },
  module: { since: AFTER_RHEL7, options: '--name=! --stream= --disable', deprecated: 'F41 RHEL10', removed: 'F45' },
  nfs: { options: '--server=! --dir=! --opts=' },
  ostreecontainer: {
    since: 'F38 RHEL9',
    options: '--url=! --transport= --remote= --stateroot= --no-signature-verification',
    notAfter: ['ostreesetup', 'bootc'],
  },
  ostreesetup: {
    options: '--osname=! --url=! --ref=! --remote= --nogpg',
    notAfter: ['ostreecontainer', 'bootc'],
    notAfterSince: 'F38 RHEL10',
  },
  repo: {
    options: `--name=! --baseurl= --mirrorlist= --cost=INT --includepkgs=LIST --excludepkgs=LIST --install --proxy=
      --noverifyssl`,
    dated: { '--ignoregroups=BOOL': { deprecated: 'F33 RHEL9', removed: 'F40 RHEL10' }, ...REPOSITORY },
  },
  rhsm: {
    since: 'RHEL8',
    options: '--organization=! --activation-key=! --connect-to-insights --proxy= --server-hostname= --rhsm-baseurl=',
    dated: { '--flatpak-registry-url=': { since: 'RHEL10' } },
  },
  updates: { words: '[URL]' },
  url: { options: '--url= --mirrorlist= --proxy= --noverifyssl', dated: REPOSITORY },
};

const PASSWORD = '--iscrypted --plaintext --lock';
const SWITCH = '--enable/--enabled --disable/--disabled';

const SYSTEM: Readonly<Record<string, Entry>> = {
  auth: {
    aliases: ['authconfig'],
    unchecked: true,
    deprecated: AFTER_RHEL7,
    removed: 'F35 RHEL10',
    instead: 'authselect',
  },
  authselect: { since: AFTER_RHEL7, unchecked: true },
  eula: { options: '--agreed/--agree/--accepted/--accept' },
  firewall: {
    options: `${SWITCH} --port=LIST --service=LIST --remove-service=LIST --trust= --ssh --http --ftp --smtp`,
    dated: { '--use-system-defaults': { since: AFTER_RHEL7 } },
  },
  firstboot: { options: `${SWITCH} --reconfig` },
  group: { options: '--name=! --gid=INT' },
  keyboard: { words: '[LAYOUT]', options: '--vckeymap= --xlayouts=LIST --switch=LIST' },
  lang: { words: 'LOCALE', options: '--addsupport=LIST' },
  network: {
    options: `--device= --bootproto={dhcp,bootp,static,query,ibft} --onboot=BOOL --activate --no-activate --bindto={mac}
      --ip= --netmask= --gateway= --ipv6= --ipv6gateway= --noipv4 --noipv6 --nodefroute --mtu= --ethtool= --dhcpclass=
      --hostname= --nameserver= --nodns --notksdevice --vlanid= --interfacename=
      --bondslaves= --bondopts= --bridgeslaves= --bridgeopts= --essid= --wepkey= --wpakey=`,
    dated: {
      '--teamslaves= --teamconfig=': { deprecated: 'RHEL10', instead: '--bondslaves and --bondopts' },
      '--ipv4-dns-search= --ipv6-dns-search= --ipv4-ignore-auto-dns --ipv6-ignore-auto-dns': { since: 'F39 RHEL9' },
    },
  },
  realm: { unchecked: true },
  rootpw: { words: '[PASSWORD]', options: PASSWORD, dated: { '--allow-ssh': { since: 'F37 RHEL9' } } },
  selinux: { options: '--enforcing --permissive --disabled' },
  services: { options: '--enabled=LIST --disabled=LIST' },
  skipx: {},
  sshkey: { since: AFTER_RHEL7, words: 'KEY', options: '--username=!' },
  syspurpose: { since: 'RHEL8', options: '--role= --sla= --usage= --addon=' },
  timesource: { since: 'F33 RHEL9', options: '--ntp-server= --ntp-pool= --ntp-disable --nts' },
  timezone: {
    words: '[ZONE]',
    options: '--utc',
    dated: {
      '--isUtc': { deprecated: 'F32 RHEL9', removed: 'RHEL10', instead: '--utc' },
      '--nontp': { deprecated: 'F33 RHEL9', removed: 'RHEL10', instead: 'timesource --ntp-disable' },
      '--ntpservers=LIST': { deprecated: 'F33 RHEL9', removed: 'RHEL10', instead: 'timesource --ntp-server for each' },
    },
  },
  user: { options: `--name=! --password= ${PASSWORD} --uid=INT --gid=INT --groups=LIST --gecos= --homedir= --shell=` },
  xconfig: { options: '--defaultdesktop= --startxonboot' },
};

const INSTALLER: Readonly<Record<string, Entry>> = {
  autostep: { options: '--autoscreenshot', deprecated: 'F34 RHEL9', removed: 'F40 RHEL10' },
  cmdline: { aliases: ['text', 'graphical'], dated: { '--non-interactive': { since: AFTER_RHEL7 } } },
  device: { words: 'MODULE', options: '--opts=', ...DETECTED },
  deviceprobe: { unchecked: true, ...DETECTED },
  install: { options: '--root-device=', deprecated: AFTER_RHEL7, removed: 'F34 RHEL9' },
  logging: {
    options: '--host= --port=',
    dated: {
      '--level={debug,info,warning,error,critical}': { removed: 'F34 RHEL9' },
      '--level=': { since: 'F34 RHEL9', deprecated: 'F34 RHEL9', removed: 'F40 RHEL10' },
    },
  },
  mediacheck: {},
  rdp: { since: 'F43 RHEL10', options: '--username= --password=' },
  reboot: {
    aliases: ['poweroff', 'shutdown', 'halt'],
    options: '--eject',
    dated: { '--kexec': { since: AFTER_RHEL7 } },
  },
  rescue: { options: '--nomount --romount' },
  sshpw: { words: 'PASSWORD...', options: `--username=! ${PASSWORD}`, dated: { '--sshkey': { since: AFTER_RHEL7 } } },
  unsupported_hardware: { removed: AFTER_RHEL7 },
  upgrade: { deprecated: 'RHEL7', removed: AFTER_RHEL7 },
  vnc: { options: '--host= --port= --password=', deprecated: 'F43 RHEL10', removed: 'F45', instead: 'rdp' },
};

const LONG_GONE = 'F31 RHEL7';

/** Still found in files that have been handed down, and in old guides. */
const RELICS: Readonly<Record<string, Entry>> = {
  key: { aliases: ['interactive', 'monitor', 'mouse'], removed: LONG_GONE },
  langsupport: { removed: LONG_GONE, instead: 'lang --addsupport' },
  lilo: { aliases: ['lilocheck'], removed: LONG_GONE, instead: 'bootloader' },
};

const SCRIPT = '--interpreter= --erroronfail --log/--logfile=';

export const SECTIONS: Readonly<Record<string, Entry>> = {
  '%pre': { options: SCRIPT },
  '%pre-install': { options: SCRIPT },
  '%post': { options: `${SCRIPT} --nochroot` },
  '%onerror': { options: SCRIPT },
  '%traceback': { options: SCRIPT, deprecated: 'F34 RHEL9', instead: '%onerror' },
  '%packages': {
    options: '--default --nocore --excludedocs --ignoremissing --multilib --retries=INT --timeout=INT',
    dated: {
      '--nobase': { deprecated: 'RHEL7', removed: AFTER_RHEL7 },
      '--instLangs=': { deprecated: 'F32 RHEL9', removed: 'RHEL10', instead: '--inst-langs' },
      '--excludeWeakdeps': {
        since: AFTER_RHEL7,
        deprecated: 'F32 RHEL9',
        removed: 'RHEL10',
        instead: '--exclude-weakdeps',
      },
      '--inst-langs= --exclude-weakdeps': { since: 'F32 RHEL9' },
      '--ignorebroken': { since: 'F32' },
    },
  },
  '%certificate': { options: '--filename=! --dir= --type=' },
  '%addon': { unchecked: true },
  '%anaconda': { unchecked: true },
};

export const COMMANDS: Readonly<Record<string, Entry>> = { ...STORAGE, ...SOURCES, ...SYSTEM, ...INSTALLER, ...RELICS };
