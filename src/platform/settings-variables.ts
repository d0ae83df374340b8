/** oslo.config's `$name`, `${name}` and `${section.name}`. `$$` and `\$` are a dollar sign. */
import { invalid } from '../model/problem.ts';

const REFERENCE = /[$\\]\$|\$([a-z_]\w*)|\$\{(?:([\w:-]+)\.)?([a-z_]\w*)\}/gi;
/** References that repeat each other can multiply a value without ever forming a circle. */
const MAX_LENGTH = 65_536;

export interface Variable {
  readonly value: string;
  /** Its dollar signs are only that. */
  readonly literal?: boolean;
}

export type LookUp = (section: string, key: string) => Variable | undefined;

/** A name with no section is looked for in the value's own, then in `[DEFAULT]`. `subject` starts a refusal. */
export function expand(
  variable: Variable,
  section: string,
  lookUp: LookUp,
  subject: string,
  within: readonly Variable[] = [],
): string {
  if (variable.literal) return variable.value;
  if (within.includes(variable)) throw invalid(`${subject} has $variables that refer to each other in a circle.`);
  const text = variable.value.replace(REFERENCE, (_, bare?: string, named?: string, braced?: string) => {
    const key = bare ?? braced;
    if (!key) return '$';
    for (const place of named ? [named] : [section, 'DEFAULT']) {
      const found = lookUp(place, key);
      if (found) return expand(found, place, lookUp, subject, [...within, variable]);
    }
    // The name is left out: it may be the end of a password.
    throw invalid(`${subject} refers to a $variable that is not set. Set it, or write $$ for a dollar sign.`);
  });
  if (text.length > MAX_LENGTH) throw invalid(`${subject} is longer than ${MAX_LENGTH} characters.`);
  return text;
}
