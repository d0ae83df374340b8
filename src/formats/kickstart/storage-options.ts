/** The options of one storage command, read as values that are safe to hand to mkfs, mdadm and LVM. */
import { posix } from 'node:path';
import { parseList } from '../../model/parse.ts';
import { offer } from '../../model/spelling.ts';
import type { Content, Formatted } from '../../model/storage/layout.ts';
import { ESP_MOUNT, FILE_SYSTEMS } from '../../model/storage/layout.ts';
import { parseInteger, shown } from './arguments.ts';
import type { Statement } from './statement.ts';
import { lostDisks } from './statement.ts';
import { splitWords } from './words.ts';

/** A pebibyte in MiB. More would lose precision as bytes. */
const LARGEST = 2 ** 30;

const EXISTING = 'since it builds on cleared disks only';
const REASONS: readonly (readonly [RegExp, string])[] = [
  [/^--(onpart|noformat|useexisting|resize|linux|list|none)$/, EXISTING],
  [/^--(encrypted|passphrase|cipher|luks|pbkdf|escrow|backuppass|hw-pass)/, 'since it does not encrypt'],
  [/^--(thin|pool|cache|metadatasize|profile)/, 'since it makes plain logical volumes only'],
  [/^--(extlinux|sdboot)$/, 'since it installs GRUB only'],
];

/** Whatever is asked for is known, and `finish` refuses the rest: no option can be passed over in silence. */
export class Options {
  readonly faults: string[] = [];
  readonly #statement: Statement;
  readonly #asked = new Set<string>();

  constructor(statement: Statement) {
    this.#statement = statement;
  }

  fail(message: string): void {
    this.faults.push(message);
  }

  text(name: string): string | null {
    this.#asked.add(name);
    return this.#statement.options.get(name) ?? null;
  }

  has(name: string): boolean {
    return this.text(name) !== null;
  }

  /** For those that ask for what happens anyway. */
  accept(...names: string[]): void {
    for (const name of names) this.#asked.add(name);
  }

  list(name: string): string[] {
    const names = parseList(this.text(name) ?? '');
    if (names.length === 0 && this.has(name)) this.fail(`${name} names no disk.`);
    if (names.some((each) => each.length > 255)) this.fail(`${name} has a name of more than 255 characters.`);
    return names.map((each) => each.slice(0, 255));
  }

  number(name: string, least = 0, most = LARGEST): number | null {
    const value = parseInteger(this.text(name) ?? '');
    if (value === undefined || (value >= least && value <= most)) return value ?? null;
    this.fail(`${name} must be from ${least} to ${most}.`);
    return least;
  }

  /** In KiB. Anaconda takes 0 for its default. */
  powerOfTwo(name: string, least: number): number | null {
    const value = this.number(name, 0, 2 ** 22) || null;
    if (value && (value < least || !Number.isInteger(Math.log2(value))))
      this.fail(`${name} counts KiB, and must be a power of two from ${least}.`);
    return value;
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | null {
    const value = this.text(name);
    const chosen = choices.find((each) => each === value?.toLowerCase());
    if (value !== null && !chosen)
      this.fail(`The agent does not support ${name}=${shown(value)}. ${offer(value, choices)}`);
    return chosen ?? null;
  }

  /** Of an array, a volume group or a volume. */
  name(text: string): string {
    if (!/^\w[\w.+-]{0,27}$/.test(text))
      this.fail(
        `The name ${shown(text)} must be up to 28 letters, digits and "_.+-", and start with none of the last three.`,
      );
    return text;
  }

  finish(): string[] {
    const { name: command, options } = this.#statement;
    const refused = [...options.keys()].filter((name) => !this.#asked.has(name));
    const reasonFor = (name: string): string | undefined => REASONS.find(([pattern]) => pattern.test(name))?.[1];
    const sentences = [...new Set(refused.map(reasonFor))].map((reason) => {
      const names = refused.filter((name) => reasonFor(name) === reason).join(', ');
      return `The agent does not support ${command} ${names}${reason ? `, ${reason}` : ''}.`;
    });
    return [...sentences, ...lostDisks(command, this.#statement), ...this.faults];
  }
}

function mountPoint(word: string, options: Options): string {
  if (!/^\/[\w./@+:=-]{0,200}$/.test(word) || word.split('/').includes('..')) {
    options.fail(`${shown(word)} is no mount point. Write a plain absolute path, swap, raid.ID, pv.ID or none.`);
    return word;
  }
  return posix.normalize(word).replace(/(?<=.)\/$/, '');
}

function mkfsOptions(options: Options): string[] {
  const { words, fault } = splitWords(options.text('--mkfsoptions') ?? '', { comments: false });
  if (fault) options.fail(`--mkfsoptions: ${fault}`);
  // An external log or journal would be written to a device that the plan knows nothing of.
  if (words.some((word) => /\/|(dev|device|name)=/.test(word)))
    options.fail('--mkfsoptions cannot name a device or a file.');
  const profile = options.text('--fsprofile');
  return profile ? ['-T', options.name(profile)] : words;
}

function formatOf(word: string, fstype: string | null, options: Options): Formatted {
  const isSwap = word === 'swap' || fstype === 'swap';
  const mount = isSwap || word === 'none' ? null : mountPoint(word, options);
  const isEsp = fstype === 'efi' || (fstype === null && mount === ESP_MOUNT);
  const type = isSwap ? 'swap' : isEsp ? 'vfat' : options.choice('--fstype', FILE_SYSTEMS);
  if (isSwap && word.startsWith('/')) options.fail('Swap has no mount point. Write swap in its place.');
  const [label, flags] = [options.text('--label') || null, options.text('--fsoptions') || null];
  if (label && /^-|\p{Cc}/u.test(label)) options.fail('--label cannot start with "-" or hold control characters.');
  if (flags && !/^[!-~]+$/.test(flags)) options.fail('--fsoptions must be one word, with commas between the options.');
  if (options.has('--fsprofile') && !type?.startsWith('ext'))
    options.fail('--fsprofile needs --fstype=ext2, ext3 or ext4.');
  return { kind: 'format', type, mount, label, options: flags, mkfs_options: mkfsOptions(options) };
}

/** `word` is what follows `part`, `raid` or `logvol`. */
export function contentOf(word: string, options: Options): Content {
  // Anaconda's own files say --fstype="lvmpv" or "mdmember" for members, which their names tell already.
  const fstype = options.text('--fstype')?.toLowerCase() ?? null;
  if (/^raid\.\S+$/.test(word)) return { kind: 'raid member', id: word };
  if (/^pv\.\S+$/.test(word)) return { kind: 'physical volume', id: word };
  if (word === 'biosboot' || fstype === 'biosboot') return { kind: 'BIOS boot' };
  return word === 'none' && !fstype ? { kind: 'nothing' } : formatOf(word, fstype, options);
}
