/** Reads a kickstart's storage commands as a layout that the agent can carry out. */
import { own } from '../../model/json.ts';
import { kernelParams } from '../../model/kernel-params.ts';
import { incoherences } from '../../model/storage/coherence.ts';
import type {
  Content,
  Group,
  Logical,
  Part,
  Raid,
  RaidLevel,
  Sized,
  StorageLayout,
} from '../../model/storage/layout.ts';
import {
  atLine,
  DEFAULT_CHUNK_KIB,
  DEFAULT_EXTENT_KIB,
  FILE_SYSTEMS,
  RAID_LEVELS,
} from '../../model/storage/layout.ts';
import type { Verdict } from '../../model/storage/plan.ts';
import type { Machine } from '../../model/storage/planner.ts';
import { planStorage } from '../../model/storage/planner.ts';
import { shown } from './arguments.ts';
import type { Statement } from './statement.ts';
import { storageLinesIn } from './storage-lines.ts';
import { contentOf, Options } from './storage-options.ts';
import { checkKickstart } from './validate.ts';

const EMPTY: StorageLayout = {
  only: [],
  ignored: [],
  clear: null,
  table: 'gpt',
  bootDrive: null,
  loader: { install: true, append: [], timeout: null },
  autopart: null,
  addBoot: false,
  parts: [],
  raids: [],
  groups: [],
  logicals: [],
};

/** What Anaconda gives a partition that has no size. */
const DEFAULT_MIB = 500;
/** A group gets a folder in /dev, and LVM keeps some names of volumes for itself. */
const TAKEN_GROUP =
  /^(block|bus|char|console|core|cpu|disk|fd|full|input|log|mapper|md|mem|net|null|port|pts|random|shm|zero|[shv]d[a-z]\d*)$/;
const TAKEN_VOLUME =
  /^(snapshot|pvmove)|_(c(data|meta|orig|pool|vol)|i(meta|orig)|m(image|log)|pmspare|r(image|meta)|t(data|meta)|v(data|origin)|wcorig)/;

function sizeOf(line: number, content: Content, options: Options): Sized {
  const automatic = (['hibernation', 'recommended'] as const).filter((word) => options.has(`--${word}`));
  const isSwap = content.kind === 'format' && content.type === 'swap';
  // For /boot Anaconda recommends 1 GiB.
  const size = options.number('--size') ?? (automatic.length > 0 ? 1024 : DEFAULT_MIB);
  const [grow, max] = [options.has('--grow'), options.number('--maxsize') || null];
  if (grow && max && max < size && options.has('--size')) options.fail('--maxsize is less than --size.');
  return {
    line,
    content,
    grow,
    max,
    size: (isSwap && automatic[0]) || Math.max(1, Math.min(size, (grow && max) || size)),
  };
}

function partOf({ line, words: [word = ''] }: Statement, options: Options): Part {
  options.accept('--asprimary');
  return { ...sizeOf(line, contentOf(word, options), options), disk: options.list('--ondisk').join('|') || null };
}

function levelOf(options: Options): RaidLevel {
  const text = (options.text('--level') ?? '').toLowerCase();
  const level = own({ stripe: '0', mirror: '1' }, text) ?? text.replace(/^raid/, '');
  if (own(RAID_LEVELS, level)) return Number(level) as RaidLevel;
  options.fail(`There is no RAID level ${shown(text)}. Use one of: ${Object.keys(RAID_LEVELS).join(', ')}.`);
  return 1;
}

const raidOf = ({ line, words: [word = '', ...members] }: Statement, options: Options): Raid => ({
  line,
  name: options.name((options.text('--device') ?? '').replace(/^(\/dev\/)?(md\/|md(?=\d+$))/, '')),
  level: levelOf(options),
  members,
  spares: options.number('--spares') ?? 0,
  chunkKib: options.powerOfTwo('--chunksize', 4) ?? DEFAULT_CHUNK_KIB,
  content: contentOf(word, options),
});

function groupOf({ line, words: [name = '', ...members] }: Statement, options: Options): Group {
  if (TAKEN_GROUP.test(name)) options.fail(`A volume group cannot be called ${name}, since /dev/${name} is taken.`);
  return {
    line,
    name: options.name(name),
    members,
    extentKib: options.powerOfTwo('--pesize', 1024) ?? DEFAULT_EXTENT_KIB,
    reserved: { mib: options.number('--reserved-space') ?? 0, percent: options.number('--reserved-percent') ?? 0 },
  };
}

function logicalOf({ line, words: [word = ''] }: Statement, options: Options): Logical {
  const name = options.name(options.text('--name') ?? '');
  if (TAKEN_VOLUME.test(name)) options.fail(`LVM keeps names such as ${name} for itself.`);
  const [group, percent] = [options.text('--vgname') ?? '', options.number('--percent', 0, 100) || null];
  return { ...sizeOf(line, contentOf(word, options), options), name, group, percent };
}

