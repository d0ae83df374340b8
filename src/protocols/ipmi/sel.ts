/** The system event log (IPMI 2.0, sections 31 and 32). */
import type { Health } from '../../model/node.ts';
import { upstream } from '../../model/problem.ts';
import type { Timestamp } from '../../model/time.ts';
import { timestamp } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import type { Ask } from './client.ts';
import { refusedWith, unlessRefused } from './client.ts';
import { COMMANDS, COMPLETION, uint16 } from './message.ts';
import type { SensorRecord } from './sdr.ts';
import { convert, NON_LINEAR } from './sdr.ts';
import { LAST_RECORD, WHOLE_RECORD } from './sensors.ts';
import { hex, sensorTypeName, stateOf, THRESHOLD } from './states.ts';

interface LogEntry {
  readonly id: string;
  readonly at: Timestamp | null;
  readonly severity: Health | null;
  readonly message: string;
}

const ENTRY_BYTES = 16;
const FIRST_VENDOR_TYPE = 0xc0;
const FIRST_UNDATED_TYPE = 0xe0;
/** Up to here the clock counts from the BMC's own start, and is no date. */
const CLOCK_NOT_SET = 0x20000000;
export const DEASSERTED = 0x80;
/** In the first data byte: the next two are the reading and the threshold. */
export const WITH_READING = 0x50;
const [FIRMWARE, OS_STOP] = [0x0f, 0x20];

const POST_ERRORS = `|no memory is installed|no usable memory|disk failure|system board failure|diskette failure|
  disk controller failure|keyboard failure|removable boot media not found|video controller failure|no video device|
  the firmware is corrupt|processor voltages do not match|processor speeds do not match`.split(/\|\s*/);

function detailOf(entry: Buffer, sensor: SensorRecord | undefined): string {
  const [sensorType, , type = 0, first = 0, second = 0, third = 0] = entry.subarray(10);
  const scale = sensor?.scale;
  if ((type & ~DEASSERTED) === THRESHOLD) {
    if ((first & 0xf0) !== WITH_READING || !scale || scale.curve >= NON_LINEAR) return '';
    const reading = [convert(second, scale), sensor.unit].join(' ').trim();
    return ` (${reading}, threshold ${convert(third, scale)})`;
  }
  if (sensorType === FIRMWARE && (first & 0xcf) === 0xc0 && POST_ERRORS[second]) return ` (${POST_ERRORS[second]})`;
  // Which module or port it was is in the vendor's own code, and a service manual has the key.
  return first & 0xf0 || sensorType === OS_STOP ? ` (data ${entry.toString('hex', 13)})` : '';
}

/** `sensors` give it names and units. */
export function decodeEntry(entry: Buffer, sensors: readonly SensorRecord[]): LogEntry {
  const [id, type, seconds] = [String(entry.readUInt16LE()), entry.readUInt8(2), entry.readUInt32LE(3)];
  const dated = type < FIRST_UNDATED_TYPE && seconds > CLOCK_NOT_SET && seconds !== 0xffffffff;
  const at = dated ? timestamp(seconds * 1000) : null;
  if (type >= FIRST_VENDOR_TYPE) {
    const data = entry.toString('hex', type < FIRST_UNDATED_TYPE ? 7 : 3);
    return { id, at, severity: null, message: `Vendor's record of type ${hex(type)} (data ${data})` };
  }
  const [owner, channel = 0, , sensorType = 0, number = 0, eventType = 0, first = 0] = entry.subarray(7);
  const sensor = sensors.find(
    (each) =>
      each.number === number && each.owner === owner && each.lun === (channel & 3) && each.sensorType === sensorType,
  );
  const readingType = eventType & ~DEASSERTED;
  const state = stateOf({ sensorType, readingType }, first & 0x0f);
  const what = state?.text ?? `state ${first & 0x0f} of event type ${hex(readingType)}`;
  const ended = (eventType & DEASSERTED) !== 0;
  const subject = sensor
    ? `${sensorTypeName(sensorType)} "${sensor.name}"`
    : `${sensorTypeName(sensorType)} ${hex(number)}`;
  return {
    id,
    at,
    severity: state ? (ended ? 'OK' : state.health) : null,
    message: `${subject}: ${what}${detailOf(entry, sensor)}${ended ? ', now over' : ''}`,
  };
}

async function entryAt(ask: Ask, id: number): Promise<{ id: number; next: number; bytes: Buffer } | undefined> {
  try {
    const answer = await ask(COMMANDS.getSelEntry, 0, 0, ...uint16(id), 0, WHOLE_RECORD);
    if (answer.length < 2 + ENTRY_BYTES) throw upstream('The BMC sent an event that is cut short. Reset the BMC.');
    return { next: answer.readUInt16LE(), id: answer.readUInt16LE(2), bytes: answer.subarray(2, 2 + ENTRY_BYTES) };
  } catch (error) {
    if (refusedWith(error, COMPLETION.notPresent)) return undefined;
    throw error;
  }
}

/** The log can only be walked forwards. Where its ids have no gaps, the older entries need not be read. */
async function startOfLatest(ask: Ask, count: number, limit: number): Promise<number> {
  if (count <= limit) return 0;
  const [first, last] = [await entryAt(ask, 0), await unlessRefused(entryAt(ask, LAST_RECORD))];
  return first && last && last.id - first.id + 1 === count ? last.id - limit + 1 : 0;
}

/** The latest entries, oldest first, as their bytes. */
export async function readLog(ask: Ask, limit: number): Promise<Buffer[]> {
  const [, low = 0, high = 0] = await ask(COMMANDS.getSelInfo);
  const count = low | (high << 8);
  const entries = new Map<number, Buffer>();
  for (let id = count === 0 ? LAST_RECORD : await startOfLatest(ask, count, limit); id !== LAST_RECORD; ) {
    const entry = await entryAt(ask, id);
    if (!entry || entries.has(entry.id)) break;
    entries.set(entry.id, entry.bytes);
    id = entry.next;
  }
  return [...entries.values()].slice(-limit);
}

export const CLEAR = { word: [...Buffer.from('CLR')], start: 0xaa, status: 0x00, done: 1 } as const;
const CLEAR_POLLS = 40;

export async function clearLog(ask: Ask): Promise<void> {
  async function clear(action: number, tries = 3): Promise<boolean> {
    // Erasing cancels a reservation, and so does every new event.
    const [low = 0, high = 0] = (await unlessRefused(ask(COMMANDS.reserveSel))) ?? [];
    try {
      const [progress = CLEAR.done] = await ask(COMMANDS.clearSel, low, high, ...CLEAR.word, action);
      return (progress & 0x0f) === CLEAR.done;
    } catch (error) {
      if (tries > 1 && refusedWith(error, COMPLETION.reservationLost)) return clear(action, tries - 1);
      throw error;
    }
  }
  for (let polls = 0; !(await clear(polls === 0 ? CLEAR.start : CLEAR.status)); polls++) {
    if (polls === CLEAR_POLLS) throw upstream('The BMC began to clear its event log, and has not finished.');
    await sleep(250);
  }
}
