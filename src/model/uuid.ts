import type * as z from 'zod';
import { textAs } from './parse.ts';

const UUID = /^([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$/i;

/** The canonical form of a UUID written in either case, with or without hyphens. */
export function parseUuid(text: string): string | undefined {
  return UUID.exec(text)?.slice(1).join('-').toLowerCase();
}

export const uuidText: z.ZodType<string, string> = textAs(parseUuid, 'a UUID');

export const newUuid = (): string => crypto.randomUUID();