type Reader = (statement: Statement, options: Options, so: StorageLayout) => Partial<StorageLayout>;

const READERS: Readonly<Record<string, Reader>> = {
  // It lets Anaconda clear a disk whose table it cannot read, which clearpart here does anyway.
  zerombr: () => ({}),
  part: (statement, options, { parts }) => ({ parts: [...parts, partOf(statement, options)] }),
  raid: (statement, options, { raids }) => ({ raids: [...raids, raidOf(statement, options)] }),
  volgroup: (statement, options, { groups }) => ({ groups: [...groups, groupOf(statement, options)] }),
  logvol: (statement, options, { logicals }) => ({ logicals: [...logicals, logicalOf(statement, options)] }),
  reqpart: (_, options) => ({ addBoot: options.has('--add-boot') }),

  ignoredisk({ line }, options, { only, ignored }) {
    const named = (name: string): StorageLayout['only'] =>
      options.has(name) ? [{ line, names: options.list(name) }] : [];
    return { only: [...only, ...named('--only-use')], ignored: [...ignored, ...named('--drives')] };
  },

  clearpart({ line }, options, { clear }) {
    options.accept('--initlabel');
    if (clear) options.fail(`There is a clearpart on line ${clear.line} already. Name all the disks in one.`);
    if (!options.has('--all')) options.fail('clearpart needs --all, since the agent builds on cleared disks only.');
    const table = options.choice('--disklabel', ['gpt', 'msdos']) ?? 'gpt';
    return { clear: { line, names: options.list('--drives') }, table };
  },

  autopart({ line }, options) {
    const kind = options.choice('--type', ['lvm', 'plain', 'partition']) ?? 'lvm';
    const swap = options.has('--hibernation') ? 'hibernation' : 'recommended';
    const [lvm, boot, home, swaps] = ['lvm', 'boot', 'home', 'swap'].map((what) => !options.has(`--no${what}`));
    const type = options.choice(
      '--fstype',
      FILE_SYSTEMS.filter((each) => each !== 'vfat'),
    );
    return {
      autopart: { line, type, lvm: kind === 'lvm' && !!lvm, boot: !!boot, home: !!home, swap: swaps ? swap : null },
    };
  },

  bootloader({ line }, options) {
    const location = options.choice('--location', ['mbr', 'boot', 'none']);
    const drives = [...options.list('--boot-drive'), ...options.list('--driveorder')].slice(0, 1);
    const { data: append = [], error } = kernelParams.safeParse(options.text('--append') ?? '');
    if (error) options.fail(`--append ${error.issues[0]?.message}.`);
    const install = !options.has('--disabled') && location !== 'none';
    const loader = { install, append, timeout: options.number('--timeout', -1, 86_400) };
    return { loader, bootDrive: drives.length > 0 ? { line, names: drives } : null };
  },
};

interface LayoutReading extends Omit<Verdict, 'plan'> {
  /** As much of it as could be read. */
  readonly layout: StorageLayout;
  /** The storage commands alone. */
  readonly commands: string;
  /** No line has been left out of the layout. */
  readonly whole: boolean;
}

export function readLayout(kickstart: string): LayoutReading {
  const { text, errors, passedOver } = storageLinesIn(kickstart);
  const checked = checkKickstart(text, 'DEVEL');
  const findings = [...errors, ...checked.errors];
  const whole = findings.length === 0;
  let layout = EMPTY;
  for (const statement of checked.statements) {
    const options = new Options(statement);
    layout = { ...layout, ...own(READERS, statement.name)?.(statement, options, layout) };
    findings.push(...options.finish().map((message) => ({ line: statement.line, message })));
  }
  return {
    layout,
    commands: text,
    whole,
    problems: findings.sort((a, b) => a.line - b.line).map((finding) => atLine(finding, finding.message)),
    warnings: passedOver.length > 0 ? [`Only storage commands are carried out, so not: ${passedOver.join(', ')}.`] : [],
  };
}

/** Without a machine it finds what would be wrong on any, and gives no plan. */
export function planKickstart(
  kickstart: string,
  machine: Machine | undefined,
): Verdict & { readonly commands: string } {
  const { layout, commands, whole, problems, warnings } = readLayout(kickstart);
  // With a line missing, the others would be blamed for referring to it.
  if (!whole) return { plan: null, commands, problems, warnings };
  const found = machine ? planStorage(layout, machine) : { plan: null, problems: incoherences(layout), warnings: [] };
  return {
    commands,
    plan: problems.length > 0 ? null : found.plan,
    problems: [...problems, ...found.problems],
    warnings: [...warnings, ...found.warnings],
  };
}
