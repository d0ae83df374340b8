import { randomUUID } from 'node:crypto';
import type { FirmwareReading } from '../../model/facts.ts';
import type { JsonObject } from '../../model/json.ts';
import { invalid, upstream } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { sleep } from '../../platform/clock.ts';
import type { Upload } from './connection.ts';
import type { Doc } from './doc.ts';
import { lastSegment, sameWord } from './doc.ts';
import { refusedWith } from './errors.ts';
import type { Machine } from './machine.ts';
import { flashStatusOf, readTask, taskIn } from './tasks.ts';

const SIMPLE = 'UpdateService.SimpleUpdate';
const START = 'UpdateService.StartUpdate';

/** What runs now, under Ironic's names: `bios`, `bmc` and `nic:ID`. `only` saves reading the others. */
export async function readComponents(machine: Machine, only?: string): Promise<FirmwareReading[]> {
  const system = await machine.system();
  const manager = !only || only === 'bmc' ? await machine.manager(system) : undefined;
  const chassis = !only || only.startsWith('nic:') ? await machine.chassis(system) : undefined;
  const reading = (component: string, version: string | undefined, doc: Doc | undefined): FirmwareReading => ({
    component,
    current_version: version ?? null,
    vendor: doc?.text('Manufacturer') ?? null,
    model: doc?.text('Model') ?? null,
    serial_number: doc?.text('SerialNumber') ?? null,
  });
  const nics = (await machine.members(chassis?.link('NetworkAdapters'))).map((adapter) =>
    reading(`nic:${adapter.id}`, adapter.parts('Controllers')[0]?.text('FirmwarePackageVersion'), adapter),
  );
  return [
    reading('bios', system.text('BiosVersion'), system),
    reading('bmc', manager?.text('FirmwareVersion'), manager),
    ...nics.filter(({ current_version }) => current_version !== null),
  ].filter(({ component }) => component === (only ?? component));
}

export const updateService = async (machine: Machine): Promise<Doc> =>
  machine.require((await machine.root()).link('UpdateService'), 'firmware updates');

/** Everything that the BMC has a version of, without the copies that Dell keeps to roll back or to install. */
export async function readFirmwareInventory(
  machine: Machine,
): Promise<{ id: string; name: string; version: string | null }[]> {
  const items = await machine.members((await updateService(machine)).link('FirmwareInventory'));
  return items
    .filter(({ id }) => !/^(Previous|Available)-/.test(id))
    .map((item) => ({ id: item.id, name: item.text('Name') ?? item.id, version: item.text('Version') ?? null }));
}

export const canPull = (service: Doc): boolean => service.action(SIMPLE) !== undefined;
export const canPush = (service: Doc): boolean => service.link('MultipartHttpPushUri') !== undefined;

/**
 * With no target a BMC flashes all that the file fits, which behind a shared one includes the neighbours. `service` is
 * given for a pull, for which Supermicro has another name for the BIOS than for an upload.
 */
async function targetsFor(machine: Machine, component: string | undefined, service?: Doc): Promise<JsonObject> {
  const system = await machine.system();
  const { updateTargets } = await machine.vendor(system);
  const shared = (await machine.systemLinks()).length > 1;
  if (!updateTargets && !shared) return {};
  const listed = service && !shared ? await machine.allowed(service, SIMPLE, 'Targets') : [];
  const bios = listed.find((link) => sameWord(lastSegment(link), 'BIOS')) ?? system.link('Bios');
  const own =
    component === 'bmc' ? (await machine.manager(system))?.path : updateTargets && component === 'bios' && bios;
  const target = own || (shared && system.path);
  return target ? { Targets: [target] } : {};
}

/** Has the BMC fetch a file and flash it. Resolves with where to follow that. */
export async function pullFirmware(
  machine: Machine,
  url: string,
  component: string | undefined,
): Promise<string | null> {
  const service = await updateService(machine);
  const body = { ImageURI: url, ...(await targetsFor(machine, component, service)) };
  const answer = await machine.act(service, SIMPLE, body).catch((error: unknown) => {
    if (!refusedWith(error, 400) || !error.mentions(/TransferProtocol/)) throw error;
    return machine.act(service, SIMPLE, {
      ...body,
      TransferProtocol: new URL(url).protocol.slice(0, -1).toUpperCase(),
    });
  });
  return taskIn(answer) ?? (flashStatusOf(service) ? service.path : null);
}

export interface FirmwareFile extends Omit<Upload, 'type'> {
  readonly name: string;
}

function formOf(parameters: JsonObject, file: FirmwareFile): Upload {
  const boundary = randomUUID();
  const part = (disposition: string, type: string): string =>
    `--${boundary}\r\nContent-Disposition: form-data; ${disposition}\r\nContent-Type: ${type}\r\n\r\n`;
  const head = Buffer.from(
    `${part('name="UpdateParameters"', 'application/json')}${JSON.stringify(parameters)}\r\n` +
      part(`name="UpdateFile"; filename="${file.name.replace(/[^\w.-]/g, '_')}"`, 'application/octet-stream'),
  );
  const tail = Buffer.from(`\r\n--${boundary}--\r\n`);
  return {
    type: `multipart/form-data; boundary=${boundary}`,
    length: head.length + file.length + tail.length,
    async *open(): AsyncGenerator<Buffer> {
      yield head;
      yield* file.open();
      yield tail;
    },
  };
}

export function assertFits(machine: Machine, service: Doc, { name, length }: FirmwareFile): void {
  const limit = service.number('MaxImageSizeBytes');
  if (limit && length > limit)
    throw invalid(`${name} has ${formatSize(length)}. ${machine.name} takes at most ${formatSize(limit)}.`);
}

/** Uploads a file for the BMC to flash. Resolves with where to follow that. */
export async function pushFirmware(
  machine: Machine,
  file: FirmwareFile,
  component: string | undefined,
  timeoutMs: number,
): Promise<string | null> {
  const deadline = performance.now() + timeoutMs;
  const service = await updateService(machine);
  const path = service.link('MultipartHttpPushUri');
  if (!path) throw machine.lacks('firmware uploads');
  const { startsUpdates, keepBmcSettings } = await machine.vendor(await machine.system());
  const start = startsUpdates ? service.action(START)?.link('target') : undefined;
  const parameters = {
    Targets: [],
    ...(await targetsFor(machine, component)),
    '@Redfish.OperationApplyTime': start ? 'OnStartUpdateRequest' : 'Immediate',
    ...(component === 'bmc' && keepBmcSettings && { Oem: keepBmcSettings }),
  };
  const task = taskIn(await machine.send({ method: 'POST', path, upload: formOf(parameters, file) }, timeoutMs));
  if (!start) return task;

  // The first task only checks the file.
  for (let pause = 50; task; pause = Math.min(pause * 2, 5000)) {
    const { state, said } = await readTask(machine, task);
    if (state === 'failed') throw upstream(`${machine.name} refused ${file.name}: ${said}`);
    if (state === 'done' || state === 'gone') break;
    if (performance.now() >= deadline)
      throw upstream(`${machine.name} is still checking ${file.name}. Nothing was flashed.`);
    await sleep(pause, undefined, { signal: machine.options.signal });
  }
  // With no body: an X12 may call even an empty object malformed.
  return taskIn(await machine.send({ method: 'POST', path: start }));
}
