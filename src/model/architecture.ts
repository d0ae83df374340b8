import type * as z from 'zod';
import { textAs } from './parse.ts';

/** The processors that there are boot files for. */
export const ARCHITECTURES = ['x86_64', 'arm64'] as const;
export type Architecture = (typeof ARCHITECTURES)[number];

/** Linux, Debian, Node and the boot loaders each have their own word. */
export function parseArchitecture(word: unknown): Architecture | undefined {
  if (typeof word !== 'string') return undefined;
  if (/^(x86[-_]64|amd64|x64)$/i.test(word.trim())) return 'x86_64';
  return /^(arm64|aarch64)$/i.test(word.trim()) ? 'arm64' : undefined;
}

export const architectureText: z.ZodType<Architecture, string> = textAs(parseArchitecture, 'x86_64 or arm64');
