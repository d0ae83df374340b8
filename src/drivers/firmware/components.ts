import * as z from 'zod';
import type { FirmwareComponent, FirmwareReading } from '../../model/facts.ts';
import { redate } from '../../model/facts.ts';
import { httpUrl, integer } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import type { Tx } from '../../store/engine.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';

const image = z.strictObject({
  url: httpUrl,
  checksum: z
    .string()
    .regex(/^([0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128})$/i, 'must be a SHA-256, SHA-512 or SHA-1 digest in hexadecimal')
    .optional(),
  /** `pull` has the BMC fetch the URL. `push` fetches it here and uploads it. */
  transfer: z.enum(['pull', 'push']).optional(),
  /** Seconds to leave the BMC alone afterwards. */
  wait: integer(0, 3600).optional(),
});

/** Only pipelines set the last two, or give a `file:` URL. */
export type FirmwareImage = z.output<typeof image> & {
  component?: string;
  proxy?: string;
  /** A BMC that pulls is to fetch it from us, and not from its source. */
  relayed?: boolean;
};

/** The arguments of `firmware.update`. */
export const firmwareUpdates = z.strictObject({
  settings: z
    .array(image.extend({ component: z.string().regex(/^(bios|bmc|nic:.{1,200})$/, 'must be bios, bmc or nic:ID') }))
    .min(1),
});

/** The arguments of `management.update_firmware`, whose files may be for any part of the machine. */
export const firmwareImages = z.strictObject({
  firmware_images: z.array(image.extend({ source: z.literal('http').optional() })).min(1),
});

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
