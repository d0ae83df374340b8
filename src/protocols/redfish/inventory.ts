/** What a machine is made of, as far as its BMC knows. */
import type { Mac } from '../../model/mac.ts';
import { parseMac } from '../../model/mac.ts';
import type { Controller } from '../../model/raid.ts';
import type { Doc } from './doc.ts';
import { sameWord } from './doc.ts';
import type { Machine } from './machine.ts';
import { readControllers } from './smart-array.ts';
import { driveOf } from './storage.ts';

export interface Processors {
  readonly sockets: number | undefined;
  readonly cores: number | undefined;
  readonly threads: number | undefined;
  readonly model: string | undefined;
  readonly architecture: string | undefined;
  readonly megahertz: number | undefined;
}

export interface Nic {
  readonly name: string;
  readonly mac: Mac;
  /** The USB link between the OS and the BMC, which no cable reaches. */
  readonly internal: boolean;
  readonly linkUp: boolean | undefined;
  readonly megabits: number | undefined;
  readonly ipv4: string | undefined;
}

export interface Hardware {
  readonly system: Doc;
  readonly processors: Processors;
  readonly memoryMiB: number | undefined;
  readonly nics: readonly Nic[];
  readonly controllers: readonly Controller[];
  readonly bmcAddress: string | undefined;
}

const sum = (docs: readonly Doc[], field: string): number | undefined =>
  docs.reduce((total, doc) => total + (doc.number(field) ?? 0), 0) || undefined;

const ARCHITECTURES: readonly [RegExp, string][] = [
  [/x86|intel|\bamd\b/i, 'x86_64'],
  [/\barm|aarch64/i, 'aarch64'],
  [/power/i, 'ppc64le'],
];

async function readProcessors(machine: Machine, system: Doc): Promise<Processors> {
  // GPUs and FPGAs are in the same collection.
  const cpus = (await machine.members(system.link('Processors'))).filter((each) =>
    sameWord(each.text('ProcessorType') ?? 'CPU', 'CPU'),
  );
  const summary = system.part('ProcessorSummary');
  const [first] = cpus;
  const model = first?.text('Model') ?? summary.text('Model');
  const clue = first?.text('InstructionSet') ?? first?.text('ProcessorArchitecture') ?? model ?? '';
  return {
    sockets: cpus.length || summary.number('Count'),
    cores: sum(cpus, 'TotalCores') ?? summary.number('CoreCount'),
    threads: sum(cpus, 'TotalThreads') ?? summary.number('LogicalProcessorCount'),
    model,
    architecture: ARCHITECTURES.find(([pattern]) => pattern.test(clue))?.[1],
    megahertz: first?.number('MaxSpeedMHz'),
  };
}

async function readMemory(machine: Machine, system: Doc): Promise<number | undefined> {
  const gib = system.number('MemorySummary', 'TotalSystemMemoryGiB');
  return gib ? Math.round(gib * 1024) : sum(await machine.members(system.link('Memory')), 'CapacityMiB');
}

const ipv4Of = (nic: Doc): string | undefined =>
  nic
    .parts('IPv4Addresses')
    .map((each) => each.text('Address'))
    .find((address) => address && !/^(0\.0\.0\.0|169\.254\.)/.test(address));

export async function readNics(machine: Machine, system: Doc): Promise<Nic[]> {
  const nics = (await machine.members(system.link('EthernetInterfaces'))).flatMap((doc): Nic[] => {
    const mac = [doc.text('MACAddress'), doc.text('PermanentMACAddress')]
      .map((text) => parseMac(text ?? ''))
      .find((each) => each && !/^(00:){5}00|^(ff:){5}ff/.test(each));
    if (!mac) return [];
    const status = doc.text('LinkStatus');
    const internal = sameWord(doc.id, 'ToManager') || doc.link('HostInterface') !== undefined;
    const linkUp = status === undefined ? undefined : sameWord(status, 'LinkUp');
    return [{ name: doc.id, mac, internal, linkUp, megabits: doc.number('SpeedMbps'), ipv4: ipv4Of(doc) }];
  });
  return nics.filter(({ mac }, at) => nics.findIndex((other) => other.mac === mac) === at);
}

/** Older firmware has only this, where a backplane may stand among the drives, with no size. */
async function readSimpleStorage(machine: Machine, system: Doc): Promise<Controller[]> {
  return (await machine.members(system.link('SimpleStorage'))).map((doc) => {
    const devices = doc.parts('Devices').filter((device) => !device.absent && device.number('CapacityBytes'));
    const drives = devices.map((device, at) => ({ ...driveOf(device), id: device.text('Name') ?? String(at) }));
    return { id: doc.id, aliases: [], levels: [], drives, volumes: [] };
  });
}

export async function readHardware(machine: Machine): Promise<Hardware> {
  const system = await machine.system();
  const controllers = await readControllers(machine, system);
  const hasDrives = controllers.some(({ drives, volumes }) => drives.length + volumes.length > 0);
  const bmcNics = await machine.members((await machine.manager(system))?.link('EthernetInterfaces'));
  return {
    system,
    processors: await readProcessors(machine, system),
    memoryMiB: await readMemory(machine, system),
    nics: await readNics(machine, system),
    controllers: hasDrives ? controllers : await readSimpleStorage(machine, system),
    bmcAddress: bmcNics.map(ipv4Of).find(Boolean),
  };
}
