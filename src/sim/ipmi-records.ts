/** A simulated BMC's sensors, the records that describe them, and its event log. */
import type { Message } from '../protocols/ipmi/message.ts';
import { BMC, COMMANDS, COMPLETION, isCommand, uint16 } from '../protocols/ipmi/message.ts';
import { uint32 } from '../protocols/ipmi/rakp.ts';
import { CLEAR, DEASSERTED, WITH_READING } from '../protocols/ipmi/sel.ts';
import { LAST_RECORD, SCANNING, UNAVAILABLE, WHOLE_RECORD } from '../protocols/ipmi/sensors.ts';
import { THRESHOLD } from '../protocols/ipmi/states.ts';

interface Model {
  readonly name: string;
  readonly type: number;
  /** A number, or for a sensor with no `analog` its bits of state. */
  readonly raw: number;
  /** It cannot be read while the machine is off. */
  readonly needsPower?: boolean;
  /** `warning` and `critical` are upper thresholds, in raw terms. */
  readonly analog?: {
    unit: number;
    m: number;
    b?: number;
    exponent?: number;
    signed?: boolean;
    warning: number;
    critical: number;
  };
}

const SENSOR_SPECIFIC = 0x6f;
const MODELS: readonly Model[] = [
  { name: 'Inlet Temp', type: 1, raw: 23, analog: { unit: 1, m: 1, signed: true, warning: 42, critical: 47 } },
  {
    name: 'CPU Temp',
    type: 1,
    raw: 176,
    needsPower: true,
    analog: { unit: 1, m: 1, b: -128, warning: 213, critical: 223 },
  },
  { name: 'Fan 1', type: 4, raw: 45, needsPower: true, analog: { unit: 18, m: 120, warning: 250, critical: 254 } },
  {
    name: '12V',
    type: 2,
    raw: 201,
    needsPower: true,
    analog: { unit: 4, m: 6, exponent: -2, warning: 215, critical: 220 },
  },
  { name: 'Power Draw', type: 3, raw: 13, analog: { unit: 6, m: 14, warning: 64, critical: 70 } },
  { name: 'PSU 1', type: 8, raw: 0b1 },
  { name: 'DIMM A1', type: 12, raw: 0b1000000 },
];

function recordOf({ name, type, analog }: Model, index: number): Buffer {
  const record = Buffer.concat([Buffer.alloc(analog ? 47 : 31), Buffer.of(0xc0 | name.length), Buffer.from(name)]);
  const [systemBoard, scanned, readableThresholds] = [7, 0x7f, 0x44];
  record.set([
    ...uint16(index + 1),
    0x51,
    analog ? 1 : 2,
    record.length - 5,
    BMC,
    0,
    index + 1,
    systemBoard,
    1,
    scanned,
  ]);
  record.set([analog ? readableThresholds : 0x40, type, analog ? THRESHOLD : SENSOR_SPECIFIC], 11);
  if (!analog) return record.fill(0xc0, 20, 21);
  const { unit, m, b = 0, exponent = 0, signed, warning, critical } = analog;
  record.set([0x18, 0, signed ? 0x80 : 0, unit, 0, 0, m, (m >> 2) & 0xc0, b, (b >> 2) & 0xc0, 0, exponent << 4], 18);
  record.set([critical, warning], 37);
  return record;
}

const RECORDS = MODELS.map(recordOf);
const MAX_EVENTS = 512;
const [PAST_WARNING, PAST_CRITICAL] = [0x08, 0x10];
const RISING_PAST_CRITICAL = 9;

function thresholdBits({ analog }: Model, raw: number): number {
  const value = analog?.signed ? (raw << 24) >> 24 : raw;
  return analog ? (value >= analog.warning ? PAST_WARNING : 0) | (value >= analog.critical ? PAST_CRITICAL : 0) : 0;
}

/** The answer to Get SDR or Get SEL Entry, which have the same form. */
function pieceOf(records: readonly Buffer[], request: Buffer): number[] {
  const [, , low = 0, high = 0, offset = 0, length = 0] = request;
  const id = low | (high << 8);
  const at =
    id === 0 ? 0 : id === LAST_RECORD ? records.length - 1 : records.findIndex((each) => each.readUInt16LE() === id);
  const record = records[at];
  if (!record) return [COMPLETION.notPresent];
  const next = records[at + 1]?.readUInt16LE() ?? LAST_RECORD;
  return [
    COMPLETION.ok,
    ...uint16(next),
    ...record.subarray(offset, length === WHOLE_RECORD ? undefined : offset + length),
  ];
}

