import { guidKey } from '../model/guid.ts';
import { parseIp } from '../model/ip.ts';
import type { Note } from '../model/journal.ts';
import { printable } from '../model/json.ts';
import type { Mac } from '../model/mac.ts';
import type { Node } from '../model/node.ts';
import { holderOf } from '../networking/addresses.ts';
import type { Log } from '../platform/log.ts';
import { nodeWithMac } from '../provisioning/recognition.ts';
import type { Store } from '../store/engine.ts';
import { recordEach } from '../store/journal.ts';
import { lockNodes } from '../store/networking.ts';
import type { Stranger } from '../store/strangers.ts';
import { addStrangers } from '../store/strangers.ts';

const WINDOW_MS = 30_000;
/** Per window. A boot takes about ten, and one through GRUB a few more. */
const NOTES_PER_NODE = 20;
const NOTES_ABOUT_STRANGERS = 200;
/** Each commit waits for the disk, so DHCP's notes wait this long for others to share one with. */
const GATHER_MS = 50;
const NOTES_PER_WRITE = 200;

/**
 * Carries what machines ask for into their journals, and what strangers ask for into the log.
 * Anyone can send this traffic, so repeats are dropped and each node has an allowance.
 */
export class Traffic {
  readonly #store: Store;
  readonly #log: Log;
  readonly #seen = new Map<string | undefined, Set<string>>();
  readonly #unwritten: [nodeUuid: string, Note][] = [];
  readonly #strangers: Stranger[] = [];
  #timer: NodeJS.Timeout | undefined;
  #windowEnds = 0;

  constructor(store: Store, log: Log) {
    this.#store = store;
    this.#log = log;
  }

  /** What a machine asked for in one `boot` is news again in the next. */
  note(nodeUuid: string | undefined, note: Note, boot: Node['boot_prepared_at'] = null): void {
    if (!this.#admits(nodeUuid, `${boot} ${note.message}`)) return;
    if (!nodeUuid)
      this.#log[note.severity ? 'warn' : 'info']({ kind: note.kind, ...note.detail }, printable(note.message));
    else if (this.#unwritten.push([nodeUuid, note]) >= NOTES_PER_WRITE || note.kind !== 'dhcp') void this.flush();
    else this.#timer ??= setTimeout(this.flush, GATHER_MS);
  }

  /** For a machine that asks to boot with a MAC that no node has. */
  stranger(mac: Mac, guid: Uint8Array | undefined): void {
    if (!this.#admits(undefined, mac)) return;
    this.#strangers.push({ mac, guid: (guid && guidKey(guid)) ?? null, at: Date.now() });
    this.#timer ??= setTimeout(this.flush, GATHER_MS);
  }

  /** Notes about a node that has gone meanwhile are dropped. */
  readonly flush = async (): Promise<void> => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const notes = this.#unwritten.splice(0);
    const strangers = this.#strangers.splice(0);
    if (notes.length + strangers.length === 0) return;
    await this.#store
      .write(async (tx) => {
        if (strangers.length > 0) await addStrangers(tx, strangers);
        const present = await lockNodes(
          tx,
          notes.map(([uuid]) => uuid),
        );
        await recordEach(
          tx,
          notes.filter(([uuid]) => present.has(uuid)),
        );
      })
      .catch(this.failed);
  };

  /** For protocols that may tell only the client's IP address. A connection that has closed no longer tells even that. */
  noteFrom(client: string | undefined, note: Note, mac?: Mac): void {
    if (client === undefined) {
      this.note(undefined, note);
      return;
    }
    this.#nodeAt(client, mac)
      .then((node) => this.note(node?.uuid, { ...note, detail: { ...note.detail, client } }, node?.boot_prepared_at))
      .catch(this.failed);
  }

  readonly failed = (error: unknown): void => {
    if (this.#admits(undefined, String(error))) this.#log.error({ err: error }, 'Could not answer a machine');
  };

  async #nodeAt(client: string, named: Mac | undefined): Promise<Node | undefined> {
    const address = parseIp(client);
    const mac = named ?? (address === undefined ? undefined : await holderOf(this.#store.read, address));
    return mac && (await nodeWithMac(this.#store.read, mac))?.node;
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
