/** Reading a BMC's repository of sensor records, and its sensors. */
import type { Health } from '../../model/node.ts';
import { upstream } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import type { Ask } from './client.ts';
import { CommandRefused, refusedWith, unlessRefused } from './client.ts';
import { BMC, COMMANDS, COMPLETION, uint16 } from './message.ts';
import type { SensorRecord } from './sdr.ts';
import { convert, decodeFactors, healthOf, NON_LINEAR, SDR_HEADER_BYTES } from './sdr.ts';

/** As the id of the next record, it means that there is none. */
export const LAST_RECORD = 0xffff;
export const WHOLE_RECORD = 0xff;
const MAX_RECORDS = 4096;
const MAX_RESERVATIONS = 8;
const SMALLEST_PIECE = 4;

/** Changes whenever the repository does. `undefined` for an empty one. */
export async function repositoryVersion(ask: Ask): Promise<string | undefined> {
  const info = await ask(COMMANDS.getSdrInfo);
  // The count of records, and the times of the last addition and erasure.
  return info[1] || info[2] ? info.toString('hex', 1, 3) + info.toString('hex', 5, 13) : undefined;
}

/** Every record, as its bytes. */
export async function readRepository(ask: Ask): Promise<Buffer[]> {
  const reserve = async (): Promise<number[]> => [
    ...Buffer.concat([(await unlessRefused(ask(COMMANDS.reserveSdr))) ?? Buffer.alloc(0)], 2),
  ];
  let reservation = await reserve();
  /** BMCs differ in how much they send at once, and in how they say that it was too much. */
  let piece = WHOLE_RECORD;

  async function readRecord(id: number): Promise<{ next: number; record: Buffer }> {
    let [record, next, reservations] = [Buffer.alloc(0), LAST_RECORD, 0];
    for (let size = SDR_HEADER_BYTES; record.length < size; size = SDR_HEADER_BYTES + (record[4] ?? 0)) {
      const wanted = piece === WHOLE_RECORD && record.length === 0 ? piece : Math.min(piece, size - record.length);
      try {
        const answer = await ask(COMMANDS.getSdr, ...reservation, ...uint16(id), record.length, wanted);
        if (answer.length < 2) throw upstream('The BMC sent a sensor record that is cut short. Reset the BMC.');
        next = answer.readUInt16LE();
        if (answer.length === 2) break;
        record = Buffer.concat([record, answer.subarray(2)]);
      } catch (error) {
        if (refusedWith(error, COMPLETION.reservationLost) && ++reservations <= MAX_RESERVATIONS) {
          // A pause of chance, so that two readers do not take it from each other for ever.
          await sleep(Math.random() * 100 * (reservations - 1));
          reservation = await reserve();
        } else if (error instanceof CommandRefused && piece > SMALLEST_PIECE && reservations <= MAX_RESERVATIONS) {
          piece = Math.min(32, piece >> 1);
        } else throw error;
      }
    }
    return { next, record };
  }

  const records = new Map<number, Buffer>();
  for (let id = 0; id !== LAST_RECORD && !records.has(id); ) {
    if (records.size === MAX_RECORDS)
      throw upstream(`The BMC lists more than ${MAX_RECORDS} sensor records. Reset it.`);
    const { next, record } = await readRecord(id);
    records.set(id, record);
    id = next;
  }
  return [...records.values()];
}

interface Reading {
  readonly value: number | null;
  readonly health: Health | null;
}

const NO_READING: Reading = { value: null, health: null };
export const SCANNING = 0x40;
export const UNAVAILABLE = 0x20;

export async function readSensor(ask: Ask, sensor: SensorRecord): Promise<Reading> {
  const { owner, lun, number, scale } = sensor;
  // The BMC would answer with a sensor of its own that has the same number.
  if (owner !== BMC) return NO_READING;
  const [raw = 0, flags = 0, low = 0, high = 0] =
    (await unlessRefused(ask({ ...COMMANDS.getSensorReading, lun }, number))) ?? [];
  if (!(flags & SCANNING) || flags & UNAVAILABLE) return NO_READING;
  const health = healthOf(sensor, low | (high << 8));
  if (!scale || scale.curve < NON_LINEAR) return { value: scale ? convert(raw, scale) : null, health };
  const factors = await unlessRefused(ask({ ...COMMANDS.getReadingFactors, lun }, number, raw));
  return { value: factors ? convert(raw, { ...scale, ...decodeFactors(factors.subarray(1)) }) : null, health };
}
