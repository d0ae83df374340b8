import * as z from 'zod';
import type { BiosSetting } from '../../model/facts.ts';
import { redate } from '../../model/facts.ts';
import { timestamp } from '../../model/time.ts';
import type { Tx } from '../../store/engine.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';

/** The arguments of `bios.apply_configuration`. */
export const biosChanges = z.strictObject({
  settings: z
    .array(z.strictObject({ name: z.string().min(1).max(255), value: z.union([z.string(), z.number(), z.boolean()]) }))
    .min(1),
});

/** Keeps a reading of all of a node's BIOS settings. */
export async function storeBios(tx: Tx, nodeUuid: string, reading: readonly BiosSetting[]): Promise<undefined> {
  const before = (await readFacts(tx, nodeUuid, 'bios')) ?? [];
  await writeFacts(tx, nodeUuid, 'bios', redate(before, reading, 'name', timestamp(Date.now())));
}
