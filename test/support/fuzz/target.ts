/** One parser, as the fuzzer and the benchmark of inputs see it. */
export interface Target<Value = unknown> {
  /** Each must be accepted. */
  readonly samples: readonly (string | Buffer)[];
  /** It refuses by giving `undefined`, or as `throws` says. */
  read(bytes: Buffer): Value;
  /** It refuses with a Problem. Without this it may throw nothing at all. */
  readonly throws?: boolean;
  /** Asserts what must hold of an accepted input, such as that encoding it and reading that gives the same. */
  check?(value: NonNullable<Awaited<Value>>): unknown;
  /** Its parts have fixed places, so edits overwrite and never shift them. */
  readonly inPlace?: boolean;
  /** Puts checksums right after the edits, which would otherwise never get past them. */
  mend?(bytes: Buffer): Buffer;
  /** How many times slower it is than most. It gets that many times fewer runs. */
  readonly cost?: number;
  /** For the benchmark: inputs of about that many bytes, by the name of their shape. */
  readonly shapes?: Readonly<Record<string, (bytes: number) => string>>;
  /** For the benchmark, where ten times its default is more than the parser takes. */
  readonly usualBytes?: number;
}
