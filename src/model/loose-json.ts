/** Reads JSON whose shape nobody has promised. What is odd or missing counts as nothing. */
import type { JsonObject } from './json.ts';
import { isObject } from './json.ts';

export const objectOf = (value: unknown): JsonObject => (isObject(value) ? value : {});

export const objectsIn = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);
