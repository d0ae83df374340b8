/** The firmware and tools that parameters name. */
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { FirmwareImage } from '../drivers/firmware/components.ts';
import { checkFirmware } from '../drivers/firmware/download.ts';
import type { Closable, Kit } from '../drivers/interfaces.ts';
import { isRemote } from '../model/hardware/schemas.ts';
import { invalid, messageOf } from '../model/problem.ts';
import type { Subject } from './subject.ts';

export function sourceOf({ kit, params }: Subject, file: string, sha256: string | undefined): FirmwareImage {
  const proxy = params.get('proxy-servers')?.[0];
  return {
    url: isRemote(file) ? file : pathToFileURL(join(kit.folder.images, file)).href,
    ...(sha256 && { checksum: sha256 }),
    ...(proxy && isRemote(file) && { proxy }),
  };
}

const GOOD_FOR_MS = 60_000;
const BAD_FOR_MS = 2000;

/** A plan for a thousand machines fetches each file once. Each flash checks its own copy again. */
export class CheckedFiles implements Closable {
  readonly #kit: Kit;
  readonly #closing = new AbortController();
  readonly #checks = new Map<string, Promise<unknown>>();

  constructor(kit: Kit) {
    this.#kit = kit;
  }

  async check(image: FirmwareImage): Promise<void> {
    const key = JSON.stringify(image);
    const known = this.#checks.get(key);
    const checking = known ?? checkFirmware({ kit: this.#kit, signal: this.#closing.signal }, image);
    if (!known) {
      const forgetIn = (ms: number) => (): unknown => setTimeout(() => this.#checks.delete(key), ms).unref();
      this.#checks.set(key, checking);
      void checking.then(forgetIn(GOOD_FOR_MS), forgetIn(BAD_FOR_MS));
    }
    // The fault is the declaration's, and not the machine's.
    await checking.catch((error: unknown) => Promise.reject(invalid(messageOf(error))));
  }

  async close(): Promise<void> {
    this.#closing.abort();
  }
}
