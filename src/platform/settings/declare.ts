import * as z from 'zod';
import { integer } from '../../model/parse.ts';

export interface Setting<T = unknown> {
  readonly schema: z.ZodType<T>;
  /** As it would be written in the file. Without one the setting is optional. */
  readonly fallback: string | undefined;
  readonly help: string;
  /** Other names that an ironic.conf may have it under, as `[section] key`. */
  readonly aliases?: readonly string[];
}

export type Sections = Readonly<Record<string, Readonly<Record<string, Setting>>>>;

export const setting = <T>(schema: z.ZodType<T>, fallback: string, help: string): Setting<T> => ({
  schema,
  fallback,
  help,
});

export const optional = <T>(schema: z.ZodType<T>, help: string): Setting<T | undefined> => ({
  schema,
  fallback: undefined,
  help,
});

export const alsoNamed = <T>(declared: Setting<T>, ...aliases: string[]): Setting<T> => ({ ...declared, aliases });

const MONTH_IN_SECONDS = 30 * 24 * 3600;

export const text: z.ZodString = z.string().min(1);
export const seconds: z.ZodType<number> = integer(1, MONTH_IN_SECONDS);
/** Seconds, where 0 turns the thing off. */
export const secondsOrOff: z.ZodType<number> = integer(0, MONTH_IN_SECONDS);
/** 0 takes any free port. */
export const port: z.ZodType<number> = integer(0, 65535);
