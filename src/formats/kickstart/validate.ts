import type { Finding } from './parse.ts';
import { parseKickstart } from './parse.ts';
import type { KickstartVersion } from './versions.ts';

/** A file is valid if it has no errors. Both lists are in the order of their lines. */
export interface Verdict {
  readonly errors: readonly Finding[];
  readonly warnings: readonly Finding[];
}

/** Checks a file's form: its quotes and sections. */
export function validateKickstart(text: string, _version: KickstartVersion): Verdict {
  return { errors: parseKickstart(text).errors, warnings: [] };
}