export class SimulatedRecords {
  /** The most of a record that it sends at once. */
  maxPiece: number = WHOLE_RECORD;
  /** How many pieces of records it has been asked for. */
  recordReads = 0;
  readonly #raw = MODELS.map(({ raw }) => raw);
  #events: Buffer[] = [];
  #lastEvent = 0;
  #reservation = 0;

  /** Changes what a sensor reads, and logs what a BMC would. */
  set(name: string, raw: number): void {
    const index = MODELS.findIndex((model) => model.name === name);
    const [model, before = 0] = [MODELS[index], this.#raw[index]];
    if (!model) throw new Error(`The simulated BMC has no sensor "${name}".`);
    this.#raw[index] = raw;
    const { type, analog } = model;
    if (analog) {
      const [was, is] = [before, raw].map((each) => thresholdBits(model, each) & PAST_CRITICAL);
      const data = [WITH_READING | RISING_PAST_CRITICAL, raw, analog.critical];
      if (was !== is) this.log(type, index + 1, THRESHOLD | (is ? 0 : DEASSERTED), ...data);
      return;
    }
    for (let offset = 0; offset < 15; offset++) {
      const direction = (raw >> offset) & 1 ? 0 : DEASSERTED;
      if (((raw ^ before) >> offset) & 1) this.log(type, index + 1, SENSOR_SPECIFIC | direction, offset, 0xff, 0xff);
    }
  }

  /** Adds an event: the sensor's type and number, the event's type, and three bytes of data. */
  log(...event: number[]): void {
    const now = uint32(Math.floor(Date.now() / 1000));
    this.#lastEvent = (this.#lastEvent % (LAST_RECORD - 1)) + 1;
    this.#events.push(Buffer.of(...uint16(this.#lastEvent), 2, ...now, BMC, 0, 4, ...event));
    if (this.#events.length > MAX_EVENTS) this.#events.shift();
  }

  /** As another program's reservation does. */
  cancelReservation(): void {
    this.#reservation = (this.#reservation % 0xffff) + 1;
  }

  /** `undefined` for a command that is not about these. */
  command(request: Message, powered: boolean): number[] | undefined {
    const { ok } = COMPLETION;
    const { data } = request;
    const info = (count: number): number[] => [ok, 0x51, ...uint16(count), 0xff, 0xff, ...Buffer.alloc(8), 0x02];
    const reserved = data.length >= 6 && data.readUInt16LE() === this.#reservation;
    if (isCommand(request, COMMANDS.getSensorReading)) return this.#read((data[0] ?? 0) - 1, powered);
    if (isCommand(request, COMMANDS.getSdrInfo)) return info(RECORDS.length);
    if (isCommand(request, COMMANDS.getSelInfo)) return info(this.#events.length);
    if (isCommand(request, COMMANDS.getSelEntry)) return pieceOf(this.#events, data);
    if (isCommand(request, COMMANDS.reserveSdr) || isCommand(request, COMMANDS.reserveSel)) {
      this.cancelReservation();
      return [ok, ...uint16(this.#reservation)];
    }
    if (isCommand(request, COMMANDS.getSdr)) {
      this.recordReads++;
      if (data[4] && !reserved) return [COMPLETION.reservationLost];
      return (data[5] ?? 0) > this.maxPiece ? [COMPLETION.tooManyBytes] : pieceOf(RECORDS, data);
    }
    if (!isCommand(request, COMMANDS.clearSel)) return undefined;
    if (!reserved) return [COMPLETION.reservationLost];
    if (!data.subarray(2, 5).equals(Buffer.from(CLEAR.word))) return [COMPLETION.invalidField];
    if (data[5] === CLEAR.start) this.#events = [];
    return [ok, CLEAR.done];
  }

  #read(index: number, powered: boolean): number[] {
    const [model, raw = 0] = [MODELS[index], this.#raw[index]];
    if (!model) return [COMPLETION.notPresent];
    if (model.needsPower && !powered) return [COMPLETION.ok, 0, SCANNING | UNAVAILABLE, 0];
    return [
      COMPLETION.ok,
      ...(model.analog ? [raw, SCANNING, thresholdBits(model, raw)] : [0, SCANNING, ...uint16(raw)]),
    ];
  }
}
