/** NVMe's own ways to erase, through nvme-cli. Commands go to a namespace's device, never to a controller by number. */
import { basename } from 'node:path';
import * as z from 'zod';
import type { Disk } from '../../model/disk.ts';
import { tryParseJson } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { upstream } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import { attribute } from '../disks/sysfs.ts';
import type { System } from '../system.ts';
import type { Workshop } from '../workshop.ts';
import type { NvmeAbilities } from './methods.ts';

const OPCODE = { format: 0x80, sanitize: 0x84 } as const;
const SANITIZE_ACTION = { exitFailure: 1, block: 2, crypto: 4 } as const;
/** Without this, a drive whose sanitize fails is unusable until another succeeds. */
const ALLOW_EXIT = 1 << 3;
const SANITIZE_STATUS = { done: 1, running: 2, failed: 3, doneDeallocating: 4 } as const;
/** Most drives take seconds. One that erases by writing can take hours. */
const LONGEST_MS = 12 * 3600_000;

const bit = (value: number, at: number): boolean => ((value >> at) & 1) === 1;

async function identify<T>(system: System, what: string, disk: Disk, schema: z.ZodType<T>): Promise<T> {
  const printed = await system.run('nvme', [what, disk.name, '--output-format=json']);
  return parse(schema, tryParseJson(printed), `nvme ${what}`);
}

export async function nvmeAbilities(system: System, disk: Disk): Promise<NvmeAbilities> {
  const fields = z.object({ oacs: z.int(), fna: z.int(), sanicap: z.int().default(0) });
  const { oacs, fna, sanicap } = await identify(system, 'id-ctrl', disk, fields);
  return {
    sanitizeCrypto: bit(sanicap, 0),
    sanitizeBlock: bit(sanicap, 1),
    format: bit(oacs, 1),
    formatCrypto: bit(fna, 2),
    formatsAll: bit(fna, 0) || bit(fna, 1),
  };
}

/** Commands are spelt out because `nvme format` widens some requests to every namespace, and resets their layout. */
const send = (system: System, disk: Disk, opcode: number, namespace: number, cdw10: number): Promise<string> =>
  system.run('nvme', [
    ...['admin-passthru', disk.name, `--opcode=${opcode}`],
    ...[`--namespace-id=${namespace}`, `--cdw10=${cdw10}`, `--timeout=${LONGEST_MS}`],
  ]);

export async function formatNamespace(system: System, disk: Disk, crypto: boolean): Promise<void> {
  const id = await attribute(system.path('/sys/block'), basename(disk.name), 'nsid');
  if (!id) throw upstream('The kernel does not say which namespace it is.');
  const { flbas, dps } = await identify(system, 'id-ns', disk, z.object({ flbas: z.int(), dps: z.int() }));
  const layout = (flbas & 0x1f) | ((dps & 0xf) << 5) | ((flbas & 0x60) << 7);
  await send(system, disk, OPCODE.format, Number(id), layout | ((crypto ? 2 : 1) << 9));
}

/** Waits for any sanitize to end, and says how the latest did. The log's text is steadier across versions than its JSON. */
async function sanitizeOutcome({ system, signal }: Workshop, disk: Disk): Promise<number> {
  const deadline = performance.now() + LONGEST_MS;
  for (let pause = 10; performance.now() < deadline; pause = Math.min(2 * pause, 5000)) {
    const field = /\(SSTAT\)\s*:\s*(0x[\da-f]+|\d+)/i.exec(await system.run('nvme', ['sanitize-log', disk.name]))?.[1];
    if (field === undefined) throw upstream('Its sanitize log has no status.');
    const status = Number(field) & 7;
    if (status !== SANITIZE_STATUS.running) return status;
    await sleep(pause, undefined, { signal });
  }
  throw upstream('Its sanitize has not ended in 12 hours.');
}

/** A sanitize carries on after a power cut, and until it has ended well the drive refuses to read or write. */
export async function settleSanitize(shop: Workshop, disk: Disk): Promise<number> {
  const status = await sanitizeOutcome(shop, disk);
  if (status === SANITIZE_STATUS.failed) await send(shop.system, disk, OPCODE.sanitize, 0, SANITIZE_ACTION.exitFailure);
  return status;
}

/** Erases every namespace of the drive. */
export async function sanitize(shop: Workshop, disk: Disk, action: 'block' | 'crypto'): Promise<void> {
  await send(shop.system, disk, OPCODE.sanitize, 0, SANITIZE_ACTION[action] | ALLOW_EXIT);
  const status = await settleSanitize(shop, disk);
  if (status !== SANITIZE_STATUS.done && status !== SANITIZE_STATUS.doneDeallocating)
    throw upstream(`The drive reports that the sanitize did not succeed (status ${status}).`);
}
