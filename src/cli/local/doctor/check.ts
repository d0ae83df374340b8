export interface Check {
  readonly subject: string;
  /** A `warning` may be harmless, or could not be looked into. A `problem` keeps machines from booting. */
  readonly result: 'ok' | 'warning' | 'problem';
  readonly message: string;
}

export const checker =
  (subject: string) =>
  (result: Check['result'], message: string): Check => ({ subject, result, message });
