/** The update service. The BMC's own firmware restarts it at once, and the BIOS's waits for the machine's next boot. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { tryParseJson } from '../../model/json.ts';
import { MiB } from '../../model/size.ts';
import { download, readBody } from '../../protocols/http.ts';
import type { Context } from './context.ts';
import type { Tasks } from './tasks.ts';
import type { Reply, Request } from './tree.ts';
import { accept, HEALTHY, Refusal, ROOT } from './tree.ts';

type Component = 'bmc' | 'bios';

/** A stand-in for a vendor's firmware file. Anything may follow its first line. */
export const firmwareImage = (component: Component, version: string): Buffer =>
  Buffer.from(`Simulated firmware: ${component} ${version}\n`);

const SERVICE = `${ROOT}/UpdateService`;
const PROTOCOLS = ['HTTP', 'HTTPS'];
const targets = { Targets: z.array(z.string()).optional() };

export class Firmware {
  readonly versions: Record<Component, string> = { bmc: '1.0.0', bios: '1.0.0' };
  readonly link: JsonObject;
  readonly #context: Context;
  readonly #tasks: Tasks;
  #stagedBios: string | undefined;

  constructor(context: Context, tasks: Tasks) {
    const { tree, personality } = context;
    const { push } = personality.firmware;
    this.#context = context;
    this.#tasks = tasks;
    for (const component of ['bmc', 'bios'] as const) {
      const [id, Name] = personality.firmware[component];
      tree.add(`${SERVICE}/FirmwareInventory/${id}`, {
        type: 'SoftwareInventory.v1_4_0',
        get: () => ({ Name, Version: this.versions[component], Updateable: true, Status: HEALTHY }),
      });
    }
    if (push) tree.add(push, { post: (request) => this.#push(request) });
    this.link = tree.fixed(SERVICE, 'UpdateService.v1_11_0', {
      ServiceEnabled: true,
      Status: HEALTHY,
      ...(push && { MultipartHttpPushUri: push }),
      FirmwareInventory: tree.collection(`${SERVICE}/FirmwareInventory`, 'SoftwareInventory'),
      Actions: tree.action(SERVICE, 'UpdateService.SimpleUpdate', ({ body }) => this.#pull(body), {
        'TransferProtocol@Redfish.AllowableValues': PROTOCOLS,
      }),
    });
  }

  booted(): void {
    this.versions.bios = this.#stagedBios ?? this.versions.bios;
    this.#stagedBios = undefined;
  }

  #pull(body: JsonObject): Reply {
    const order = z.object({ ImageURI: z.string(), TransferProtocol: z.enum(PROTOCOLS).optional(), ...targets });
    const { ImageURI } = accept(order, body);
    return this.#tasks.start('FirmwareUpdate', async () => {
      const response = await download(ImageURI, { timeoutMs: 30_000, signal: this.#context.signal });
      const image = await readBody(response, 256 * MiB);
      if (response.statusCode !== 200) throw new Error(`The image could not be fetched: HTTP ${response.statusCode}.`);
      this.#flash(image);
    }).accepted;
  }

  async #push({ bytes, headers }: Request): Promise<Reply> {
    const form = await new Response(bytes, { headers: { 'content-type': headers['content-type'] ?? '' } })
      .formData()
      .catch(() => undefined);
    const [parameters, file] = [form?.get('UpdateParameters'), form?.get('UpdateFile')];
    if (!parameters || !(file instanceof Blob))
      throw new Refusal(400, 'MissingOrMalformedPart', 'The form needs the parts UpdateParameters and UpdateFile.');
    accept(z.object(targets), tryParseJson(await new Response(parameters).text()));
    const image = Buffer.from(await file.arrayBuffer());
    return this.#tasks.start('FirmwareUpdate', () => this.#flash(image)).accepted;
  }

  #flash(image: Buffer): void {
    const [, component, version] = /^Simulated firmware: (bmc|bios) (.+)\n/.exec(image.toString('utf8', 0, 200)) ?? [];
    if (!version) throw new Error('The file is not firmware for this system.');
    if (component === 'bios') this.#stagedBios = version;
    else {
      this.versions.bmc = version;
      this.#context.restart();
    }
  }
}
