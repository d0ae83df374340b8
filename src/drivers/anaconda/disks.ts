/**
 * Keeps Anaconda to the disks that it may wipe. Names such as `sda` change between boots, so a script finds the disks
 * by their identity in the installer's own boot, and writes an `ignoredisk` command for it.
 */
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import { chooseRootDisk, diskPolicyOf } from '../../model/disk-choice.ts';
import { disksOf } from '../../model/inspection/inventory.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import type { Heartbeat } from './callbacks.ts';
import { reporter, section } from './callbacks.ts';

/** `serial=...`, `wwn=...` or `name=...`, in lower case. The first that any disk has decides. */
type Identity = readonly string[];

export interface DiskLimits {
  readonly root: Identity | undefined;
  readonly spared: readonly Identity[];
}

const INCLUDED = '/tmp/rackwake-disks.ks';
const NAME_IT = 'Inspect the node with the agent, or name the disk by one exact serial, wwn or name.';

/** The script does the same to what the disks say, so an identity is always one plain word. */
const mark = (key: string, value: string): string => `${key}=${value.toLowerCase().replace(/[^a-z0-9]/g, '')}`;

/** An empty one would match every disk that reports none. */
const isTelling = (text: string): boolean => !text.endsWith('=');

function identityOf(disk: Disk): Identity {
  const wwn = disk.wwn_with_extension ?? disk.wwn;
  const marks = [mark('serial', disk.serial ?? ''), mark('wwn', wwn ?? '')].filter(isTelling);
  if (disk.members)
    throw invalid(`Anaconda cannot be kept to the array ${describeDisk(disk)}. Use raid in the template.`);
  return marks.length > 0 ? marks : [mark('name', disk.name)];
}

function identityIn(hints: Json, field: string): Identity {
  const [[key, value] = [], ...others] = Object.entries(isObject(hints) ? hints : {});
  const exact = /^(?:s==\s*|(?!s[!<>]))([^<>=!\s].*)$/s.exec(String(value).trim())?.[1];
  if (
    key &&
    exact &&
    isTelling(mark(key, exact)) &&
    others.length === 0 &&
    /^(serial|name|wwn(_with_extension)?)$/.test(key)
  )
    return [mark(key.replace('_with_extension', ''), exact)];
  throw invalid(`Anaconda cannot tell which disk ${field} means. ${NAME_IT}`);
}

/** `oneDisk`: the template leaves the choice of disks to Anaconda, so the root device hints make it. */
export function diskLimitsOf(node: Node, inventory: JsonObject | undefined, oneDisk: boolean): DiskLimits {
  const policy = diskPolicyOf(node);
  const wantsRoot = oneDisk && policy.root;
  const disks = disksOf(inventory ?? {});
  // A BMC's inventory lacks what hints match on.
  if (disks.length > 0 && disks.every(({ name }) => name.startsWith('/dev/'))) {
    const spared = disks.filter((disk) => policy.protect.some((hints) => hints.matches(disk)));
    return {
      root: wantsRoot ? identityOf(chooseRootDisk(disks, policy)) : undefined,
      spared: spared.flatMap((disk) => disk.members ?? disk).map(identityOf),
    };
  }
  const hints = [node.instance_info.root_device, node.properties.root_device].find(
    (each) => isObject(each) && Object.keys(each).length > 0,
  );
  const { skip_block_devices: skip } = node.properties;
  return {
    root: wantsRoot && hints ? identityIn(hints, 'root_device') : undefined,
    spared: (Array.isArray(skip) ? skip : []).map((each) => identityIn(each, 'skip_block_devices')),
  };
}

const FINDER = [
  "plain() { tr A-Z a-z | tr -cd 'a-z0-9'; }",
  `disks=$(lsblk -dnro NAME,TYPE | sed -n 's/ disk$//p')`,
  'having() {',
  '  for mark; do',
  '    found=',
  '    for disk in $disks; do',
  '      serial=$(lsblk -dno SERIAL /dev/$disk | plain)',
  '      [ -n "$serial" ] || serial=$(cat /sys/block/$disk/serial 2>/dev/null | plain)',
  '      wwn=$(lsblk -dno WWN /dev/$disk | plain)',
  '      case $mark in "serial=$serial" | "wwn=$wwn" | "name=$(echo dev$disk | plain)") found=$found,$disk ;; esac',
  '    done',
  `    [ -z "$found" ] || { echo "\${found#,}"; return; }`,
  '  done',
  '  return 1',
  '}',
  "stop() { report error \"$1, so no disk was touched. The machine has: $(lsblk -dno NAME,SIZE,SERIAL | tr -s ' \\n' ' ')\"; exit 1; }",
];

const spare = (identity: Identity): string =>
  `spared=$spared,$(having ${identity.join(' ')}) || stop 'No disk has the ${identity[0]} of skip_block_devices'`;

const onlyRoot = (identity: Identity): string[] => [
  `root=$(having ${identity.join(' ')}) || stop 'No disk has the ${identity[0]} of root_device'`,
  `case $root in *,*) stop 'Several disks have the ${identity[0]} of root_device' ;; esac`,
  'case $spared, in *,$root,*) stop "The root disk $root is in skip_block_devices" ;; esac',
  `echo "ignoredisk --only-use=$root" > ${INCLUDED}`,
];

/** A SAN's disks may be another machine's, and a BMC presents its virtual media over USB. */
const ALL_LOCAL = [
  'for disk in $disks; do',
  '  case $(lsblk -dno TRAN /dev/$disk | plain)-$(cat /sys/block/$disk/device/transport 2>/dev/null) in',
  '    fc*-* | iscsi-* | usb-* | *-tcp | *-rdma | *-fc) spared=$spared,$disk ;;',
  '  esac',
  'done',
  `echo "\${spared:+ignoredisk --drives=\${spared#,}}" > ${INCLUDED}`,
];

export const diskSections = ({ root, spared }: DiskLimits, heartbeat: Heartbeat): string[] => [
  ...section(
    '%pre --erroronfail',
    reporter(heartbeat),
    FINDER,
    'spared=',
    spared.map(spare),
    root ? onlyRoot(root) : ALL_LOCAL,
  ),
  `%include ${INCLUDED}`,
];
