import { randomBytes } from 'node:crypto';
import { mkdir, open, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Patience } from '../agent/download.ts';
import type { JsonObject } from '../model/json.ts';
import { macFromBytes } from '../model/mac.ts';
import { GiB } from '../model/size.ts';
import { newUuid } from '../model/uuid.ts';
import { SimulatedBmc } from './bmc.ts';
import type { MachineOptions } from './machine.ts';
import { SimulatedMachine } from './machine.ts';
import type { Account } from './redfish/accounts.ts';
import { SimulatedRedfish } from './redfish/bmc.ts';
import type { Vendor } from './redfish/personalities.ts';

export interface SimulatedServer {
  readonly name: string;
  readonly machine: SimulatedMachine;
  readonly bmc: SimulatedBmc | SimulatedRedfish;
  /** What an operator would enrol it with. */
  readonly driver: string;
  readonly driverInfo: JsonObject;
  /** The file that is its disk. */
  readonly disk: string;
}

interface Rack {
  readonly servers: readonly SimulatedServer[];
  close(): Promise<void>;
}

interface RackOptions {
  readonly folder: string;
  readonly count: number;
  readonly bootUrl: string;
  readonly patience?: Patience;
  readonly programs?: MachineOptions['programs'];
  /** The servers take these in turn. By default all speak IPMI. */
  readonly bmcs?: readonly ('ipmi' | Vendor)[];
}

/** The files are sparse, and take only the room of what is written. */
const DISK_SIZE = 8 * GiB;

/** The hardware type that an operator would choose for each. */
const DRIVERS = {
  generic: 'redfish',
  dell: 'idrac',
  hpe: 'ilo',
  lenovo: 'xclarity',
  supermicro: 'redfish',
  fujitsu: 'irmc',
} as const;

type Managed = Pick<SimulatedServer, 'bmc' | 'driver' | 'driverInfo'>;

const newLogin = (): Account => ({ username: 'admin', password: randomBytes(8).toString('hex') });

async function behindIpmi(machine: SimulatedMachine): Promise<Managed> {
  const login = newLogin();
  const guid = Buffer.from(machine.options.uuid.replaceAll('-', ''), 'hex');
  const bmc = await SimulatedBmc.start({ ...login, chassis: machine, guid });
  const driverInfo = {
    ipmi_address: '127.0.0.1',
    ipmi_port: bmc.port,
    ipmi_username: login.username,
    ipmi_password: login.password,
  };
  return { bmc, driver: 'ipmi', driverInfo };
}

async function behindRedfish(machine: SimulatedMachine, vendor: Vendor): Promise<Managed> {
  const { uuid, mac } = machine.options;
  const bmc = await SimulatedRedfish.start({ ...newLogin(), vendor, systems: [{ machine, uuid, macs: [mac] }] });
  return { bmc, driver: DRIVERS[vendor], driverInfo: bmc.driverInfo };
}

async function startServer(
  { folder, bootUrl, patience, programs, bmcs = [] }: RackOptions,
  number: number,
): Promise<SimulatedServer> {
  const name = `node-${String(number).padStart(2, '0')}`;
  const disk = join(folder, `${name}.disk`);
  await writeFile(disk, '');
  await truncate(disk, DISK_SIZE);

  const uuid = newUuid();
  const mac = macFromBytes(Buffer.of(0x52, 0x54, 0, number >> 16, number >> 8, number));
  const machine = new SimulatedMachine({
    mac,
    uuid,
    bootUrl,
    patience,
    programs,
    disks: [{ name: disk, serial: `SIM${number}`, tran: 'sata' }],
  });
  const kind = bmcs[(number - 1) % bmcs.length] ?? 'ipmi';
  return { name, machine, disk, ...(await (kind === 'ipmi' ? behindIpmi(machine) : behindRedfish(machine, kind))) };
}

/** Simulated servers, powered off, each with a BMC on loopback and a blank disk. */
export async function startRack(options: RackOptions): Promise<Rack> {
  await mkdir(options.folder, { recursive: true });
  const servers = await Promise.all(
    Array.from({ length: options.count }, (_, index) => startServer(options, index + 1)),
  );
  return {
    servers,
    async close(): Promise<void> {
      for (const { machine } of servers) machine.powerOff();
      await Promise.all(servers.map(({ bmc }) => bmc.close()));
    },
  };
}

export async function diskHolds(disk: string, image: Buffer, from = 0): Promise<boolean> {
  const file = await open(disk);
  try {
    return (await file.read(Buffer.alloc(image.length), 0, image.length, 0)).buffer
      .subarray(from)
      .equals(image.subarray(from));
  } finally {
    await file.close();
  }
}

/** Random bytes behind a master boot record with one partition. It looks like a disk, and would boot nothing. */
export function sampleImage(size: number): Buffer {
  const image = randomBytes(size).fill(0, 0, 512);
  image.writeUInt8(0x83, 446 + 4);
  image.writeUInt32LE(2048, 446 + 8);
  image.writeUInt32LE(size / 512 - 2048, 446 + 12);
  image.writeUInt16BE(0x55aa, 510);
  return image;
}
