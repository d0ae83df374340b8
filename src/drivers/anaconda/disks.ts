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
import { objectOf } from '../../model/loose-json.ts';
import type { Node } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { shellWord } from '../../model/shell.ts';
import type { Heartbeat } from './callbacks.ts';
import { reporter, section } from './callbacks.ts';
import type { OwnDisks } from './own-disks.ts';
import { LEAVES_IT_TO_US } from './own-disks.ts';

/** `serial=...`, `wwn=...` or `name=...`, in lower case. The first that any disk has decides. */
type Identity = readonly string[];

interface DiskLimits {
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
  const [[key, value] = [], ...others] = Object.entries(objectOf(hints));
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
    // A disk that came after the inspection, or a slip. The script looks for it, and stops if it is not there.
    const unseen = policy.protect.filter((hints) => hints.pointsAtDisk && !disks.some((disk) => hints.matches(disk)));
    return {
      root: wantsRoot ? identityOf(chooseRootDisk(disks, policy)) : undefined,
      spared: [
        ...spared.flatMap((disk) => disk.members ?? disk).map(identityOf),
        ...unseen.map(({ given }) => identityIn(given, 'skip_block_devices')),
      ],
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

/** A SAN's disks may be another machine's, and a BMC presents its virtual media over USB. */
const FOREIGN = [
  'san= usb=',
  'for disk in $disks; do',
  '  case $(lsblk -dno TRAN /dev/$disk | plain) in fc* | iscsi) san=$san,$disk ;; usb) usb=$usb,$disk ;; esac',
  // With NVMe's own multipath the device is a subsystem, and the controllers are inside that.
  '  device=/sys/block/$disk/device',
  '  if cat $device/transport $device/nvme*/transport 2>/dev/null | grep -qvx pcie; then san=$san,$disk; fi',
  `  host=$(readlink -f $device | sed -n 's|.*/\\(host[0-9]*\\)/.*|\\1|p')`,
  '  if grep -qsx ib_srp /sys/class/scsi_host/$host/proc_name; then san=$san,$disk; fi',
  'done',
];

const stopIfForeign = (disk: string, field: string, remedy: string): string =>
  `case $foreign, in *,${disk},*) stop "In this boot ${disk} of ${field} is on USB or a SAN (if it is meant, give ${remedy})" ;; esac`;

const onlyRoot = (identity: Identity): string[] => [
  `root=$(having ${identity.join(' ')}) || stop 'No disk has the ${identity[0]} of root_device'`,
  `case $root in *,*) stop 'Several disks have the ${identity[0]} of root_device' ;; esac`,
  'case $spared, in *,$root,*) stop "The root disk $root is in skip_block_devices" ;; esac',
  ...(identity[0]?.startsWith('name=') ? [stopIfForeign('$root', 'root_device', 'its serial or WWN')] : []),
  `echo "ignoredisk --only-use=$root" > ${INCLUDED}`,
];

/** A later `--drives` replaces an earlier one, so ours repeats the template's. */
const allBut = (ignored: readonly string[]): string[] => [
  `ignored=${ignored.map((name) => `,${shellWord(name)}`).join('')}$spared$foreign`,
  `echo "\${ignored:+ignoredisk --drives=\${ignored#,}}" > ${INCLUDED}`,
];

/** `--only-use` allows no `--drives` beside it, so all that can be done is to stop. */
const vet = (name: string): string[] => [
  `name=${shellWord(`/dev/${name}`)}`,
  'for path in $name; do',
  `  disk=$(readlink -f "$path" | sed 's|.*/||')`,
  '  case $spared, in *,$disk,*) stop "The disk $disk of ignoredisk --only-use is in skip_block_devices" ;; esac',
  ...(name.startsWith('disk/') ? [] : [`  ${stopIfForeign('$disk', 'ignoredisk --only-use', 'a disk/by-id/ name')}`]),
  'done',
];

/** Ours would replace its `ignoredisk`, and so expose the disks that it names. */
const vetInclude = (source: string): string =>
  `if grep -q ignoredisk ${INCLUDED} && ${/^\w+:\/\//.test(source) ? 'curl -fsSLg --max-time 60' : 'cat'} -- ${shellWord(source)} | grep -q '^[[:space:]]*ignoredisk'; then stop 'An included file has ignoredisk, which belongs in the template itself'; fi`;

export function diskSections(
  { root, spared }: DiskLimits,
  heartbeat: Heartbeat,
  own: OwnDisks = LEAVES_IT_TO_US,
): string[] {
  if (own.scripted) return [];
  const script = (...lines: (readonly string[])[]): string[] =>
    section(
      '%pre --erroronfail',
      reporter(heartbeat),
      FINDER,
      FOREIGN,
      own.attachesSan ? 'foreign=$usb' : 'foreign=$usb$san',
      'spared=',
      spared.map(spare),
      ...lines,
    );
  if (own.only.length > 0) return script(own.only.flatMap(vet));
  return [...script(root ? onlyRoot(root) : allBut(own.ignored), own.includes.map(vetInclude)), `%include ${INCLUDED}`];
}
