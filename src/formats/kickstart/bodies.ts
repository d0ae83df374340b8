import type { Finding, Section } from './parse.ts';

/** Anaconda takes any prefix of an option for the option. */
const mentions = (words: readonly string[], option: string): boolean =>
  words.some((word) => word.length > '--'.length && option.startsWith(word));

function faultInPackage(text: string): string | undefined {
  const entry = text.replace(/#.*/s, '').trim();
  if (entry === '-') return 'This "-" excludes nothing. Put a package straight after it, or remove it.';
  const words = /^@(?!\^)/.test(entry) ? entry.slice(1).split(/\s+/) : [];
  if (mentions(words, '--optional') && mentions(words, '--nodefaults'))
    return "A group's --optional and --nodefaults exclude each other. Keep one.";
  return undefined;
}

/** Checks what is inside a section. Scripts are their interpreter's business. */
export function faultsInBody({ name, line, body, end }: Section): Finding[] {
  if (name === '%certificate' && end && body.every((text) => text.trim() === ''))
    return [{ line: end, message: 'This %certificate is empty. Put the certificate above its %end.' }];
  if (name !== '%packages') return [];
  return body.flatMap((text, index) => {
    const message = faultInPackage(text);
    return message ? [{ line: line + 1 + index, message }] : [];
  });
}
