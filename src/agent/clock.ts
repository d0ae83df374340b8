import { messageOf } from '../model/problem.ts';
import { timestamp } from '../model/time.ts';
import type { Workshop } from './workshop.ts';

const TOLERANCE_MS = 60_000;

/** With a flat battery no certificate would be valid, of the API or of an image's server. The hardware clock is left alone. */
export async function setClock(
  { system, log }: Pick<Workshop, 'system' | 'log'>,
  time: number | undefined,
): Promise<void> {
  const own = Date.now();
  if (time === undefined || Math.abs(time - own) < TOLERANCE_MS) return;
  const found = `The clock said ${timestamp(own)}, and the server's ${timestamp(time)}`;
  await system.run('date', ['-u', '-s', `@${Math.round(time / 1000)}`]).then(
    () => log(`${found}. Going by the server's`),
    (error: unknown) => log(`${found}. It could not be set: ${messageOf(error)}`),
  );
}
