/** oslo.config's `$name`, `${name}` and `${section.name}`. `$$` and `\$` are a dollar sign. */
import { invalid } from '../model/problem.ts';

const REFERENCE = /[$\\]\$|\$([a-z_]\w*)|\$\{(?:([\w:-]+)\.)?([a-z_]\w*)\}/gi;
/** References that repeat each other can multiply a value without ever forming a circle. */
const MAX_LENGTH = 65_536;
/** For one value, counting those in what it refers to. Empty variables multiply the work and add no length. */
const MAX_REFERENCES = 100;

export interface Variable {
  readonly value: string;
  /** Its dollar signs are only that. */
  readonly literal?: boolean;
}

export type LookUp = (section: string, key: string) => Variable | undefined;

/** A name with no section is looked for in the value's own, then in `[DEFAULT]`. `subject` starts a refusal. */
export function expand(written: Variable, ownSection: string, lookUp: LookUp, subject: string): string {
  let references = 0;
  function bounded(text: string): string {
    if (text.length > MAX_LENGTH) throw invalid(`${subject} is longer than ${MAX_LENGTH} characters.`);
    return text;
  }

  function textOf(variable: Variable, section: string, within: readonly Variable[]): string {
    if (variable.literal) return variable.value;
    if (within.includes(variable)) throw invalid(`${subject} has $variables that refer to each other in a circle.`);
    const text = bounded(variable.value).replace(REFERENCE, (_, bare?: string, named?: string, braced?: string) => {
      const key = bare ?? braced;
      if (!key) return '$';
      if (++references > MAX_REFERENCES) throw invalid(`${subject} uses more than ${MAX_REFERENCES} $variables.`);
      for (const place of named ? [named] : [section, 'DEFAULT']) {
        const found = lookUp(place, key);
        if (found) return textOf(found, place, [...within, variable]);
      }
      // The name is left out: it may be the end of a password.
      throw invalid(`${subject} refers to a $variable that is not set. Set it, or write $$ for a dollar sign.`);
    });
    return bounded(text);
  }
  return textOf(written, ownSection, []);
}
