/** Serial numbers, by which a machine is told from the one that took its place. */
import { printable } from './json.ts';

const PLACEHOLDER =
  /^(|n\/?a|none|null|unknown|empty|default string|.*(to be filled|not (specified|available|applicable)|serial ?n).*|0?123456789\d*|(.)\4*)$/i;

/** `undefined` for what firmware puts where a serial number should be. */
export function realSerial(text: unknown): string | undefined {
  const serial = typeof text === 'string' ? printable(text, 127).trim() : '';
  return PLACEHOLDER.test(serial) ? undefined : serial;
}

export const sameSerial = (a: string, b: string): boolean => a.toUpperCase() === b.toUpperCase();

/** A BMC and the firmware's own tables may name different parts, so each is compared only with itself. */
export interface Serials {
  readonly bmc?: string;
  readonly firmware?: string;
}
