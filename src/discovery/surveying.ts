import { readSwitch } from '../drivers/switches/read.ts';
import { messageOf } from '../model/problem.ts';
import type { Switch } from '../model/switch.ts';
import { inParallel } from '../platform/parallel.ts';
import type { Services } from '../provisioning/services.ts';
import type { Planned, Reading } from './survey.ts';
import { Survey } from './survey.ts';

/** A silent device soon gives up its place, so that it does not hold up the rest. */
const PACE = { width: 64, slowMs: 500 };

/** Calls `work` for many devices side by side, and throws the first failure once all have ended. */
export async function forEachDevice<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  async function* each(): AsyncGenerator<T> {
    yield* items;
  }
  const failures: unknown[] = [];
  await inParallel(
    each(),
    PACE,
    async (item) => void (await work(item).catch((error: unknown) => failures.push(error))),
  );
  if (failures.length > 0) throw failures[0];
}

/** Reads, once, each switch that has any of these planned on it. */
export async function survey<P extends Planned>(
  kit: Services,
  planned: readonly P[],
  all: readonly Switch[],
  signal?: AbortSignal,
): Promise<Survey<P>> {
  const byName = new Map(all.map((each) => [each.name, each]));
  const names = new Set(planned.map(({ cable }) => cable.switch));
  const readings = new Map<string, Reading>([...names].sort().map((name) => [name, { fault: 'It is not defined.' }]));
  await forEachDevice(names, async (name) => {
    const parent = byName.get(name);
    if (parent)
      readings.set(name, await readSwitch(kit, parent, signal).catch((error) => ({ fault: messageOf(error) })));
  });
  signal?.throwIfAborted();
  return new Survey(readings, planned, all, kit.settings.discovery.max_macs_per_port);
}
