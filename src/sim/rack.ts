import { randomBytes } from 'node:crypto';
import { mkdir, open, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Patience } from '../agent/download.ts';
import type { JsonObject } from '../model/json.ts';
import { macFromBytes } from '../model/mac.ts';
import { GiB } from '../model/size.ts';
import { newUuid } from '../model/uuid.ts';
import { SimulatedBmc } from './bmc.ts';
import { SimulatedMachine } from './machine.ts';

export interface SimulatedServer {
  readonly name: string;
  readonly machine: SimulatedMachine;
  readonly bmc: SimulatedBmc;
  /** What an operator would enrol it with. */
  readonly driverInfo: JsonObject;
  /** The file that is its disk. */
  readonly disk: string;
}

export interface Rack {
  readonly servers: readonly SimulatedServer[];
  close(): Promise<void>;
}

export interface RackOptions {
  readonly folder: string;
  readonly count: number;
  readonly bootUrl: string;
  readonly patience?: Patience;
}

/** The files are sparse, and take only the room of what is written. */
const DISK_SIZE = 8 * GiB;

async function startServer({ folder, bootUrl, patience }: RackOptions, number: number): Promise<SimulatedServer> {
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
    disks: [{ name: disk, serial: `SIM${number}`, tran: 'sata' }],
  });
  const login = { username: 'admin', password: randomBytes(8).toString('hex') };
  const bmc = await SimulatedBmc.start({
    ...login,
    chassis: machine,
    guid: Buffer.from(uuid.replaceAll('-', ''), 'hex'),
  });
  const driverInfo = {
    ipmi_address: '127.0.0.1',
    ipmi_port: bmc.port,
    ipmi_username: login.username,
    ipmi_password: login.password,
  };
  return { name, machine, bmc, driverInfo, disk };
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

export async function diskHolds(disk: string, image: Buffer): Promise<boolean> {
  const file = await open(disk);
  try {
    return (await file.read(Buffer.alloc(image.length), 0, image.length, 0)).buffer.equals(image);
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
