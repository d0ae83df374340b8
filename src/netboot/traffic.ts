import { parseIp } from '../model/ip.ts';
import type { Note } from '../model/journal.ts';
import { printable } from '../model/json.ts';
import type { Mac } from '../model/mac.ts';
import { holderOf } from '../networking/addresses.ts';
import type { Log } from '../platform/log.ts';
import { nodeWithMac } from '../provisioning/recognition.ts';
import type { Store } from '../store/engine.ts';
import { recordAlone } from '../store/journal.ts';

const WINDOW_MS = 30_000;
/** Per window. A boot takes about ten, and one through GRUB a few more. */
const NOTES_PER_NODE = 20;
const NOTES_ABOUT_STRANGERS = 200;

/**
 * Carries what machines ask for into their journals, and what strangers ask for into the log.
 * Anyone can send this traffic, so repeats are dropped and each node has an allowance.
 */
export class Traffic {
  readonly #store: Store;
  readonly #log: Log;
  readonly #seen = new Map<string | undefined, Set<string>>();
  #windowEnds = 0;

  constructor(store: Store, log: Log) {
    this.#store = store;
    this.#log = log;
  }

  note(nodeUuid: string | undefined, note: Note): void {
    if (!this.#admits(nodeUuid, note.message)) return;
    if (nodeUuid) recordAlone(this.#store, nodeUuid, note).catch(this.failed);
    else this.#log[note.severity ? 'warn' : 'info']({ kind: note.kind, ...note.detail }, printable(note.message));
  }

  /** For protocols that may tell only the client's IP address. A connection that has closed no longer tells even that. */
  noteFrom(client: string | undefined, note: Note, mac?: Mac): void {
    if (client === undefined) {
      this.note(undefined, note);
      return;
    }
    this.#nodeAt(client, mac)
      .then((uuid) => this.note(uuid, { ...note, detail: { ...note.detail, client } }))
      .catch(this.failed);
  }

  readonly failed = (error: unknown): void => {
    if (this.#admits(undefined, String(error))) this.#log.error({ err: error }, 'Could not answer a machine');
  };

  async #nodeAt(client: string, named: Mac | undefined): Promise<string | undefined> {
    const address = parseIp(client);
    const mac = named ?? (address === undefined ? undefined : await holderOf(this.#store.read, address));
    return mac && (await nodeWithMac(this.#store.read, mac))?.node.uuid;
  }

  #admits(nodeUuid: string | undefined, message: string): boolean {
    if (Date.now() >= this.#windowEnds) {
      this.#seen.clear();
      this.#windowEnds = Date.now() + WINDOW_MS;
    }
    const messages = this.#seen.get(nodeUuid) ?? new Set();
    if (messages.has(message) || messages.size >= (nodeUuid ? NOTES_PER_NODE : NOTES_ABOUT_STRANGERS)) return false;
    this.#seen.set(nodeUuid, messages.add(message));
    return true;
  }
}
