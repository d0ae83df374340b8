/** The replacement fields of rules, such as `{inventory[cpu][count]}`: the part of Python's `format` that reads data. */
import type { Json } from '../json.ts';
import { isObject, own, printable } from '../json.ts';
import { invalid } from '../problem.ts';
import { formatSize, MiB } from '../size.ts';
import { offer } from '../spelling.ts';

/** All that a field can reach. */
export type Scope = Readonly<Record<string, Json>>;

export interface Filling {
  readonly scope: Scope;
  /** A field that leads nowhere is a failure. Otherwise it is null. */
  readonly strict: boolean;
  /** Makes a value safe to follow the text before it. */
  escape?(text: string, before: string): string;
}

const ROOTS = ['node', 'inventory', 'plugin_data', 'item'];
const MAX_FILLED = 4 * MiB;
const TOKEN = /\{\{|\}\}|\{([a-z_]\w*)((?:\.\w+|\[[^[\]{}]+\])*)([!:][^{}]*)?\}/gi;

interface Field {
  readonly source: string;
  readonly root: string;
  readonly keys: readonly string[];
  /** Python's conversion and format specification. */
  readonly format: string | undefined;
}

function piecesOf(text: string): (string | Field)[] {
  // Text with a lone brace, such as JSON or a password, was not written with doubled braces in mind.
  const unescapes = !/[{}]/.test(text.replace(TOKEN, ''));
  const pieces: (string | Field)[] = [];
  let end = 0;
  for (const { 0: source, 1: root, 2: path = '', 3: format, index } of text.matchAll(TOKEN)) {
    const keys = [...path.matchAll(/\.(\w+)|\[([^\]]+)\]/g)].map(([, attribute, key]) => attribute ?? key ?? '');
    const literal = root === undefined && unescapes ? source.slice(1) : source;
    const isField = root !== undefined && (ROOTS.includes(root) || keys.length > 0);
    pieces.push(text.slice(end, index), isField ? { source, root, keys, format } : literal);
    end = index + source.length;
  }
  return [...pieces, text.slice(end)].filter((piece) => piece !== '');
}

export function fieldsIn(value: Json): Field[] {
  if (typeof value === 'string') return piecesOf(value).filter((piece) => typeof piece !== 'string');
  if (Array.isArray(value)) return value.flatMap(fieldsIn);
  return isObject(value) ? Object.entries(value).flatMap(fieldsIn) : [];
}

/** Refuses fields that no inventory could fill. */
export function checkFields(value: Json, inLoop: boolean): void {
  for (const { root, format } of fieldsIn(value)) {
    if (!ROOTS.includes(root))
      throw invalid(`A field cannot start with "${printable(root, 40)}". ${offer(root, ROOTS)}`);
    if (root === 'item' && !inLoop) throw invalid('{item} has a value only in the args of a loop.');
    if (format && format !== '!s') throw invalid('A field can end in "!s", but takes no other format.');
  }
}

/** Scalars are spelt as Python spells them, since rules written for Ironic compare with that. */
export function textOf(value: Json): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return value === null ? 'None' : JSON.stringify(value);
}

function child(parent: Json | undefined, key: string): Json | undefined {
  if (Array.isArray(parent)) return /^\d+$/.test(key) ? parent[Number(key)] : undefined;
  return isObject(parent) ? own(parent, key) : undefined;
}

/** Text that is one field and nothing else keeps the type of its value. What a field yields is never filled again. */
export function fill(template: Json, { scope, strict, escape: quote = (text) => text }: Filling): Json {
  let size = 0;
  function read({ source, root, keys }: Field): Json {
    const value = keys.reduce(child, own(scope, root));
    if (value === undefined && strict) throw invalid(`There is nothing at ${printable(source, 200)}.`);
    size += textOf(value ?? null).length;
    if (size > MAX_FILLED) throw invalid(`Its fields come to more than ${formatSize(MAX_FILLED)}.`);
    return value ?? null;
  }
  function filled(value: Json): Json {
    if (Array.isArray(value)) return value.map(filled);
    if (isObject(value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [textOf(filled(key)), filled(item)]));
    if (typeof value !== 'string') return value;
    const pieces = piecesOf(value);
    const [only] = pieces;
    if (pieces.length === 1 && typeof only === 'object' && !only.format) return read(only);
    return pieces.reduce<string>(
      (text, piece) => text + (typeof piece === 'string' ? piece : quote(textOf(read(piece)), text)),
      '',
    );
  }
  return filled(template);
}
