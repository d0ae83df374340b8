import type * as z from 'zod';
import { textAs } from './parse.ts';

const LABEL = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/i;
const LONGEST = 253;

/** A name that a host may have (RFC 1123), in lower case and with no final dot. */
export function parseDomain(text: string): string | undefined {
  const name = text.trim().replace(/\.$/, '');
  return name.length <= LONGEST && name.split('.').every((label) => LABEL.test(label)) ? name.toLowerCase() : undefined;
}

export const isWithin = (zone: string, name: string): boolean => name === zone || name.endsWith(`.${zone}`);

/** What a node or switch is called in a zone. `undefined` if no host may have its name. */
export function nameIn(zone: string, own: string): string | undefined {
  const name = parseDomain(own);
  return name && (name.endsWith(`.${zone}`) ? name : parseDomain(`${name}.${zone}`));
}

export const domainText: z.ZodType<string, string> = textAs(parseDomain, 'a domain name such as fleet.example.org');
