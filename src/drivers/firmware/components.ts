import * as z from 'zod';
import type { FirmwareComponent } from '../../model/facts.ts';
import { redate } from '../../model/facts.ts';
import { httpUrl, integer } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import type { Tx } from '../../store/engine.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';

/** The arguments of `firmware.update`. */
export const firmwareUpdates = z.strictObject({
  settings: z
    .array(
      z.strictObject({
        component: z.string().regex(/^(bios|bmc|nic:.{1,200})$/, 'must be bios, bmc or nic:ID'),
        url: httpUrl,
        wait: integer(0, 3600).optional(),
      }),
    )
    .min(1),
});

export type FirmwareReading = Omit<FirmwareComponent, 'initial_version' | 'last_version_flashed'>;

/** Keeps a reading of all of a node's firmware. `flashed` names the components that have just been updated. */
export async function storeFirmware(
  tx: Tx,
  nodeUuid: string,
  reading: readonly FirmwareReading[],
  flashed: readonly string[] = [],
): Promise<undefined> {
  const before = (await readFacts(tx, nodeUuid, 'firmware')) ?? [];
  const components = reading.map((found): FirmwareComponent => {
    const old = before.find(({ component }) => component === found.component);
    return {
      ...found,
      initial_version: old?.initial_version ?? found.current_version,
      last_version_flashed: flashed.includes(found.component)
        ? found.current_version
        : (old?.last_version_flashed ?? null),
    };
  });
  await writeFacts(tx, nodeUuid, 'firmware', redate(before, components, 'component', timestamp(Date.now())));
}
