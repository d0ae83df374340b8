/** What runs in the renderer's own process. */
import type { Environment } from 'minijinja-js';
import type { JsonObject } from '../../model/json.ts';

export interface Job {
  readonly source: string;
  readonly variables: JsonObject;
  /** Texts that may be printed whatever they hold. */
  readonly trusted: readonly string[];
  readonly fuel: number;
  readonly maxBytes: number;
}

export type Result =
  | { readonly kind: 'text'; readonly text: string }
  | { readonly kind: 'too-large' }
  | { readonly kind: 'out-of-memory' }
  /** The engine's own message, with its excerpt of the template. */
  | { readonly kind: 'error'; readonly message: string }
  /** The numbered `{{ }}` printed characters that could end a word or a line. */
  | { readonly kind: 'unsafe'; readonly prints: readonly { readonly print: number; readonly character: string }[] };

/**
 * It is sent to the process as text, so it may use nothing from outside itself.
 *
 * `quote` and `safe` move the characters that they have vetted into a private plane of Unicode, where `printed` lets
 * them pass, and they are moved back at the end. So vetting survives `~`, `join` and macros, and a value cannot claim it.
 */
export function runJob(environment: Environment, job: Job): Result {
  const VETTED = 0xf0000;
  const SPECIAL = /^%|[^\p{L}\p{N}\p{M}_@%+=:,./\u{10000}-\u{10ffff}-]/gu;
  const ENDS_LINE = /[\p{Cc}\p{Zl}\p{Zp}]/u;
  const vet = (text: string): string =>
    text.replace(SPECIAL, (found) => String.fromCodePoint(VETTED + found.charCodeAt(0)));
  const restore = (text: string): string =>
    text.replace(/[\u{f0000}-\u{fffff}]/gu, (found) => String.fromCharCode((found.codePointAt(0) ?? VETTED) - VETTED));
  const textOf = (value: unknown): string => String(value ?? '');

  // A filter that throws would bring the engine down, so each notes its complaint and goes on.
  const unsafe = new Map<number, string>();
  let misuse: string | undefined;
  const defined =
    (name: string, filter: (value: unknown, ...args: unknown[]) => string) =>
    (value: unknown, ...args: unknown[]): string => {
      if (value === undefined || value === null || value instanceof Map)
        misuse ??= `${name} was given ${value instanceof Map ? 'a mapping' : 'a value that is not defined'}`;
      return filter(value, ...args);
    };

  /** Backslashes, because a word in quotes would come apart if the template put quotes of its own round it. */
  function quote(value: unknown): string {
    if (Array.isArray(value)) return value.map(quote).join(vet(' '));
    const text = restore(textOf(value));
    if (ENDS_LINE.test(text))
      misuse ??= 'quote was given a line break or a control character. Use b64encode, and decode it in a script';
    return vet(text === '' ? "''" : text.replace(SPECIAL, '\\$&'));
  }

  function format(pattern: unknown, ...args: unknown[]): string {
    return textOf(pattern).replace(/%([-0]?)(\d{0,3})(?:\.(\d\d?))?(.)/g, (whole, flag, width, digits, type) => {
      if (type === '%') return '%';
      const value = args.shift();
      const number = Number(value);
      const integer = Math.trunc(number);
      const forms: Record<string, string> = {
        s: textOf(value),
        d: String(integer),
        x: integer.toString(16),
        f: number.toFixed(Number(digits ?? 6)),
      };
      const text = forms[type];
      if (text === undefined || value === undefined || (type !== 's' && Number.isNaN(number)))
        misuse ??= `format has no fitting value for ${whole}. It knows %s, %d, %x and %f`;
      return flag === '-' ? textOf(text).padEnd(Number(width)) : textOf(text).padStart(Number(width), flag || ' ');
    });
  }

  const filters = {
    quote,
    format,
    safe: (value: unknown): string => vet(textOf(value)),
    b64encode: (value: unknown): string => Buffer.from(restore(textOf(value))).toString('base64'),
  };
  for (const [name, filter] of Object.entries(filters)) environment.addFilter(name, defined(name, filter));
  environment.addFilter('printed', (text: string, print: number): string => {
    const [character] = text.match(SPECIAL) ?? [];
    if (character === undefined || job.trusted.includes(text)) return vet(text);
    unsafe.set(print, character);
    return '';
  });
  environment.enablePyCompat();
  environment.removeGlobal('debug');
  Object.assign(environment, { debug: true, undefinedBehavior: 'strict', keepTrailingNewline: true, fuel: job.fuel });

  try {
    const text = restore(environment.renderNamedStr('template', job.source, job.variables));
    if (misuse) return { kind: 'error', message: misuse };
    if (unsafe.size > 0)
      return { kind: 'unsafe', prints: [...unsafe].map(([print, character]) => ({ print, character })) };
    return Buffer.byteLength(text) > job.maxBytes ? { kind: 'too-large' } : { kind: 'text', text };
  } catch (error) {
    // WebAssembly traps when it is refused memory.
    if (!(error instanceof Error) || error.name !== 'Error') return { kind: 'out-of-memory' };
    // What follows the tildes lists the variables' values.
    return { kind: 'error', message: error.message.split('\n~~~~')[0] ?? '' };
  }
}
