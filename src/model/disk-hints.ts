import type { Disk } from './disk.ts';
import type { Json, JsonObject } from './json.ts';
import { isObject, own } from './json.ts';
import { parseBoolean } from './parse.ts';
import { invalid } from './problem.ts';
import { GiB } from './size.ts';

/** Ironic's root device hints, parsed. The same language names disks to protect. */
export interface DiskHints {
  readonly given: JsonObject;
  matches(disk: Disk): boolean;
  /** The hints pick out particular disks by identity, rather than by size or kind. */
  readonly namesDisk: boolean;
  /** They name a single disk, with no `<or>`. */
  readonly namesOne: boolean;
  /** Their author had particular disks in mind, if only by a device's name or a part of a serial. */
  readonly pointsAtDisk: boolean;
}

type Compare = <T extends string | number>(actual: T, wanted: T) => boolean;

const COMPARISONS: Record<string, Compare> = {
  '==': (a, b) => a === b,
  '!=': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  // Not a slip: in OpenStack's matching language a single equals sign means "at least".
  '=': (a, b) => a >= b,
};

const IDENTITY_KEYS = ['serial', 'wwn', 'wwn_with_extension', 'by_path'] as const;
const POINTING_KEYS = [...IDENTITY_KEYS, 'name', 'hctl', 'wwn_vendor_extension'] as const;
const TEXT_KEYS = [...POINTING_KEYS, 'model', 'vendor', 'tran'] as const;

function split(expression: string): { operator: string | undefined; operand: string } {
  const [, operator, operand = ''] = /^(<[a-z-]+>|s(?:==|!=|<=?|>=?)|[=!<>]=?)?\s*(.*)$/s.exec(expression) ?? [];
  return { operator, operand };
}

const alternatives = (operand: string): string[] => operand.split('<or>').map((item) => item.trim());

function sizeTest(expression: string): ((gib: number) => boolean) | undefined {
  const { operator = '==', operand } = split(expression);
  const isNumber = (text: string): boolean => /^\d+(\.\d+)?$/.test(text);
  if (operator === '<range-in>') {
    const [, open, low = '', high = '', close] = /^([[(])\s*(\S+)\s+(\S+?)\s*([\])])$/.exec(operand) ?? [];
    if (!isNumber(low) || !isNumber(high)) return undefined;
    return (gib) => (open === '[' ? gib >= +low : gib > +low) && (close === ']' ? gib <= +high : gib < +high);
  }
  const wanted = operator === '<or>' ? alternatives(operand) : [operand];
  const compare = own(COMPARISONS, operator === '<or>' ? '==' : operator);
  if (!compare || !wanted.every(isNumber)) return undefined;
  return (gib) => wanted.some((size) => compare(gib, Number(size)));
}

function textTest(expression: string): ((text: string) => boolean) | undefined {
  const { operator = 's==', operand } = split(expression);
  if (operand === '') return undefined;
  if (operator === '<in>') return (text) => text.includes(operand);
  if (operator === '<all-in>') return (text) => operand.split(/\s+/).every((word) => text.includes(word));
  if (operator === '<or>') return (text) => alternatives(operand).includes(text);
  const compare = operator.startsWith('s') ? own(COMPARISONS, operator.slice(1)) : undefined;
  return compare && ((text) => compare(text, operand));
}

const isExact = (expression: string): boolean => ['s==', '<or>', undefined].includes(split(expression).operator);

/** lsblk prints a WWN with its extension, and udev a serial behind its model. Those are where people copy them from. */
function spellingsOf(disk: Disk, field: (typeof TEXT_KEYS)[number]): (string | null)[] {
  if (field === 'serial') return [disk.serial, ...(disk.other_serials ?? [])];
  return field === 'wwn' ? [disk.wwn, disk.wwn_with_extension, ...(disk.other_wwns ?? [])] : [disk[field]];
}

function hintTest(key: string, expression: string): ((disk: Disk) => boolean) | undefined {
  if (key === 'rotational') {
    const wanted = parseBoolean(expression);
    return wanted === undefined ? undefined : (disk) => disk.rotational === wanted;
  }
  if (key === 'size') {
    const test = sizeTest(expression);
    return test && ((disk) => test(Math.floor(disk.size / GiB)));
  }
  const field = TEXT_KEYS.find((name) => name === key);
  const test = textTest(expression);
  if (!field || !test) return undefined;
  const exact = isExact(expression);
  return (disk) =>
    (exact ? spellingsOf(disk, field) : [disk[field]]).some((text) => text !== null && test(text.trim().toLowerCase()));
}

/** Refuses any hint that it does not understand: ignoring one would widen the choice of disk. */
export function parseDiskHints(hints: Json, subject: string): DiskHints {
  if (!isObject(hints)) throw invalid(`${subject} must be an object such as {"serial": "S3Z9NB0K"}.`);
  const keys: string[] = ['size', 'rotational', ...TEXT_KEYS];
  const identities: string[] = [];
  const tests = Object.entries(hints).map(([key, value]) => {
    if (!keys.includes(key)) throw invalid(`${subject} has the unknown hint "${key}". Use: ${keys.join(', ')}.`);
    const expression = typeof value === 'object' ? '' : String(value).trim().toLowerCase();
    const test = hintTest(key, expression);
    if (!test) throw invalid(`${subject}.${key} is not a valid hint: ${JSON.stringify(value)}.`);
    if (isExact(expression) && IDENTITY_KEYS.some((name) => name === key)) identities.push(expression);
    return test;
  });
  return {
    given: hints,
    matches: (disk) => tests.every((test) => test(disk)),
    namesDisk: identities.length > 0,
    namesOne: identities.some((expression) => split(expression).operator !== '<or>'),
    pointsAtDisk: POINTING_KEYS.some((key) => key in hints),
  };
}
