/** Virtual drives. As on a real BMC, an image stays on its server and is read in ranges. */
import { basename } from 'node:path';
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { readBody, send } from '../../protocols/http.ts';
import type { Context } from './context.ts';
import type { Disc } from './host.ts';
import type { Handler } from './tree.ts';
import { accept, Refusal } from './tree.ts';

const SECTOR = 2048;

async function mount(url: string, signal: AbortSignal): Promise<Disc> {
  const options = { timeoutMs: 30_000, signal };
  const head = (await send(url, { ...options, method: 'HEAD' })).resume();
  if (head.statusCode !== 200) throw new Error(`HEAD got HTTP ${head.statusCode}`);
  const size = Number(head.headers['content-length']);
  if (!size) throw new Error('HEAD gave no length');

  async function read(start: number, length: number): Promise<Buffer> {
    const response = await send(url, { ...options, headers: { range: `bytes=${start}-${start + length - 1}` } });
    // A server that ignores ranges will do for an image that fits in one.
    if (response.statusCode === 206 || (response.statusCode === 200 && start === 0 && size <= length))
      return readBody(response, length);
    response.destroy();
    throw new Error(`a range of the image got HTTP ${response.statusCode}`);
  }
  await read(0, SECTOR);
  return { size, read };
}

const flags = { Inserted: z.boolean().optional(), WriteProtected: z.boolean().optional() };
const source = {
  Image: z.string(),
  TransferProtocolType: z.enum(['HTTP', 'HTTPS']).optional(),
  TransferMethod: z.literal('Stream').optional(),
  UserName: z.string().optional(),
  Password: z.string().optional(),
};

export class Slot {
  /** The URL of what is inserted. */
  image: string | null = null;
  disc: Disc | undefined;
  readonly id: string;
  readonly optical: boolean;
  readonly #context: Context;

  constructor(context: Context, path: string, types: readonly string[], refuses: () => boolean) {
    const { tree, faults } = context;
    this.#context = context;
    this.id = basename(path);
    this.optical = types.includes('DVD');
    const only =
      (route: 'action' | 'patch', handler: Handler): Handler =>
      (request) => {
        if (refuses() || (route === 'patch') !== (faults.insert === 'patch-only'))
          throw new Refusal(405, 'OperationNotAllowed', 'This slot does not take that request.');
        return handler(request);
      };
    const insert = only('action', ({ body }) => this.#insertByAction(body));
    const eject = only('action', () => this.#eject());
    const Actions = {
      ...tree.action(path, 'VirtualMedia.InsertMedia', insert),
      ...tree.action(path, 'VirtualMedia.EjectMedia', eject),
    };
    tree.add(path, {
      type: 'VirtualMedia.v1_4_0',
      get: () => ({
        MediaTypes: types.filter((type) => !(faults.dvdOnly && type === 'CD')),
        Image: this.image,
        ImageName: this.image && basename(this.image),
        Inserted: this.image !== null,
        WriteProtected: true,
        ConnectedVia: this.image ? 'URI' : 'NotConnected',
        ...(!refuses() && faults.insert !== 'patch-only' && { Actions }),
      }),
      patch: only('patch', ({ body }) => {
        if (body.Image === null) return this.#eject();
        return this.#insert(accept(z.strictObject({ ...source, ...flags, Inserted: z.literal(true) }), body).Image);
      }),
    });
  }

  #insertByAction(body: JsonObject): Promise<undefined> {
    const { insert } = this.#context.faults;
    const { Image, TransferProtocolType } = accept(
      z.strictObject({ ...source, ...(insert !== 'refuses-flags' && flags) }),
      body,
    );
    if (insert === 'needs-protocol' && !TransferProtocolType) {
      const [action, name] = ['VirtualMedia.InsertMedia', 'TransferProtocolType'];
      throw new Refusal(400, 'ActionParameterMissing', `The action ${action} requires ${name}.`, action, name);
    }
    return this.#insert(String(Image));
  }

  async #insert(url: string): Promise<undefined> {
    if (this.image) throw new Refusal(409, 'ResourceInUse', 'The slot already holds an image.');
    this.disc = await mount(url, this.#context.signal).catch((error: unknown) => {
      throw new Refusal(400, 'ResourceMissingAtURI', `The image cannot be mounted: ${messageOf(error)}.`);
    });
    this.image = url;
  }

  #eject(): void {
    if (!this.image) throw new Refusal(400, 'ResourceNotFound', 'The slot holds no image.');
    this.image = null;
    this.disc = undefined;
  }
}

/** Adds the personality's slots below `path`. `firstSlotRefuses` adds a spare one, if it is on from the start. */
export function addSlots(context: Context, path: string): Slot[] {
  const { personality, faults } = context;
  const slots = Object.entries(personality.media.slots);
  const firstOptical = slots.findIndex(([, types]) => types.includes('DVD'));
  if (faults.firstSlotRefuses) slots.push(['Spare', ['CD', 'DVD']]);
  return slots.map(
    ([id, types], index) =>
      new Slot(context, `${path}/${id}`, types, () => index === firstOptical && faults.firstSlotRefuses === true),
  );
}
