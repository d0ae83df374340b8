/** A console's recent output, and whose it is. */
import { promisify } from 'node:util';
import { deflateRaw, inflateRawSync } from 'node:zlib';
import type { Node } from '../../model/node.ts';
import type { Sealed } from '../../model/secrets.ts';
import type { Vault } from '../../platform/vault.ts';
import type { ConsoleRecord } from '../../store/consoles.ts';

/** The last so many bytes. It takes room only as it fills. */
export class History {
  readonly #limit: number;
  #room: Buffer = Buffer.alloc(0);
  #length = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(data: Buffer): void {
    if (this.#length + data.length <= this.#room.length) {
      this.#length += data.copy(this.#room, this.#length);
      return;
    }
    // A new buffer, since what `bytes` has handed out may still be on its way to a viewer.
    const kept = Buffer.concat([this.bytes, data]);
    this.#length = Math.min(kept.length, this.#limit);
    this.#room = Buffer.concat([kept.subarray(kept.length - this.#length)], Math.ceil(this.#length * 1.25));
  }

  get bytes(): Buffer {
    return this.#room.subarray(Math.max(0, this.#length - this.#limit), this.#length);
  }
}

/** Machines print passwords and keys as they boot, so output is stored as a secret is. */
export const sealOutput = async (vault: Vault, output: Buffer): Promise<Sealed> =>
  vault.seal((await promisify(deflateRaw)(output, { level: 1 })).toString('base64'));

export const holdersOf = ({ owner, lessee, instance_uuid }: Node): string =>
  JSON.stringify([owner, lessee, instance_uuid]);

/**
 * Whether the output is still the business of those who hold the node. An undeploy turns a running console off, and
 * changes the provision state, so no output outlasts one.
 */
export function isCurrent(record: ConsoleRecord, node: Node): boolean {
  if (record.holders !== holdersOf(node)) return false;
  return record.stopped ? record.stopped.stateSince === node.provision_updated_at : node.console_enabled;
}

export function outputIn(vault: Vault, record: ConsoleRecord | undefined, node: Node): Buffer {
  if (!record?.output || !isCurrent(record, node)) return Buffer.alloc(0);
  return inflateRawSync(Buffer.from(vault.open(record.output), 'base64'));
}
