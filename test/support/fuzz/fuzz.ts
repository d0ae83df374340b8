/** The one property of every parser: it accepts or refuses as it says it does, and what it accepts is sound. */
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Problem } from '../../../src/model/problem.ts';
import { DISKS } from './disks.ts';
import { mutantsOf } from './mutate.ts';
import { PRINTED } from './printed.ts';
import { SETUPS } from './setups.ts';
import { TEXTS } from './texts.ts';
import { WIRE } from './wire.ts';

export const TARGETS = { ...WIRE, ...DISKS, ...TEXTS, ...SETUPS, ...PRINTED };

/** Throws if the parser misbehaves. */
export async function verdictOn(target, input) {
  let value: unknown;
  try {
    value = await target.read(Buffer.from(input));
  } catch (error) {
    if (!(target.throws && error instanceof Problem)) throw error;
  }
  if (value === undefined) return 'refused';
  await target.check?.(value);
  return 'accepted';
}

/** The second form is the one that found.ts takes. */
const shown = (bytes) =>
  `${JSON.stringify(
    String(bytes)
      .replace(/\0{4,}/g, '…')
      .slice(0, 500),
  )}, gzipped and in base64: ${gzipSync(bytes).toString('base64')}`;

/** `onRun` is told the number of each run before it begins. `timeout` is for a run that waits for ever. */
export async function fuzz(target, { seed, runs, timeout = undefined, onRun = (_) => {} }) {
  const counts = { accepted: 0, refused: 0 };
  let stuck = false;
  const property = fc.asyncProperty(mutantsOf(target), async (bytes) => {
    // Shrinking an input that hangs would wait as long again for each step.
    if (stuck) return;
    onRun(counts.accepted + counts.refused + 1);
    stuck = true;
    counts[
      await verdictOn(target, bytes).finally(() => {
        stuck = false;
      })
    ]++;
  });
  const numRuns = Math.ceil(runs / (target.cost ?? 1));
  const { failed, counterexample, errorInstance } = await fc.check(property, {
    seed,
    numRuns,
    timeout,
    unbiased: true,
  });
  if (failed) throw new Error(`Seed ${seed} found ${shown(counterexample[0])}`, { cause: errorInstance });
  return counts;
}
