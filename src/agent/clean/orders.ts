import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { flag, integer, parse } from '../../model/parse.ts';

/** The keys and defaults are ironic-python-agent's, so Ironic's own conductor is understood too. */
const given = z
  .object({
    agent_erase_devices_iterations: integer(0).default(1),
    agent_erase_devices_zeroize: flag.default(true),
    agent_continue_if_secure_erase_failed: flag.default(false),
    agent_enable_nvme_secure_erase: flag.default(true),
    agent_enable_ata_secure_erase: flag.default(true),
    agent_enable_discard_erase: flag.default(true),
    agent_erase_skip_read_only: flag.default(false),
    disk_erasure_concurrency: integer(1).optional(),
  })
  .transform((info) => ({
    randomPasses: info.agent_erase_devices_iterations,
    finalZeros: info.agent_erase_devices_zeroize,
    continueIfSecureFails: info.agent_continue_if_secure_erase_failed,
    nvme: info.agent_enable_nvme_secure_erase,
    ata: info.agent_enable_ata_secure_erase,
    discard: info.agent_enable_discard_erase,
    skipReadOnly: info.agent_erase_skip_read_only,
    concurrency: info.disk_erasure_concurrency,
  }));

export type EraseOrders = z.output<typeof given>;

export const eraseOrdersOf = (info: JsonObject): EraseOrders => parse(given, info, 'driver_internal_info');
