/** Reads JSON whose shape nobody has promised. What is odd or missing counts as nothing. */
import type { Json, JsonObject } from './json.ts';
import { isObject } from './json.ts';

export const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

export const objectsIn = (value: Json | undefined): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];
