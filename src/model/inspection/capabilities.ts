import type { Json, JsonObject } from '../json.ts';
import { isObject } from '../json.ts';
import { editAt } from './paths.ts';

/** Sets one capability, or removes it. They stay an object if they were one, and are otherwise `key:value,...`. */
export function withCapability(properties: JsonObject, name: string, value: string | undefined): JsonObject {
  return editAt(properties, ['capabilities'], (old): Json | undefined => {
    if (isObject(old)) return editAt(old, [name], () => value);
    const pairs = typeof old === 'string' ? old.split(',').filter((pair) => pair.trim()) : [];
    const isNamed = (pair: string): boolean => pair.split(':')[0]?.trim() === name;
    const others = pairs.filter((pair) => !isNamed(pair));
    if (value === undefined) return others.length === pairs.length ? old : others.join(',') || undefined;
    const at = pairs.findIndex(isNamed);
    return others.toSpliced(at < 0 ? others.length : at, 0, `${name}:${value}`).join(',');
  });
}
